#pragma once

#include <compare>
#include <cstdint>

namespace replay {

/// A point in a run: the boundary after this many cycles, and so also the number of the cycle that starts there.
struct Cycle {
    std::uint64_t value = 0;

    auto operator<=>(const Cycle&) const = default;
    Cycle operator+(std::uint64_t count) const { return {value + count}; }
    Cycle operator-(std::uint64_t count) const { return {value - count}; }
    std::uint64_t operator-(Cycle earlier) const { return value - earlier.value; }
};

inline constexpr Cycle never{UINT64_MAX};

} // namespace replay
