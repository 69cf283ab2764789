// Feedback that splitting cannot remove: true loops of logic, rings of latches, flops that clock or load themselves.
#pragma once

#include "design/passes/graph.hpp"

namespace replay {

/// Breaks these loops of cells with latches that are always enabled, on new registers named "$loop.<signal>".
void cut_loops(Netlist& netlist, const std::vector<std::vector<std::uint32_t>>& loops);

/// Puts each latch after those that feed it.
void order_latches(Netlist& netlist);

/// Lists all that may keep changing while a cycle settles. The cells must be sorted.
void record_loops(Netlist& netlist);

} // namespace replay
