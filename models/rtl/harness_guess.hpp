#pragma once

#include "design/netlist/placed_design.hpp"

namespace replay {

/// For the lane that the first code is tuned to, before any harness has run: it turns the inputs that seem to be
/// clocks, and ends those that seem to be resets.
void guess_harness_inputs(const PlacedDesign& design, std::span<Word> lane);

} // namespace replay
