// Stands in for wgpu-native, which it links, and spoils it as these variables say:
//   SHIM_VERSION          the version that it gives
//   SHIM_HARDWARE         if 1, every adapter is called a GPU
//   SHIM_LIMITS           "BUFFER_BYTES WORKGROUPS STORAGE_BUFFERS", which the real library then enforces
//   SHIM_FROM, SHIM_TO    text that is replaced in every shader
//   SHIM_MEMORY           the size of a buffer from which the device is out of memory
//   SHIM_LOSE, SHIM_CRASH the number of the submission before which the device is destroyed, or the driver crashes
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <string>
#include <wgpu.h>

#define REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

namespace {

WGPUDevice open_device = nullptr;
WGPUUncapturedErrorCallbackInfo on_error{};

unsigned long long setting(const char* name) {
    const char* text = std::getenv(name);
    return text != nullptr ? std::strtoull(text, nullptr, 0) : 0;
}

} // namespace

uint32_t wgpuGetVersion() {
    return setting("SHIM_VERSION") != 0 ? static_cast<uint32_t>(setting("SHIM_VERSION")) : REAL(wgpuGetVersion)();
}

WGPUStatus wgpuAdapterGetInfo(WGPUAdapter adapter, WGPUAdapterInfo* info) {
    const WGPUStatus status = REAL(wgpuAdapterGetInfo)(adapter, info);
    if (setting("SHIM_HARDWARE") != 0) info->adapterType = WGPUAdapterType_DiscreteGPU;
    return status;
}

WGPUStatus wgpuAdapterGetLimits(WGPUAdapter adapter, WGPULimits* limits) {
    const WGPUStatus status = REAL(wgpuAdapterGetLimits)(adapter, limits);
    if (const char* text = std::getenv("SHIM_LIMITS")) {
        std::sscanf(text, "%lu %u %u", &limits->maxBufferSize, &limits->maxComputeWorkgroupsPerDimension,
                    &limits->maxStorageBuffersPerShaderStage);
        limits->maxStorageBufferBindingSize = limits->maxBufferSize;
        limits->maxComputeWorkgroupStorageSize = 16 << 10;
        limits->maxComputeInvocationsPerWorkgroup = limits->maxComputeWorkgroupSizeX = 128;
    }
    return status;
}

WGPUShaderModule wgpuDeviceCreateShaderModule(WGPUDevice device, const WGPUShaderModuleDescriptor* descriptor) {
    WGPUShaderSourceWGSL source = *reinterpret_cast<const WGPUShaderSourceWGSL*>(descriptor->nextInChain);
    std::string text(source.code.data, source.code.length);
    if (const char* from = std::getenv("SHIM_FROM"); from != nullptr && text.find(from) != std::string::npos)
        text.replace(text.find(from), std::string(from).size(), std::getenv("SHIM_TO"));
    source.code = {text.data(), text.size()};
    const WGPUShaderModuleDescriptor edited{.nextInChain = &source.chain};
    return REAL(wgpuDeviceCreateShaderModule)(device, &edited);
}

WGPUFuture wgpuAdapterRequestDevice(WGPUAdapter adapter, const WGPUDeviceDescriptor* descriptor,
                                    WGPURequestDeviceCallbackInfo callbackInfo) {
    on_error = descriptor->uncapturedErrorCallbackInfo;
    return REAL(wgpuAdapterRequestDevice)(adapter, descriptor, callbackInfo);
}

// Lavapipe crashes when its memory really runs out, so the error is raised here.
WGPUBuffer wgpuDeviceCreateBuffer(WGPUDevice device, const WGPUBufferDescriptor* descriptor) {
    open_device = device;
    if (setting("SHIM_MEMORY") != 0 && descriptor->size >= setting("SHIM_MEMORY"))
        on_error.callback(&device, WGPUErrorType_OutOfMemory, {"", 0}, on_error.userdata1, on_error.userdata2);
    return REAL(wgpuDeviceCreateBuffer)(device, descriptor);
}

void wgpuQueueSubmit(WGPUQueue queue, size_t count, const WGPUCommandBuffer* commands) {
    static unsigned long long number = 0;
    if (++number == setting("SHIM_LOSE")) wgpuDeviceDestroy(open_device);
    if (number == setting("SHIM_CRASH")) std::raise(SIGSEGV);
    REAL(wgpuQueueSubmit)(queue, count, commands);
}
