#pragma once

#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string_view>

namespace replay {

/// "name[left:right]", or "name[bit]" with both ends equal.
struct BitRange {
    std::string_view name;
    std::int64_t left = 0;
    std::int64_t right = 0;

    std::int64_t width() const { return std::abs(left - right) + 1; }
};

/// Nothing unless the text ends in such a range.
std::optional<BitRange> split_bit_range(std::string_view text);

} // namespace replay
