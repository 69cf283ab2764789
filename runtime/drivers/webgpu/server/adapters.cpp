#include "runtime/drivers/webgpu/server/adapters.hpp"

#include "kernels/emit/wgsl_jobs.hpp"
#include "runtime/paging/room.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <cstdlib>
#include <vulkan/vulkan_core.h>

namespace replay::webgpu {
namespace {

/// Its structs change from one of these to the next.
constexpr std::uint32_t major_version = 27;

std::string version_text(std::uint32_t version) {
    return std::format("{}.{}.{}", version >> 24, version >> 16 & 0xff, version >> 8 & 0xff);
}

SharedLibrary find_library() {
    const char* given = std::getenv("REPLAY_WGPU");
    try {
        return SharedLibrary(std::array{std::string(given != nullptr && *given != '\0' ? given : "libwgpu_native.so")});
    } catch (const Error& error) {
        throw Error("wgpu-native was not found ({}); install version {} or set REPLAY_WGPU", error.what(),
                    major_version);
    }
}

Adapter::Text cut_to_fit(std::string_view text) {
    Adapter::Text result{};
    text.copy(result.data(), result.size() - 1);
    return result;
}

/// Empty if they are enough. None is above what WebGPU promises.
std::string shortfall(const WGPULimits& limits) {
    struct Need {
        std::string_view what;
        std::uint32_t offered;
        std::uint32_t needed;
    };
    const std::array needs{
        Need{"storage buffers", limits.maxStorageBuffersPerShaderStage, kernels::wgsl::most_storage_buffers},
        Need{"threads in a workgroup",
             std::min(limits.maxComputeInvocationsPerWorkgroup, limits.maxComputeWorkgroupSizeX),
             kernels::item_threads},
        Need{"bytes of workgroup memory", limits.maxComputeWorkgroupStorageSize, 16 << 10}};
    for (const auto& [what, offered, needed] : needs) {
        if (offered < needed) return std::format("offers {} {}, and replay needs {}", offered, what, needed);
    }
    return {};
}

struct Vulkan {
    SharedLibrary library{std::array{std::string("libvulkan.so.1")}};
    PFN_vkCreateInstance create_instance = library["vkCreateInstance"];
    PFN_vkEnumeratePhysicalDevices list_devices = library["vkEnumeratePhysicalDevices"];
    PFN_vkGetPhysicalDeviceProperties properties = library["vkGetPhysicalDeviceProperties"];
    PFN_vkGetPhysicalDeviceMemoryProperties2 memory_properties = library["vkGetPhysicalDeviceMemoryProperties2"];
    std::vector<VkPhysicalDevice> devices;

    Vulkan() {
        const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                            .apiVersion = VK_API_VERSION_1_1};
        const VkInstanceCreateInfo request{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                           .pApplicationInfo = &application};
        VkInstance instance = nullptr;
        if (create_instance(&request, nullptr, &instance) != VK_SUCCESS)
            throw Error("the Vulkan driver is too old: replay needs Vulkan 1.1");
        std::uint32_t count = 0;
        list_devices(instance, &count, nullptr);
        devices.resize(count);
        list_devices(instance, &count, devices.data());
    }

    VkPhysicalDevice find(const FoundAdapter& adapter) const {
        unsigned twins = 0;
        for (VkPhysicalDevice device : devices) {
            VkPhysicalDeviceProperties found{};
            properties(device, &found);
            if (found.vendorID == adapter.info.vendorID && found.deviceID == adapter.info.deviceID &&
                twins++ == adapter.twins_before)
                return device;
        }
        throw Error("the WebGPU device was lost: Vulkan no longer lists it");
    }
};

} // namespace

SharedLibrary load_wgpu() {
    SharedLibrary library = find_library();
    const decltype(&wgpuGetVersion) version = library["wgpuGetVersion"];
    if (version() >> 24 != major_version) {
        throw Error("wgpu-native is version {}, and replay needs version {}; install that or set REPLAY_WGPU",
                    version_text(version()), major_version);
    }
    return library;
}

