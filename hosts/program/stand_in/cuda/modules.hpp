// The hooks of the calls that load device code.
#pragma once

#include "hosts/program/stand_in/cuda/driver.hpp"

namespace replay::program::cuda {

HOOK(load_module, cuModuleLoadData, cuModuleLoadDataEx, cuModuleLoadFatBinary)(RealCall real, CUmodule* module,
                                                                               const void* image) {
    return if_done(real, [&] { agent().with_modules([&](Modules& all) { all.add(*module, image, false); }); });
}

HOOK(load_module_file, cuModuleLoad)(RealCall real, CUmodule* module, const char* path) {
    return if_done(real, [&] { agent().with_modules([&](Modules& all) { all.add_file(*module, path); }); });
}

HOOK(load_library, cuLibraryLoadData)(RealCall real, CUlibrary* library, const void* image, void* /*jit*/,
                                      void* /*jit_values*/, unsigned /*jit_count*/, CUlibraryOption* options,
                                      void** values, unsigned count) {
    bool lasts = false;
    for (unsigned i = 0; i < count && values != nullptr; ++i)
        lasts = lasts || (options[i] == CU_LIBRARY_BINARY_IS_PRESERVED && values[i] != nullptr);
    return if_done(real, [&] {
        agent().with_modules([&](Modules& all) {
            all.add(*library, image, lasts);
            driver().libraries.insert(*library);
        });
    });
}

HOOK(load_library_file, cuLibraryLoadFromFile)(RealCall real, CUlibrary* library, const char* path) {
    return if_done(real, [&] {
        agent().with_modules([&](Modules& all) {
            all.add_file(*library, path);
            driver().libraries.insert(*library);
        });
    });
}

HOOK(unload, cuModuleUnload, cuLibraryUnload)(RealCall real, void* module) {
    agent().with_modules([&](Modules&) { driver().libraries.erase(module); });
    return agent().unload(real, module);
}

HOOK(get_module, cuLibraryGetModule)(RealCall real, CUmodule* module, CUlibrary library) {
    return if_done(real, [&] { agent().with_modules([&](Modules& all) { all.add_alias(*module, library); }); });
}

HOOK(get_kernel, cuModuleGetFunction, cuLibraryGetKernel)(RealCall real, auto* kernel, void* module, const char* name) {
    return if_done(real, [&] { agent().with_modules([&](Modules& all) { all.add_kernel(*kernel, module, name); }); });
}

HOOK(get_function, cuKernelGetFunction)(RealCall real, CUfunction* function, CUkernel kernel) {
    return if_done(real, [&] { agent().with_modules([&](Modules& all) { all.add_kernel_alias(*function, kernel); }); });
}

HOOK(get_variable, cuModuleGetGlobal_v2, cuLibraryGetGlobal)(RealCall real, CUdeviceptr*& address, std::size_t*& size,
                                                             void* module, const char* name) {
    CUdeviceptr own_address = 0;
    std::size_t own_size = 0;
    if (address == nullptr && size == nullptr) return real();
    if (address == nullptr) address = &own_address;
    if (size == nullptr) size = &own_size;
    return if_done(real, [&] { agent().found_variable(module, name, {*address, *size}); });
}

} // namespace replay::program::cuda
