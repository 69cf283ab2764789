#include "runtime/drivers/webgpu/server/device.hpp"

#include "support/error.hpp"
#include "support/parallel.hpp"

#include <algorithm>
#include <cstring>

namespace replay::webgpu {
namespace {

namespace wgsl = kernels::wgsl;

constexpr WGPUBufferUsage storage_usage = WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst;
constexpr std::size_t most_argument_bytes = 256;
constexpr std::size_t most_slots = 64;
/// The device runs these while the next are recorded.
constexpr std::size_t dispatches_worth_submitting = 128;
constexpr std::size_t word_bytes = sizeof(std::uint32_t);
constexpr std::size_t alarm_bytes = most_slots * word_bytes;

WGPUBindGroupLayoutEntry layout_entry(std::size_t binding, WGPUBufferBindingType type) {
    return {.binding = static_cast<std::uint32_t>(binding),
            .visibility = WGPUShaderStage_Compute,
            .buffer = {.type = type}};
}

/// The library's messages run over several lines.
std::string in_one_line(std::string_view message) {
    constexpr std::size_t most_shown = 600;
    std::string line;
    for (const char letter : message.substr(0, most_shown)) {
        if (letter != '\n' && letter != ' ')
            line += letter;
        else if (!line.ends_with(' '))
            line += ' ';
    }
    return line.substr(0, line.find_last_not_of(' ') + 1);
}

} // namespace

Device::Device(const FoundAdapter& adapter) : most_blocks_(adapter.limits.maxComputeWorkgroupsPerDimension) {
    const auto on_loss = [](const WGPUDevice*, WGPUDeviceLostReason, WGPUStringView message, void* self, void*) {
        const std::scoped_lock lock(static_cast<Device*>(self)->mutex_);
        static_cast<Device*>(self)->loss_ = in_one_line(text_of(message));
    };
    const auto on_error = [](const WGPUDevice*, WGPUErrorType type, WGPUStringView message, void* self, void*) {
        const std::scoped_lock lock(static_cast<Device*>(self)->mutex_);
        std::optional<Trouble>& trouble = static_cast<Device*>(self)->trouble_;
        if (!trouble) trouble = {.type = type, .message = in_one_line(text_of(message))};
    };
    const auto on_device = [](WGPURequestDeviceStatus, WGPUDevice device, WGPUStringView message, void* self, void*) {
        static_cast<Device*>(self)->device_ = device;
        if (device == nullptr)
            static_cast<Device*>(self)->trouble_ = {.type = WGPUErrorType_Unknown,
                                                    .message = in_one_line(text_of(message))};
    };
    const WGPUDeviceDescriptor descriptor{
        .requiredLimits = &adapter.limits,
        .deviceLostCallbackInfo = {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = on_loss, .userdata1 = this},
        .uncapturedErrorCallbackInfo = {.callback = on_error, .userdata1 = this}};
    // wgpu-native calls back before it returns.
    wgpu().AdapterRequestDevice(adapter.handle, &descriptor,
                                {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = on_device, .userdata1 = this});
    check("open the device");
    queue_ = wgpu().DeviceGetQueue(device_);
    readback_ = make_buffer(std::min<std::uint64_t>(alarm_bytes + most_piece_bytes, adapter.description().buffer_bytes),
                            WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst);
    check("open the device");
}

std::uint64_t Device::allocated() const {
    std::uint64_t bytes = 0;
    for (const auto& [number, buffer] : buffers_) bytes += buffer.size;
    return bytes;
}

void Device::load(std::uint32_t kernel, std::string_view name, std::span<const std::string_view> units) {
    const wgsl::Job job = wgsl::entry_of(name).job;
    std::vector entries{layout_entry(wgsl::argument_binding, WGPUBufferBindingType_Uniform),
                        layout_entry(wgsl::alarm_binding, WGPUBufferBindingType_Storage)};
    for (const wgsl::Binding& binding : job.bindings) {
        entries.push_back(layout_entry(entries.size(), binding.access == wgsl::Access::read
                                                           ? WGPUBufferBindingType_ReadOnlyStorage
                                                           : WGPUBufferBindingType_Storage));
    }
    const WGPUBindGroupLayoutDescriptor group{.entryCount = entries.size(), .entries = entries.data()};
    WGPUBindGroupLayout layout = wgpu().DeviceCreateBindGroupLayout(device_, &group);
    const WGPUPipelineLayoutDescriptor groups{.bindGroupLayoutCount = 1, .bindGroupLayouts = &layout};
    const std::shared_ptr<WGPUPipelineLayoutImpl> layouts(wgpu().DeviceCreatePipelineLayout(device_, &groups),
                                                          wgpu().PipelineLayoutRelease);

    Kernel& loaded =
        kernels_[kernel] = {.job = job, .layout = layout, .units = std::vector<WGPUComputePipeline>(units.size())};
    parallel_for(units.size(), usable_cores(),
                 [&](std::size_t i, unsigned) { loaded.units[i] = compile(layouts.get(), units[i]); });
}

WGPUComputePipeline Device::compile(WGPUPipelineLayout layout, std::string_view text) {
    const WGPUShaderSourceWGSL source{.chain = {.sType = WGPUSType_ShaderSourceWGSL}, .code = view_of(text)};
    const WGPUShaderModuleDescriptor shader{.nextInChain = &source.chain};
    const std::shared_ptr<WGPUShaderModuleImpl> module(wgpu().DeviceCreateShaderModule(device_, &shader),
                                                       wgpu().ShaderModuleRelease);
    check("compile the generated code");
    const WGPUComputePipelineDescriptor descriptor{.layout = layout,
                                                   .compute = {.module = module.get(), .entryPoint = view_of("main")}};
    WGPUComputePipeline pipeline = wgpu().DeviceCreateComputePipeline(device_, &descriptor);
    check("compile the generated code");
    return pipeline;
}

bool Device::allocate(std::uint32_t buffer, std::uint64_t bytes) {
    Buffer made = make_buffer((bytes + 3) / 4 * 4, storage_usage);
    if (trouble_ && trouble_->type == WGPUErrorType_OutOfMemory) {
        trouble_.reset();
        return false;
    }
    check("allocate memory");
    buffers_[buffer] = std::move(made);
    return true;
}

/// The library frees a buffer once it has seen the work that uses it end.
void Device::release(std::uint32_t buffer) {
    if (!waiting_.empty()) submit();
    buffers_.erase(buffer);
    wgpu().DevicePoll(device_, 1, nullptr);
}

void Device::upload(std::uint32_t buffer, std::uint64_t offset, std::span<const std::byte> bytes) {
    // A write goes before all that is submitted after it.
    if (!waiting_.empty()) submit();
    wgpu().QueueWriteBuffer(queue_, buffers_.at(buffer).handle.get(), offset, bytes.data(), bytes.size());
    check("copy to the device");
}

void Device::download(std::uint32_t buffer, std::uint64_t offset, std::size_t size,
                      const std::function<void(std::span<const std::byte>)>& visit) {
    WGPUBuffer readback = readback_.handle.get();
    submit([&](WGPUCommandEncoder encoder) {
        for (std::size_t i = 0; i < slots_.size(); ++i)
            wgpu().CommandEncoderCopyBufferToBuffer(encoder, slots_[i].alarm.handle.get(), 0, readback, i * word_bytes,
                                                    word_bytes);
        if (size != 0)
            wgpu().CommandEncoderCopyBufferToBuffer(encoder, buffers_.at(buffer).handle.get(), offset, readback,
                                                    alarm_bytes, size);
    });
    std::optional<WGPUMapAsyncStatus> status;
    const auto on_mapped = [](WGPUMapAsyncStatus given, WGPUStringView, void* place, void*) {
        *static_cast<std::optional<WGPUMapAsyncStatus>*>(place) = given;
    };
    wgpu().BufferMapAsync(readback, WGPUMapMode_Read, 0, alarm_bytes + size,
                          {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = on_mapped, .userdata1 = &status});
    while (!status) {
        wgpu().DevicePoll(device_, 1, nullptr);
        check("run a kernel");
    }
    if (status != WGPUMapAsyncStatus_Success) throw Error("the WebGPU device was lost: its memory cannot be read");
    const auto* bytes =
        static_cast<const std::byte*>(wgpu().BufferGetConstMappedRange(readback, 0, alarm_bytes + size));
    if (std::any_of(bytes, bytes + alarm_bytes, [](std::byte alarm) { return alarm != std::byte{0}; }))
        throw Error(
            "this WebGPU adapter ended a kernel's loops early, so its results were dropped; use another backend");
    visit({bytes + alarm_bytes, size});
    wgpu().BufferUnmap(readback);
}

void Device::launch(std::uint32_t kernel, std::uint32_t blocks, std::uint64_t passes,
                    std::span<const std::byte> argument) {
    const Kernel& loaded = kernels_.at(kernel);
    std::vector bytes(argument.begin(), argument.end());
    bytes.resize(argument.size() + sizeof(wgsl::Dispatch));
    for (std::uint64_t first = 0; first < blocks; first += most_blocks_) {
        const wgsl::Dispatch dispatch{.first_block = static_cast<std::uint32_t>(first), .two = 2};
        std::memcpy(&bytes[argument.size()], &dispatch, sizeof dispatch);
        const Slot& slot = next_slot();
        wgpu().QueueWriteBuffer(queue_, slot.argument.handle.get(), 0, bytes.data(), bytes.size());
        const std::shared_ptr<WGPUBindGroupImpl> buffers = bind(loaded, slot, argument);
        const auto add = [&](WGPUComputePipeline unit) {
            waiting_.push_back({.pipeline = unit,
                                .buffers = buffers,
                                .blocks = std::min(most_blocks_, blocks - dispatch.first_block)});
        };
        add(loaded.units.front());
        if (loaded.units.size() == 1) continue;
        for (std::uint64_t pass = 0; pass < passes; ++pass) {
            std::for_each(loaded.units.begin() + 1, loaded.units.end() - 1, add);
            if (waiting_.size() >= dispatches_worth_submitting) submit();
        }
        add(loaded.units.back());
        submit(); // The slot may already count as free.
    }
}

const Device::Slot& Device::next_slot() {
    if (slots_taken_ == most_slots) submit();
    if (slots_taken_ == slots_.size()) {
        Slot& slot =
            slots_.emplace_back(make_buffer(most_argument_bytes, WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst),
                                make_buffer(word_bytes, storage_usage));
        while (slot.absent.size() < wgsl::most_storage_buffers)
            slot.absent.push_back(make_buffer(word_bytes, storage_usage));
    }
    return slots_[slots_taken_++];
}

Device::Buffer Device::make_buffer(std::uint64_t size, WGPUBufferUsage usage) {
    const WGPUBufferDescriptor descriptor{.usage = usage, .size = size};
    return {.handle = {wgpu().DeviceCreateBuffer(device_, &descriptor), wgpu().BufferRelease}, .size = size};
}

std::shared_ptr<WGPUBindGroupImpl> Device::bind(const Kernel& kernel, const Slot& slot,
                                                std::span<const std::byte> argument) {
    std::vector<WGPUBindGroupEntry> entries;
    const auto add = [&](const Buffer& buffer) {
        entries.push_back({.binding = static_cast<std::uint32_t>(entries.size()),
                           .buffer = buffer.handle.get(),
                           .size = buffer.size});
    };
    add(slot.argument);
    add(slot.alarm);
    for (const wgsl::Binding& binding : kernel.job.bindings) {
        std::uint64_t address = 0;
        std::memcpy(&address, &argument[binding.pointer], sizeof address);
        add(address == 0 ? slot.absent[entries.size() - wgsl::first_job_binding] : buffers_.at(buffer_of(address)));
    }
    const WGPUBindGroupDescriptor descriptor{
        .layout = kernel.layout, .entryCount = entries.size(), .entries = entries.data()};
    return {wgpu().DeviceCreateBindGroup(device_, &descriptor), wgpu().BindGroupRelease};
}

void Device::submit(const std::function<void(WGPUCommandEncoder)>& record) {
    check("launch a kernel");
    WGPUCommandEncoder encoder = wgpu().DeviceCreateCommandEncoder(device_, nullptr);
    if (!waiting_.empty()) {
        WGPUComputePassEncoder pass = wgpu().CommandEncoderBeginComputePass(encoder, nullptr);
        for (const Dispatch& dispatch : waiting_) {
            wgpu().ComputePassEncoderSetPipeline(pass, dispatch.pipeline);
            wgpu().ComputePassEncoderSetBindGroup(pass, 0, dispatch.buffers.get(), 0, nullptr);
            wgpu().ComputePassEncoderDispatchWorkgroups(pass, dispatch.blocks, 1, 1);
        }
        wgpu().ComputePassEncoderEnd(pass);
        wgpu().ComputePassEncoderRelease(pass);
    }
    if (record) record(encoder);
    WGPUCommandBuffer commands = wgpu().CommandEncoderFinish(encoder, nullptr);
    check("launch a kernel");
    wgpu().QueueSubmit(queue_, 1, &commands);
    waiting_.clear();
    slots_taken_ = 0;
    wgpu().CommandBufferRelease(commands);
    wgpu().CommandEncoderRelease(encoder);
}

void Device::check(std::string_view doing) const {
    const std::scoped_lock lock(mutex_);
    if (loss_) throw Error("the WebGPU device was lost: {}", *loss_);
    if (!trouble_) return;
    if (trouble_->type == WGPUErrorType_OutOfMemory) throw Error("the GPU has too little memory to {}", doing);
    throw Error("WebGPU could not {}: {}", doing, trouble_->message);
}

} // namespace replay::webgpu
