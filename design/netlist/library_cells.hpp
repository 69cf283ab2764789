#pragma once

#include "design/netlist/netlist.hpp"

namespace replay {

/// For each scope, where the outermost library cell that it is or lies in is instantiated, or else the zero origin.
/// A library cell is an instance whose state is one register, apart from the latches of clock gates. Libraries wrap a
/// flop in several of those, and only the line of the outermost tells one flop from another.
std::vector<Origin> library_cell_instances(const Netlist& netlist);

} // namespace replay
