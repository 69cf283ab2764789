// Compares two images of one layout. Their seeds do not count.
#pragma once

#include "replay/bisect/report.hpp"
#include "replay/run.hpp"

namespace replay {

/// Whether named state differs, or one instance has ended and the other has not ended alike.
bool state_differs(const Layout& layout, ConstImage a, ConstImage b);
bool history_differs(const Layout& layout, ConstImage a, ConstImage b);

StateDifferences state_differences(const Layout& layout, ConstImage a, ConstImage b);

/// The names of the rings that have received different entries.
std::vector<RingDifference> ring_differences(const Layout& layout, ConstImage a, ConstImage b);

/// The top-level outputs of both runs that differ as the images stand. Empty if a model has no probe.
std::vector<Difference> output_differences(const Run& run_a, ConstImage a, const Run& run_b, ConstImage b);

} // namespace replay
