#pragma once

#include "replay/bisect/report.hpp"

namespace replay {

/// Ends in "..." if it had to be cut.
std::string shortened(const std::string& text, std::size_t longest);

/// As Bits::hex(), with an x for each digit that has a bit of `unknown`.
std::string hex_with_unknowns(const Bits& value, const Bits& unknown);

/// An indented table of the first few of `count` differences.
std::string difference_table(const std::vector<Difference>& differences, std::uint64_t count);

/// That table, after a line on the two statuses if they differ.
std::string difference_table(const StateDifferences& state);

/// "u f32[64,64]: 3 of 4096 differ, by at most 2 ulp and 1.2e-07".
std::string array_summary(const ArrayDifference& found);
/// Up to so many of the first entries that differ, and the one that differs most.
std::vector<Difference> examples_of(const ArrayDifference& found, std::size_t most);
std::string difference_table(std::span<const ArrayDifference> arrays);

} // namespace replay
