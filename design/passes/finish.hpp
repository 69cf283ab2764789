#pragma once

#include "design/netlist/netlist.hpp"

namespace replay {

/// Turns a netlist under construction into a finished one: no wires, no loops of cells, and everything in the order
/// that netlist.hpp states. It renumbers nets and rings, and may append registers and signals. Names and dead logic
/// stay.
void finish(Netlist& netlist);

} // namespace replay
