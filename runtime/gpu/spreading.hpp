#pragma once

#include "kernels/intra/room.hpp"
#include "runtime/gpu/driver.hpp"

namespace replay {

inline kernels::Room room_of(const GpuLimits& limits, std::uint32_t lanes) {
    return {.processors = limits.processors,
            .shared_bytes = limits.shared_bytes,
            .cluster_blocks = limits.cluster_blocks,
            .cooperative = limits.cooperative,
            .lanes = lanes};
}

} // namespace replay
