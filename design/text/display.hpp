#pragma once

#include "design/netlist.hpp"

namespace replay {

/// The text of one entry of a text ring.
std::string format_display(const Netlist& netlist, const Emit& emit, std::span<const Word> payload);

} // namespace replay
