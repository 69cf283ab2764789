// Device memory at chosen addresses, through the virtual memory calls that CUDA and HIP share.
#pragma once

#include "runtime/drivers/native/driver.hpp"

namespace replay {

/// The whole pages that hold a piece.
MovableMemory::Piece pages_of(const MovableMemory::Piece& piece);

struct PhysicalMemory {
    MovableMemory::Piece pages;
    GpuDriver::Handle handle; ///< From DriverApi::create_physical. It must keep the stream alive.
};

/// `stream` has the work that uses the memory.
std::unique_ptr<MovableMemory> make_mapped_memory(std::shared_ptr<const NativeDevice> device, void* stream,
                                                  std::vector<PhysicalMemory> parts);

/// For a device that has no virtual memory calls, as some virtual GPUs have not.
std::unique_ptr<MovableMemory> make_immovable_memory(GpuDriver::Handle memory);

} // namespace replay
