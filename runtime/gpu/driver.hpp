#pragma once

#include "kernels/emit/target.hpp"
#include "runtime/engine.hpp"

namespace replay {

/// What the GPU engine needs of a vendor. Copies and launches are queued in order, and any call may throw Error.
class GpuDriver {
public:
    virtual ~GpuDriver() = default;

    /// Frees itself, and keeps the driver alive until then.
    using Handle = std::shared_ptr<void>;

    virtual EngineInfo info() const = 0;
    virtual kernels::Target target() const = 0;

    /// Compiles the units, through the cache, and gives their kernel of this name.
    virtual Handle load_kernel(std::span<const std::string> units, const char* name) = 0;
    /// Zeroed device memory.
    virtual Handle allocate(std::size_t bytes) = 0;
    /// Host memory that a queued copy can use without waiting.
    virtual Handle allocate_pinned(std::size_t bytes) = 0;

    /// Unless it is pinned, the host's memory is free for other use when these return.
    virtual void upload(void* device, const void* host, std::size_t bytes) = 0;
    virtual void download(void* host, const void* device, std::size_t bytes) = 0;
    /// The kernel takes one argument, by value.
    virtual void launch(const Handle& kernel, std::uint32_t blocks, std::uint32_t threads, void* argument) = 0;
    virtual void synchronize() = 0;
};

} // namespace replay
