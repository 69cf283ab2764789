#pragma once

#include <cstdint>

namespace replay {

/// One of `count` nearly equal parts of some work, counted from 0.
struct Shard {
    std::uint32_t index = 0;
    std::uint32_t count = 1;
};

} // namespace replay
