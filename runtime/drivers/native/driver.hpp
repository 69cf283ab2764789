// What the drivers of CUDA and HIP have in common, which is all but finding a device and describing it.
#pragma once

#include "runtime/drivers/native/rtc.hpp"
#include "runtime/gpu/driver.hpp"

#include <array>

namespace replay {

/// CUmemAllocationProp and hipMemAllocationProp, for a device's own memory.
struct PhysicalProperties {
    int type = 1; ///< Pinned.
    int handle_types = 0;
    int location_type = 1; ///< A device.
    int device = 0;
    std::array<std::uint64_t, 2> unused{};
};

/// CUmemAccessDesc and hipMemAccessDesc.
struct DeviceAccess {
    int location_type = 1;
    int device = 0;
    int flags = 3; ///< To read and to write.
};

/// As cuda.h and hip_runtime_api.h declare them, with every handle and device address as a plain pointer. Each returns
/// 0 for success. A test reads the declarations below, and checks them against AMD's header.
struct DriverApi {
    SharedLibrary library;
    std::string (*error_text)(int result) = nullptr;
    bool is_hip = false;

    template <typename... Args>
    using Call = int (*)(Args...);
    SharedLibrary::Symbol find(const char* cuda, const char* hip) const { return library[is_hip ? hip : cuda]; }
    /// Throws Error unless it is 0. `doing` follows "could not".
    void check(int result, std::string_view doing) const;
    std::vector<GpuDevice> devices() const;
    std::string name_of(int device) const;
    std::uint32_t attribute_of(int device, int attribute) const;

    Call<unsigned> init = find("cuInit", "hipInit");
    Call<int*> count_devices = find("cuDeviceGetCount", "hipGetDeviceCount");
    Call<int*, int> get_device = find("cuDeviceGet", "hipDeviceGet");
    Call<char*, int, int> device_name = find("cuDeviceGetName", "hipDeviceGetName");
    Call<int*, int, int> get_attribute = find("cuDeviceGetAttribute", "hipDeviceGetAttribute");
    Call<void**, unsigned> create_stream = find("cuStreamCreate", "hipStreamCreateWithFlags");
    Call<void*> destroy_stream = find("cuStreamDestroy_v2", "hipStreamDestroy");
    Call<void*> synchronize = find("cuStreamSynchronize", "hipStreamSynchronize");
    Call<std::size_t*, std::size_t*> memory_info = find("cuMemGetInfo_v2", "hipMemGetInfo");
    Call<void**, std::size_t> allocate = find("cuMemAlloc_v2", "hipMalloc");
    Call<void*> free = find("cuMemFree_v2", "hipFree");
    Call<void**, std::size_t, std::size_t, void*, unsigned long long> reserve_addresses =
        find("cuMemAddressReserve", "hipMemAddressReserve");
    Call<void*, std::size_t> free_addresses = find("cuMemAddressFree", "hipMemAddressFree");
    Call<void**, std::size_t, const PhysicalProperties*, unsigned long long> create_physical =
        find("cuMemCreate", "hipMemCreate");
    Call<void*> release_physical = find("cuMemRelease", "hipMemRelease");
    Call<void*, std::size_t, std::size_t, void*, unsigned long long> map = find("cuMemMap", "hipMemMap");
    Call<void*, std::size_t> unmap = find("cuMemUnmap", "hipMemUnmap");
    Call<void*, std::size_t, const DeviceAccess*, std::size_t> set_access = find("cuMemSetAccess", "hipMemSetAccess");
    Call<void**, std::size_t, unsigned> allocate_pinned = find("cuMemHostAlloc", "hipHostMalloc");
    Call<void*> free_pinned = find("cuMemFreeHost", "hipHostFree");
    Call<void*, unsigned char, std::size_t, void*> fill = find("cuMemsetD8Async", "hipMemsetD8Async");
    Call<void*, const void*, std::size_t, void*> upload = find("cuMemcpyHtoDAsync_v2", "hipMemcpyHtoDAsync");
    Call<void*, const void*, std::size_t, void*> download = find("cuMemcpyDtoHAsync_v2", "hipMemcpyDtoHAsync");
    Call<void**, const void*> load_module = find("cuModuleLoadData", "hipModuleLoadData");
    Call<void*> unload_module = find("cuModuleUnload", "hipModuleUnload");
    Call<void**, void*, const char*> get_function = find("cuModuleGetFunction", "hipModuleGetFunction");
    Call<void**, std::size_t*, void*, const char*> get_variable = find("cuModuleGetGlobal_v2", "hipModuleGetGlobal");
    Call<void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**, void**> launch =
        find("cuLaunchKernel", "hipModuleLaunchKernel");
    Call<void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**> launch_together =
        find("cuLaunchCooperativeKernel", "hipModuleLaunchCooperativeKernel");
};

/// The numbers that both vendors give the same meaning.
namespace native {
inline constexpr int out_of_memory = 2;            // hipErrorOutOfMemory
inline constexpr int old_driver = 35;              // hipErrorInsufficientDriver
inline constexpr int no_device = 100;              // hipErrorNoDevice
inline constexpr int no_code_for_device = 209;     // hipErrorNoBinaryForGpu
inline constexpr int memory_fault = 214;           // hipErrorECCNotCorrectable
inline constexpr int illegal_address = 700;        // hipErrorIllegalAddress
inline constexpr int launch_timeout = 702;         // hipErrorLaunchTimeOut
inline constexpr int launch_failure = 719;         // hipErrorLaunchFailure
inline constexpr int not_supported = 801;          // hipErrorNotSupported
inline constexpr int unknown_failure = 999;        // hipErrorUnknown
inline constexpr unsigned stream_non_blocking = 1; // hipStreamNonBlocking
} // namespace native

/// One device, for all its queues. Any thread may use it.
class NativeDevice {
public:
    virtual ~NativeDevice() = default;

    virtual const DriverApi& api() const = 0;
    virtual const Rtc& compiler() const = 0;
    virtual int number() const = 0;
    virtual std::string name() const = 0;
    virtual GpuLimits limits() const = 0;
    /// Makes it this thread's device, and returns the result of doing so.
    virtual int make_current() const = 0;
    /// What Rtc::build() gave, as one module.
    virtual std::string link(std::vector<std::string> objects) const { return std::move(objects.at(0)); }
    virtual void allow_shared_bytes(void* /*function*/, std::uint32_t /*bytes*/) const {}
};

std::shared_ptr<GpuDriver> make_native_driver(std::shared_ptr<const NativeDevice> device);

} // namespace replay
