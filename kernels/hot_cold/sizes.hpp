#pragma once

#include <cstdint>

namespace replay::kernels {

/// In instructions. See hot_cold.hpp.
struct HotColdSizes {
    std::uint32_t hot_part = 0;
    std::uint32_t cold_block = 0;
    std::uint32_t least_guarded = 0; ///< Of hot logic that is seldom needed.
    bool operator==(const HotColdSizes&) const = default;
};

} // namespace replay::kernels
