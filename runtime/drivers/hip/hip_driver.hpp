#pragma once

#include "runtime/gpu/driver.hpp"

namespace replay {

/// Throws Error with the reason if ROCm is missing or too old, or finds no GPU.
std::vector<GpuDevice> hip_devices();

/// Throws Error with the reason if there is no such device, or no hipRTC for it.
std::shared_ptr<GpuDriver> open_hip(unsigned device);

} // namespace replay
