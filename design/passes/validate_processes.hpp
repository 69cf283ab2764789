#pragma once

#include "design/netlist/netlist.hpp"

namespace replay {

/// The part of validate() for a netlist with Processes, whose other parts have passed.
void validate_processes(const Netlist& netlist);

} // namespace replay
