#pragma once

#include "models/rtl/explain/cycle_trace.hpp"

namespace replay::explain {

/// Builds the design once more for both engines, with a flop on every net behind the effect, and runs the cycle. The
/// cause is the cell whose flops differ while those of its arguments do not. `stored` is where the effect shows, if
/// it is in state or an output.
std::optional<Cause> find_miscompilation(const PlacedDesign& design, const Explainer::Start& start,
                                         const std::array<EngineOptions, 2>& engines, const Explainer::Effect& effect,
                                         const std::optional<Spot>& stored);

} // namespace replay::explain
