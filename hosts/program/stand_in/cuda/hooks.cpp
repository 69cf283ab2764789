// The hooks of NVIDIA's driver. Every CUDA runtime and library ends up here, however it is linked.
#include "hosts/program/stand_in/cuda/launches.hpp"
#include "hosts/program/stand_in/cuda/memory.hpp"
#include "hosts/program/stand_in/cuda/modules.hpp"

namespace replay::program::cuda {

void* find_real(const char* symbol) {
    static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
    return library != nullptr ? real_dlsym(library, symbol) : nullptr;
}

/// The table gives each caller the version that it was compiled for. A hook fits if its own version is that function.
HOOK(get_entry_point, cuGetProcAddress, cuGetProcAddress_v2)(RealCall real, const char* base, void** function) {
    return if_done(real, [&] {
        for (const Hooked& one : hooked()) {
            if (one.base != base || *function == nullptr) continue;
            void* same = nullptr;
            REAL(cuGetProcAddress_v2)(base, &same, one.version,
                                      one.is_per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                                                        : CU_GET_PROC_ADDRESS_LEGACY_STREAM,
                                      nullptr);
            if (*function == same || *function == find_real(one.symbol.data())) *function = one.hook;
        }
    });
}

HOOK(destroy_context, cuCtxDestroy_v2)(RealCall real, CUcontext context) {
    return agent().end_context(real, [&](void* ours) { return ours == context; });
}

HOOK(end_primary_context, cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset_v2, cuDevicePrimaryCtxRelease,
     cuDevicePrimaryCtxRelease_v2)(RealCall real, CUdevice device) {
    const auto is_active = [&] {
        unsigned flags = 0;
        int active = 0;
        return REAL(cuDevicePrimaryCtxGetState)(device, &flags, &active) == CUDA_SUCCESS && active != 0;
    };
    CUcontext primary = nullptr;
    if (is_active() && REAL(cuDevicePrimaryCtxRetain)(&primary, device) == CUDA_SUCCESS)
        REAL(cuDevicePrimaryCtxRelease_v2)(device);
    return agent().end_context(real, [&](void* ours) { return ours == primary && !is_active(); });
}

HOOK(enable_peer_access, cuCtxEnablePeerAccess)(RealCall real) {
    return if_done(real, [] { agent().add_reader(); });
}

Vendor& vendor() { return driver(); }

} // namespace replay::program::cuda

#include "cuda_hooks.inc"
