// What a change from outside a run means for the threads of a testbench.
#pragma once

#include "design/netlist/placed_design.hpp"
#include "state/image/image.hpp"

namespace replay {

/// Throws Error unless the threads in images of `earlier` mean the same in `design`.
void require_same_threads(const Netlist& design, const Netlist& earlier, Cycle cycle);

/// See ImageMaker::wake().
void wake_threads(const PlacedDesign& design, Image image, const PlacedDesign& earlier, ConstImage before);

} // namespace replay
