#pragma once

#include "design/netlist/netlist.hpp"

namespace replay {

/// A finished netlist in which `root` has the same value in every cycle, and in which nothing happens that `root` does
/// not depend on: the other state stands still, and there are no outputs and no emits. Images and nets stay valid.
Netlist keep_cone(Netlist netlist, NetId root);

} // namespace replay
