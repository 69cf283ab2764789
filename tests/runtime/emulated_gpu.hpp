#pragma once

#include "runtime/gpu/driver.hpp"

#include <atomic>

namespace replay::test {

/// What all queues of an emulated GPU share. A test may set the first, and reads the others.
struct EmulatedDevice {
    std::size_t capacity = std::size_t{1} << 32;
    std::atomic<std::size_t> allocated = 0;
    std::atomic<std::size_t> downloaded = 0;
    std::atomic<int> launches = 0;
    std::atomic<int> waits = 0;
};

/// Runs the GPU engine with no GPU. Kernels are compiled as C++, and the threads of a block are fibers. To expose
/// faults, queued work waits for as long as it may, blocks run last to first, and device memory lies between guards.
std::shared_ptr<GpuDriver>
open_emulated_gpu(std::shared_ptr<EmulatedDevice> device = std::make_shared<EmulatedDevice>());

} // namespace replay::test
