#pragma once

#include "replay/bisect/report.hpp"

namespace replay {

/// As Bits::hex(), with an x for each digit that has a bit of `unknown`.
std::string hex_with_unknowns(const Bits& value, const Bits& unknown);

/// An indented table of the first few of `count` differences.
std::string difference_table(const std::vector<Difference>& differences, std::uint64_t count);

/// That table, after a line on the two statuses if they differ.
std::string difference_table(const StateDifferences& state);

} // namespace replay
