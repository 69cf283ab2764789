#pragma once

#include "runtime/backend_traits.hpp"
#include "runtime/gpu/driver.hpp"

#include <string>
#include <vector>

namespace replay {

struct BackendStatus {
    std::string name;
    bool available = false;
    std::string detail;               ///< The device in use, or why there is none.
    std::vector<GpuDevice> devices{}; ///< By their numbers. Only GPU backends have any.
};

/// Every backend that has a name, looked for on this machine.
std::vector<BackendStatus> list_backends();

/// Throws Error if there is no backend of this name.
BackendStatus find_backend(const std::string& name);

/// Throws Error with the reason if this backend is unknown or unavailable.
void require_backend(const std::string& name);

/// From now on, every GPU backend of this process takes its device of this number. At first that is 0.
void use_device(unsigned number);
unsigned device_in_use();

/// Throws Error with the reason if the backend or that device of it is unavailable.
std::shared_ptr<GpuDriver> open_gpu(const std::string& backend, unsigned device = device_in_use());

struct AutomaticGpu {
    std::string backend;
    double slowdown = 1; ///< Its time for the same work, as a multiple of CUDA's.
};
/// The best GPU backend that is available and has real hardware. Looking takes up to a second.
std::optional<AutomaticGpu> automatic_gpu(std::string_view other_than = {});

/// For a target such as "cuda:sm_90". Throws Error if there is no such target, or its compiler is not installed.
std::unique_ptr<GpuCompiler> gpu_compiler(const std::string& target);

} // namespace replay
