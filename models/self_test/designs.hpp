// The self-test's own designs. Each instance of them gets other inputs in every cycle.
#pragma once

#include "design/netlist/netlist.hpp"

namespace replay {

/// Every operation at widths on both sides of each word boundary, often on the extreme values. Each result gathers in a
/// register such as `signed_divide_65`.
Netlist arithmetic_design();

/// Memories of narrow, wide and masked entries, one of several pages and one without write ports.
Netlist memory_design();

/// Rings of narrow and wide entries, an input ring of 40 bits with two preset entries, and trace tables of records and
/// of counters. Some instances finish, and some fail.
Netlist traffic_design();

/// A torus of equal cells, each of which reads two neighbours.
Netlist mesh_design();

} // namespace replay
