// What the stand-in needs of NVIDIA's driver.
#pragma once

#include "hosts/program/stand_in/interpose.hpp"

#include <dlfcn.h>

#define __CUDA_API_VERSION_INTERNAL // So that it declares every version of each function.
#include <cuda.h>

namespace replay::program::cuda {

inline void* real_symbol(const char* symbol) {
    void* const found = find_real(symbol);
    return found != nullptr ? found : reinterpret_cast<void*>(&not_supported);
}

inline Address* address_at(CUdeviceptr* place) { return reinterpret_cast<Address*>(place); }

class Cuda final : public Vendor {
public:
    const DriverApi& api() override {
        static const auto* const loaded =
            new DriverApi{.library = SharedLibrary(std::array{std::string("libcuda.so.1")})};
        return *loaded;
    }

    void* context() override {
        CUcontext current = nullptr;
        REAL(cuCtxGetCurrent)(&current);
        return current;
    }

    /// Otherwise its calls would spoil a capture that another thread has begun.
    void enter(void* context) override {
        CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
        REAL(cuThreadExchangeStreamCaptureMode)(&mode);
        require(REAL(cuCtxSetCurrent)(static_cast<CUcontext>(context)), "enter the program's context");
    }

    int device_number() override {
        CUdevice device = 0;
        require(REAL(cuCtxGetDevice)(&device), "find the program's device");
        return device;
    }

    std::string architecture() override {
        int major = 0;
        int minor = 0;
        api().get_attribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device_number());
        api().get_attribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device_number());
        return std::format("sm_{}{}", major, minor);
    }

    int synchronize() override { return REAL(cuCtxSynchronize)(); }

    bool is_capturing(void* stream) override {
        CUstreamCaptureStatus status{};
        return REAL(cuStreamIsCapturing)(static_cast<CUstream>(stream), &status) == CUDA_SUCCESS &&
               status != CU_STREAM_CAPTURE_STATUS_NONE;
    }

    bool is_host(Address address) override {
        CUmemorytype type{};
        return REAL(cuPointerGetAttribute)(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) != CUDA_SUCCESS ||
               type == CU_MEMORYTYPE_HOST;
    }

    bool uses_pageable_memory() override {
        int can = 0;
        return api().get_attribute(&can, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, device_number()) == 0 && can != 0;
    }

    std::string kernel_name(void* kernel) override {
        const char* name = nullptr;
        if (REAL(cuFuncGetName)(&name, static_cast<CUfunction>(kernel)) != CUDA_SUCCESS)
            REAL(cuKernelGetName)(&name, static_cast<CUkernel>(kernel));
        return name != nullptr ? name : "";
    }

    bool is_function_of(void* function, void* kernel) override {
        CUfunction own = nullptr;
        return REAL(cuKernelGetFunction)(&own, static_cast<CUkernel>(kernel)) == CUDA_SUCCESS && own == function;
    }

    /// A handle may be of either kind.
    std::optional<std::vector<Parameter>> parameters(void* kernel) override {
        const auto of_function = parameters_from(REAL(cuFuncGetParamInfo), static_cast<CUfunction>(kernel));
        return of_function ? of_function : parameters_from(REAL(cuKernelGetParamInfo), static_cast<CUkernel>(kernel));
    }

    std::optional<Extent> variable(void* module, const std::string& name) override {
        CUdeviceptr address = 0;
        std::size_t size = 0;
        const CUresult result =
            libraries.contains(module)
                ? REAL(cuLibraryGetGlobal)(&address, &size, static_cast<CUlibrary>(module), name.c_str())
                : REAL(cuModuleGetGlobal_v2)(&address, &size, static_cast<CUmodule>(module), name.c_str());
        return result == CUDA_SUCCESS ? std::optional(Extent{address, size}) : std::nullopt;
    }

    std::unordered_set<void*> libraries; ///< Guarded as the agent's modules are.
};

inline Cuda& driver() {
    static Cuda* const one = new Cuda;
    return *one;
}

} // namespace replay::program::cuda
