#pragma once

#include "kernels/device/launch.hpp"
#include "runtime/engine.hpp"
#include "runtime/gpu/compiler.hpp"

namespace replay {

struct GpuDevice {
    std::string name;
    bool is_software = false; ///< It runs on the host's processor, so `auto` never picks it.
};

/// What a device offers to threads that work together.
struct GpuLimits {
    std::uint32_t processors = 0;          ///< 0 if it cannot spread an instance over threads.
    std::uint32_t shared_bytes = 0;        ///< The most for one block.
    std::uint32_t cluster_blocks = 1;      ///< The most that have a barrier of their own in hardware.
    bool cooperative = false;              ///< See LaunchShape.
    std::size_t buffer_bytes = SIZE_MAX;   ///< The most in one allocation.
    std::uint32_t loop_turns = UINT32_MAX; ///< The most that all the loops of one thread may turn in a launch.
};

struct LaunchShape {
    std::array<std::uint32_t, 3> blocks{1, 1, 1};
    std::array<std::uint32_t, 3> threads{1, 1, 1};
    std::uint32_t shared_bytes = 0; ///< For the kernel's `extern __shared__` array.
    bool cooperative = false;       ///< All blocks run at once, and so may wait for each other.
    std::uint32_t passes = 1;       ///< Over the stages, if the kernel has any. See kernels/emit/wgsl.hpp.
};

/// Pieces of device memory at fixed distances from each other, whose address their user chooses. Only one can be at an
/// address at a time, even if they are of different devices, since the host and its GPUs share one address space.
class MovableMemory {
public:
    virtual ~MovableMemory() = default;

    /// A device maps memory in pages of at most this size. No two pieces may share one.
    static constexpr std::size_t page_bytes = std::size_t{2} << 20;
    struct Piece {
        std::size_t offset = 0;
        std::size_t bytes = 0;
    };

    /// Waits for the queue, and returns the address that the offsets now count from. That is `wanted` unless this is 0,
    /// is taken, or is beyond the device's means. The pieces are zero after the first call, and keep their contents.
    virtual char* move_to(std::uintptr_t wanted) = 0;
};

/// What the GPU engine needs of a vendor. Copies and launches are queued in order, and any call may throw Error.
/// A driver is for one thread at a time, except that any may call another_queue().
class GpuDriver {
public:
    virtual ~GpuDriver() = default;

    /// Frees itself, and keeps the driver alive until then.
    using Handle = std::shared_ptr<void>;

    virtual EngineInfo info() const = 0;
    virtual kernels::Target target() const = 0;
    virtual GpuLimits limits() const { return {}; }
    /// In bytes. Other processes may take some at any time.
    virtual std::size_t free_memory() = 0;
    /// A driver of the same device, whose work runs beside this one's in no order with it. Each can use the other's
    /// memory and kernels.
    virtual std::shared_ptr<GpuDriver> another_queue() const = 0;

    /// Compiles the units, through the cache, and gives their kernel of this name.
    virtual Handle load_kernel(std::span<const std::string> units, const char* name) = 0;
    /// Whether the cache has them already.
    virtual bool has_built(std::span<const std::string> /*units*/) const { return false; }
    /// The same two for other source, with a handle for each of its kernels. See GpuCompiler::compile.
    virtual std::vector<Handle> load_source(const GpuSource& source);
    virtual bool has_compiled(const GpuSource& /*source*/) const { return false; }
    /// Device memory, with its zeroing queued.
    virtual Handle allocate(std::size_t bytes) = 0;
    /// The pieces come in the order of their offsets. Only backends that run C++ have it.
    virtual std::unique_ptr<MovableMemory> allocate_movable(std::span<const MovableMemory::Piece> pieces);
    /// Host memory that a queued copy can use without waiting.
    virtual Handle allocate_pinned(std::size_t bytes) = 0;

    /// Unless it is pinned, the host's memory is free for other use when these return.
    virtual void upload(void* device, const void* host, std::size_t bytes) = 0;
    virtual void download(void* host, const void* device, std::size_t bytes) = 0;
    /// `arguments` has the address of each of the kernel's arguments, which are copied at once.
    virtual void launch_shaped(const Handle& kernel, const LaunchShape& shape, std::span<void*> arguments) = 0;
    virtual void synchronize() = 0;

    /// For a kernel that takes one argument.
    void launch(const Handle& kernel, std::uint32_t blocks, std::uint32_t threads, void* argument) {
        launch_shaped(kernel, {.blocks = {blocks, 1, 1}, .threads = {threads, 1, 1}}, {&argument, 1});
    }

    /// Launches at least one thread for each item. The kernel must ignore those that are over.
    void launch_for_each(const Handle& kernel, std::size_t items, void* argument) {
        constexpr std::uint32_t threads = kernels::item_threads;
        launch(kernel, static_cast<std::uint32_t>((items + threads - 1) / threads), threads, argument);
    }
};

} // namespace replay
