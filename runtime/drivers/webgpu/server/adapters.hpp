#pragma once

#include "runtime/drivers/webgpu/protocol.hpp"
#include "runtime/drivers/webgpu/server/library.hpp"

#include <vector>

namespace replay::webgpu {

struct FoundAdapter {
    WGPUAdapter handle = nullptr;
    WGPUAdapterInfo info{};
    WGPULimits limits{};
    unsigned twins_before = 0; ///< Adapters of the same model that Vulkan lists before it.

    Adapter description() const;
    /// WebGPU does not tell, so this asks Vulkan. `taken` counts if the driver does not know what is in use.
    std::uint64_t free_memory(std::uint64_t taken) const;
};

/// The best first. Throws Error if there is none.
std::vector<FoundAdapter> find_adapters();

} // namespace replay::webgpu
