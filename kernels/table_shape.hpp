#pragma once

#include "support/error.hpp"

#include <cstdint>

namespace replay::kernels {

/// How generated code counts into one trace table.
struct TableShape {
    std::uint32_t key_words = 1;
    /// If the table can have only a few keys, how many. Each then has a counter, and there are no records.
    std::uint32_t counters = 0;
    std::uint64_t records_per_cycle = 0; ///< The most that one lane can append in one cycle.

    /// The size of a segment that `lanes` share, with each one's worst cycle reserved beyond `limit`.
    std::uint32_t room(std::uint32_t limit, std::uint32_t lanes) const {
        const std::uint64_t records = limit + lanes * records_per_cycle;
        if (records * key_words > INT32_MAX)
            throw Error("a trace could take over 8 GiB in a single cycle; give it a slower clock");
        return static_cast<std::uint32_t>(records);
    }
};

} // namespace replay::kernels
