#pragma once

#include "design/netlist/netlist.hpp"

#include <array>
#include <set>

namespace replay::explain {

/// A constant, a parameter or a plain copy leaves no cell with a line of its own, and equal cells share one line. So
/// if neither blamed line was edited, this gives the nearest that was and that assigns `signal` or something in the
/// blamed line. `declared` is where each design declares the signal.
std::array<Origin, 2> edited_origins(const std::array<const Netlist*, 2>& netlists, std::array<Origin, 2> blamed,
                                     const std::array<Origin, 2>& declared, std::string_view signal);

/// The lines of one of our files that the other design lacks.
std::set<std::uint32_t> edited_lines(const Netlist& ours, const Netlist& theirs, std::uint32_t file);

} // namespace replay::explain
