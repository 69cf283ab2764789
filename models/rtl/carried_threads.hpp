// What a change from outside a run means for the threads of a testbench.
#pragma once

#include "runtime/interp/evaluator.hpp"

namespace replay {

/// Throws Error unless the threads in images of `earlier` mean the same in `design`.
void require_same_threads(const Netlist& design, const Netlist& earlier, Cycle cycle);

/// See ImageMaker::wake(). The evaluators are of the two designs. Making one takes far longer than this does.
void wake_threads(const PlacedDesign& design, interp::Evaluator& now, Image image, const PlacedDesign& earlier,
                  interp::Evaluator& then, ConstImage before);

} // namespace replay
