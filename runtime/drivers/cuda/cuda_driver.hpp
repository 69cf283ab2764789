#pragma once

#include "runtime/gpu/driver.hpp"

namespace replay {

/// Throws Error with the reason if NVIDIA's driver is missing or too old.
std::vector<GpuDevice> cuda_devices();

/// Throws Error with the reason if there is no such device, or no NVRTC for it.
std::shared_ptr<GpuDriver> open_cuda(unsigned device = 0);

} // namespace replay