const Api& wgpu() {
    static const Api loaded;
    return loaded;
}

Adapter FoundAdapter::description() const {
    const std::string lack = shortfall(limits);
    // Kernels take a pointer's low word for an offset, and some drivers take that as signed.
    const std::uint64_t bytes =
        std::min({limits.maxBufferSize, limits.maxStorageBufferBindingSize, std::uint64_t{INT32_MAX}});
    return {.name = cut_to_fit(text_of(info.device)),
            .build = cut_to_fit(std::format("wgpu-native {}, {} {}", version_text(wgpu().GetVersion()),
                                            text_of(info.vendor), text_of(info.description))),
            .unfit = cut_to_fit(
                lack.empty() ? "" : std::format("{} {}; a newer driver may offer more", text_of(info.device), lack)),
            .buffer_bytes = bytes / 256 * 256,
            .is_software = info.adapterType == WGPUAdapterType_CPU};
}

std::uint64_t FoundAdapter::free_memory(std::uint64_t taken) const {
    // The host needs its share too.
    if (info.adapterType == WGPUAdapterType_CPU) return free_host_memory() / 2;
    static const Vulkan vulkan;
    // A driver without this extension leaves it as it is.
    VkPhysicalDeviceMemoryBudgetPropertiesEXT use{.sType =
                                                      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 memory{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
                                             .pNext = &use};
    vulkan.memory_properties(vulkan.find(*this), &memory);
    std::uint64_t most = 0;
    for (std::uint32_t i = 0; i < memory.memoryProperties.memoryHeapCount; ++i) {
        const VkMemoryHeap& heap = memory.memoryProperties.memoryHeaps[i];
        const bool is_known = use.heapBudget[i] != 0;
        const std::uint64_t budget = is_known ? use.heapBudget[i] : heap.size;
        if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0)
            most = std::max(most, budget - std::min(budget, is_known ? use.heapUsage[i] : taken));
    }
    return info.adapterType == WGPUAdapterType_DiscreteGPU ? most : std::min(most, free_host_memory() / 2);
}

std::vector<FoundAdapter> find_adapters() {
    // Any flag turns off the default ones, which compile shaders that we have no use for.
    const WGPUInstanceExtras extras{.chain = {.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras)},
                                    .backends = WGPUInstanceBackend_Vulkan,
                                    .flags = WGPUInstanceFlag_DiscardHalLabels};
    const WGPUInstanceDescriptor descriptor{.nextInChain = &extras.chain};
    WGPUInstance instance = wgpu().CreateInstance(&descriptor);
    std::vector<WGPUAdapter> handles(wgpu().InstanceEnumerateAdapters(instance, nullptr, nullptr));
    if (handles.empty())
        throw Error("wgpu-native found no adapter; it needs libvulkan.so.1 and a driver for Vulkan 1.1 or later");
    wgpu().InstanceEnumerateAdapters(instance, nullptr, handles.data());

    std::vector<FoundAdapter> adapters;
    for (WGPUAdapter handle : handles) {
        FoundAdapter adapter{.handle = handle};
        wgpu().AdapterGetInfo(handle, &adapter.info);
        wgpu().AdapterGetLimits(handle, &adapter.limits);
        adapter.twins_before = static_cast<unsigned>(std::ranges::count_if(adapters, [&](const FoundAdapter& other) {
            return other.info.vendorID == adapter.info.vendorID && other.info.deviceID == adapter.info.deviceID;
        }));
        adapters.push_back(adapter);
    }
    std::ranges::stable_sort(adapters, {}, [](const FoundAdapter& adapter) {
        const WGPUAdapterType type = adapter.info.adapterType;
        return std::tuple(!shortfall(adapter.limits).empty(), type == WGPUAdapterType_CPU,
                          type != WGPUAdapterType_DiscreteGPU);
    });
    return adapters;
}

} // namespace replay::webgpu
