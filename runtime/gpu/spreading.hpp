#pragma once

#include "kernels/intra/room.hpp"
#include "runtime/gpu/driver.hpp"

namespace replay {

inline kernels::Room room_of(const GpuLimits& limits, std::uint32_t lanes) {
    constexpr std::uint32_t for_the_compiler = 1024; // AMD's block-wide vote takes some.
    return {.processors = limits.processors,
            .shared_bytes = limits.shared_bytes - for_the_compiler,
            .cluster_blocks = limits.cluster_blocks,
            .cooperative = limits.cooperative,
            .lanes = lanes};
}

} // namespace replay
