#pragma once

#include "kernels/emit/wgsl_jobs.hpp"
#include "runtime/drivers/webgpu/server/adapters.hpp"

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

namespace replay::webgpu {

/// An open adapter. Calls take effect in order, but launches that follow each other and share no buffer that they write
/// may run side by side. After a call has thrown Error, the device is of no more use.
class Device {
public:
    explicit Device(const FoundAdapter& adapter);
    Device(const Device&) = delete;
    Device& operator=(const Device&) = delete;
    ~Device() = default;

    std::uint64_t allocated() const;

    void load(std::uint32_t kernel, std::string_view name, std::span<const std::string_view> units);
    /// False if there is no room.
    bool allocate(std::uint32_t buffer, std::uint64_t bytes);
    void release(std::uint32_t buffer);
    void upload(std::uint32_t buffer, std::uint64_t offset, std::span<const std::byte> bytes);
    /// Waits for all work. The bytes are valid during the visit.
    void download(std::uint32_t buffer, std::uint64_t offset, std::size_t size,
                  const std::function<void(std::span<const std::byte>)>& visit);
    void launch(std::uint32_t kernel, std::uint32_t blocks, std::uint64_t passes, std::span<const std::byte> argument);

private:
    struct Buffer {
        std::shared_ptr<WGPUBufferImpl> handle;
        std::uint64_t size = 0;
    };
    struct Kernel {
        kernels::wgsl::Job job;
        WGPUBindGroupLayout layout;
        std::vector<WGPUComputePipeline> units;
    };
    /// What a dispatch must not share with those that run beside it.
    struct Slot {
        Buffer argument;
        Buffer alarm;
        std::vector<Buffer> absent; ///< For each binding whose pointer is null.
    };
    struct Dispatch {
        WGPUComputePipeline pipeline;
        std::shared_ptr<WGPUBindGroupImpl> buffers;
        std::uint32_t blocks;
    };
    struct Trouble {
        WGPUErrorType type;
        std::string message;
    };

    Buffer make_buffer(std::uint64_t size, WGPUBufferUsage usage);
    WGPUComputePipeline compile(WGPUPipelineLayout layout, std::string_view text);
    const Slot& next_slot();
    std::shared_ptr<WGPUBindGroupImpl> bind(const Kernel& kernel, const Slot& slot,
                                            std::span<const std::byte> argument);
    /// Submits the dispatches that wait, and then whatever `record` adds.
    void submit(const std::function<void(WGPUCommandEncoder)>& record = {});
    void check(std::string_view doing) const;

    std::uint32_t most_blocks_;
    mutable std::mutex mutex_;       ///< For the next two, since several threads compile.
    std::optional<Trouble> trouble_; ///< The first that the library has reported.
    std::optional<std::string> loss_;
    WGPUDevice device_ = nullptr;
    WGPUQueue queue_ = nullptr;
    Buffer readback_; ///< The slots' alarms, then the bytes of a download.
    std::vector<Slot> slots_;
    std::vector<Dispatch> waiting_;
    std::size_t slots_taken_ = 0; ///< By those.
    std::map<std::uint32_t, Buffer> buffers_;
    std::map<std::uint32_t, Kernel> kernels_;
};

} // namespace replay::webgpu
