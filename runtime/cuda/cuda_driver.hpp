#pragma once

#include "runtime/gpu/driver.hpp"

namespace replay {

/// The first device that CUDA shows. Throws Error with the reason if there is none, or no NVRTC for it.
std::shared_ptr<GpuDriver> open_cuda();

} // namespace replay
