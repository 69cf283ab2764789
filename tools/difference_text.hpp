#pragma once

#include "replay/bisect/report.hpp"

namespace replay {

/// An indented table of the first few of `count` differences.
std::string difference_table(const std::vector<Difference>& differences, std::uint64_t count);

/// That table, after a line on the two statuses if they differ.
std::string difference_table(const StateDifferences& state);

} // namespace replay
