#pragma once

#include "runtime/gpu/driver.hpp"

namespace replay {

/// wgpu-native's adapters, the best first. Throws Error with the reason if there is none.
std::vector<GpuDevice> webgpu_devices();

/// Its device addresses are not real: see kernels/emit/wgsl_jobs.hpp. It runs the engine's own kernels only, and each
/// has the number of threads that its text gives.
std::shared_ptr<GpuDriver> open_webgpu(unsigned device);

/// Only a device's driver compiles WGSL, so this builds nothing.
std::unique_ptr<GpuCompiler> make_wgsl_compiler(const std::string& architecture);

} // namespace replay
