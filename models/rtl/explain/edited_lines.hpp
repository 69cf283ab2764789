#pragma once

#include "design/netlist/netlist.hpp"

#include <array>

namespace replay::explain {

/// A constant, a parameter or a plain copy leaves no cell with a line of its own, and equal cells share one line. So
/// if neither blamed line was edited, this gives the nearest that was and that assigns `signal` or something in the
/// blamed line. `declared` is where each design declares the signal.
std::array<Origin, 2> edited_origins(const std::array<const Netlist*, 2>& netlists, std::array<Origin, 2> blamed,
                                     const std::array<Origin, 2>& declared, std::string_view signal);

} // namespace replay::explain
