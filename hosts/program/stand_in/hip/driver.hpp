// What the stand-in needs of AMD's HIP runtime.
#pragma once

#include "hip_api.hpp"
#include "hosts/program/stand_in/interpose.hpp"
#include "runtime/drivers/hip/rocm.hpp"

#include <dlfcn.h>
#include <link.h>

namespace replay::program::hip {
inline std::string loaded_runtime() {
    std::string path;
    dl_iterate_phdr(
        [](dl_phdr_info* library, std::size_t, void* found) {
            if (std::strstr(library->dlpi_name, "libamdhip64.so") == nullptr) return 0;
            *static_cast<std::string*>(found) = library->dlpi_name;
            return 1;
        },
        &path);
    return path;
}

inline void* real_symbol(const char* symbol) {
    void* const found = find_real(symbol);
    return found != nullptr ? found : reinterpret_cast<void*>(&not_supported);
}

inline Address* address_at(void** place) { return reinterpret_cast<Address*>(place); }

/// The program may ask for the last error of any call, so ours must leave none.
auto quietly(const auto& calls) {
    const bool was_clean = REAL(hipPeekAtLastError)() == hipSuccess;
    const auto result = calls();
    if (was_clean) REAL(hipGetLastError)();
    return result;
}

class Hip final : public Vendor {
public:
    const DriverApi& api() override {
        static const auto* const loaded =
            new DriverApi{.library = SharedLibrary(std::array{loaded_runtime()}), .is_hip = true};
        return *loaded;
    }

    void* context() override {
        int device = 0;
        return REAL(hipGetDevice)(&device) == hipSuccess ? pointer_to(static_cast<Address>(device) + 1) : nullptr;
    }

    void enter(void* context) override {
        hipStreamCaptureMode mode = hipStreamCaptureModeRelaxed;
        REAL(hipThreadExchangeStreamCaptureMode)(&mode);
        require(REAL(hipSetDevice)(static_cast<int>(address_of(context) - 1)), "choose the program's device");
    }

    int device_number() override { return static_cast<int>(address_of(context())) - 1; }

    std::string architecture() override {
        rocm::Properties properties{};
        const auto describe = reinterpret_cast<int (*)(void*, int)>(real_symbol("hipGetDevicePropertiesR0600"));
        require(describe(&properties, device_number()), "describe the device");
        properties.architecture.back() = '\0';
        const std::string name = properties.architecture.data();
        return name.substr(0, name.find(':'));
    }

    void forget_error() override { REAL(hipGetLastError)(); }

    int synchronize() override { return REAL(hipDeviceSynchronize)(); }

    bool is_capturing(void* stream) override {
        hipStreamCaptureStatus status{};
        return quietly([&] { return REAL(hipStreamIsCapturing)(static_cast<hipStream_t>(stream), &status); }) == 0 &&
               status != hipStreamCaptureStatusNone;
    }

    bool is_host(Address address) override {
        hipMemoryType type{};
        return quietly([&] {
                   return REAL(hipPointerGetAttribute)(&type, HIP_POINTER_ATTRIBUTE_MEMORY_TYPE, pointer_to(address));
               }) != hipSuccess ||
               type != hipMemoryTypeDevice;
    }

    bool uses_pageable_memory() override {
        int can = 0;
        const auto ask = [&] {
            return api().get_attribute(&can, hipDeviceAttributePageableMemoryAccess, device_number());
        };
        return quietly(ask) == 0 && can != 0;
    }

    std::string kernel_name(void* /*kernel*/) override { return {}; } // Every way to get a kernel is hooked.

    std::optional<std::vector<Parameter>> parameters(void* kernel) override {
        return quietly([&] { return parameters_from(REAL(hipKernelGetParamInfo), static_cast<hipKernel_t>(kernel)); });
    }

    std::optional<Extent> variable(void* module, const std::string& name) override {
        void* address = nullptr;
        std::size_t size = 0;
        const bool is_found = quietly([&] {
            const auto registered = symbols.find({module, name});
            if (registered != symbols.end()) {
                return REAL(hipGetSymbolAddress)(&address, registered->second) == hipSuccess &&
                       REAL(hipGetSymbolSize)(&size, registered->second) == hipSuccess;
            }
            return !fat_binaries.contains(module) &&
                   REAL(hipModuleGetGlobal)(&address, &size, static_cast<hipModule_t>(module), name.c_str()) == 0;
        });
        return is_found ? std::optional(Extent{address_of(address), size}) : std::nullopt;
    }

    // What the compiler's start-up code has registered. They are guarded as the agent's modules are.
    std::unordered_set<void*> fat_binaries;
    std::unordered_set<const void*> kernel_symbols;
    std::map<std::pair<void*, std::string>, const void*> symbols;
    std::unordered_map<const void*, std::pair<void*, std::string>> names;
};

inline Hip& runtime() {
    static Hip* const one = new Hip;
    return *one;
}

} // namespace replay::program::hip
