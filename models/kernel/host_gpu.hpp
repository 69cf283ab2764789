#pragma once

#include "runtime/gpu/driver.hpp"
#include "support/error.hpp"

namespace replay::kernel_model {

/// A kernel on the host has touched memory that is not its own.
class StrayAccess : public Error {
public:
    StrayAccess(const std::string& what, const char* at) : Error("{}", what), address(at) {}
    const char* address;
};

/// Runs sources that start with device/cpu.inc on the thread that launches them, at once. A launch that faults throws
/// Error, and the driver is then of no more use. Its memory is the host's, and lies between guards. `backend` is "cpu"
/// or reversed_backend.
std::shared_ptr<GpuDriver> open_host_gpu(const std::string& backend);

} // namespace replay::kernel_model
