#pragma once

#include "runtime/gpu/driver.hpp"

#include <atomic>

namespace replay::test {

/// What all queues of an emulated GPU share. A test may set the first two, and reads the others.
struct EmulatedDevice {
    std::size_t capacity = std::size_t{1} << 32;
    GpuLimits limits{.processors = 8, .shared_bytes = 48 << 10, .cooperative = true};
    std::atomic<std::size_t> allocated = 0;
    std::atomic<std::size_t> downloaded = 0;
    std::atomic<int> launches = 0;
    std::atomic<int> waits = 0;
};

/// Runs the GPU engine with no GPU. Kernels are compiled as C++, and the threads of a block are fibers. To expose
/// faults, queued work waits for as long as it may, blocks run last to first, each as far ahead of the others as it
/// can, and memory lies between guards.
std::shared_ptr<GpuDriver>
open_emulated_gpu(std::shared_ptr<EmulatedDevice> device = std::make_shared<EmulatedDevice>());

} // namespace replay::test
