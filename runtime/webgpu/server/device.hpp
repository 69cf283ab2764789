#pragma once

#include "kernels/emit/wgsl_jobs.hpp"
#include "runtime/webgpu/server/adapters.hpp"

#include <functional>
#include <map>
#include <memory>
#include <optional>

namespace replay::webgpu {

/// An open adapter. Each call is submitted by itself, so they take effect in order. After one has thrown Error, the
/// device is of no more use.
class Device {
public:
    explicit Device(const FoundAdapter& adapter);
    Device(const Device&) = delete;
    Device& operator=(const Device&) = delete;
    ~Device() = default;

    std::uint64_t allocated() const;

    void load(std::uint32_t kernel, std::string_view name, std::string_view text);
    /// False if there is no room.
    bool allocate(std::uint32_t buffer, std::uint64_t bytes);
    void release(std::uint32_t buffer);
    void upload(std::uint32_t buffer, std::uint64_t offset, std::span<const std::byte> bytes);
    /// Waits for all work. The bytes are valid during the visit.
    void download(std::uint32_t buffer, std::uint64_t offset, std::size_t size,
                  const std::function<void(std::span<const std::byte>)>& visit);
    void launch(std::uint32_t kernel, std::uint32_t blocks, std::span<const std::byte> argument);

private:
    struct Buffer {
        std::shared_ptr<WGPUBufferImpl> handle;
        std::uint64_t size = 0;
    };
    struct Kernel {
        kernels::wgsl::Job job;
        WGPUBindGroupLayout layout;
        WGPUComputePipeline pipeline;
    };
    struct Trouble {
        WGPUErrorType type;
        std::string message;
    };

    Buffer make_buffer(std::uint64_t size, WGPUBufferUsage usage);
    std::shared_ptr<WGPUBindGroupImpl> bind(const Kernel& kernel, std::span<const std::byte> argument);
    void submit(const std::function<void(WGPUCommandEncoder)>& record);
    void check(std::string_view doing) const;

    std::uint32_t most_blocks_;
    std::optional<Trouble> trouble_; ///< The first that the library has reported.
    std::optional<std::string> loss_;
    WGPUDevice device_ = nullptr;
    WGPUQueue queue_ = nullptr;
    Buffer argument_;
    Buffer alarm_;
    Buffer readback_;            ///< The alarm, then the bytes of a download.
    std::vector<Buffer> absent_; ///< For each binding whose pointer is null, since two must not share a buffer.
    std::map<std::uint32_t, Buffer> buffers_;
    std::map<std::uint32_t, Kernel> kernels_;
};

} // namespace replay::webgpu
