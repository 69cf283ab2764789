#pragma once

#include "frontend/config/harness.hpp"

namespace replay {

/// For a design that a C++ harness drives. Its inputs and its time come from a stream, as harness_word says, and its
/// outputs go to one register. The design's Boundary gets the pins of both.
void connect_harness(Harness& harness);

} // namespace replay
