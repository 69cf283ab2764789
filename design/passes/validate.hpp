#pragma once

#include "design/netlist/netlist.hpp"

namespace replay {

/// Throws Error unless the netlist is finished, keeps every rule of netlist.hpp, and is within those of limits.hpp.
/// Every user of a netlist may rely on all that, and on nothing else.
void validate(const Netlist& netlist);

} // namespace replay
