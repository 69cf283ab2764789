#pragma once

#include "runtime/shared_library.hpp"

#include <string_view>
#include <wgpu.h>

namespace replay::webgpu {

/// Throws Error unless it is there, and of a version whose structs are those of our headers.
SharedLibrary load_wgpu();

struct Api {
    SharedLibrary library = load_wgpu();
#define FUNCTION(name) decltype(&::wgpu##name) name = library["wgpu" #name]
    FUNCTION(GetVersion);
    FUNCTION(CreateInstance);
    FUNCTION(InstanceEnumerateAdapters);
    FUNCTION(AdapterGetInfo);
    FUNCTION(AdapterGetLimits);
    FUNCTION(AdapterRequestDevice);
    FUNCTION(DeviceGetQueue);
    FUNCTION(DevicePoll);
    FUNCTION(DeviceCreateBuffer);
    FUNCTION(DeviceCreateShaderModule);
    FUNCTION(DeviceCreateBindGroupLayout);
    FUNCTION(DeviceCreatePipelineLayout);
    FUNCTION(DeviceCreateComputePipeline);
    FUNCTION(DeviceCreateBindGroup);
    FUNCTION(DeviceCreateCommandEncoder);
    FUNCTION(ShaderModuleRelease);
    FUNCTION(PipelineLayoutRelease);
    FUNCTION(BindGroupRelease);
    FUNCTION(BufferMapAsync);
    FUNCTION(BufferGetConstMappedRange);
    FUNCTION(BufferUnmap);
    FUNCTION(BufferRelease);
    FUNCTION(CommandEncoderBeginComputePass);
    FUNCTION(CommandEncoderCopyBufferToBuffer);
    FUNCTION(CommandEncoderFinish);
    FUNCTION(CommandEncoderRelease);
    FUNCTION(CommandBufferRelease);
    FUNCTION(ComputePassEncoderSetPipeline);
    FUNCTION(ComputePassEncoderSetBindGroup);
    FUNCTION(ComputePassEncoderDispatchWorkgroups);
    FUNCTION(ComputePassEncoderEnd);
    FUNCTION(ComputePassEncoderRelease);
    FUNCTION(QueueWriteBuffer);
    FUNCTION(QueueSubmit);
#undef FUNCTION
};

const Api& wgpu();

inline std::string_view text_of(WGPUStringView view) {
    if (view.data == nullptr) return {};
    return view.length == WGPU_STRLEN ? std::string_view(view.data) : std::string_view(view.data, view.length);
}

inline WGPUStringView view_of(std::string_view text) { return {.data = text.data(), .length = text.size()}; }

} // namespace replay::webgpu
