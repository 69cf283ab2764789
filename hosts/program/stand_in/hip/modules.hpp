// The hooks of the calls that load device code.
#pragma once

#include "hosts/program/stand_in/hip/driver.hpp"

namespace replay::program::hip {

HOOK(load_module, hipModuleLoadData, hipModuleLoadDataEx, hipModuleLoadFatBinary)(RealCall real, hipModule_t* module,
                                                                                  const void* image) {
    return if_done(real, [&] { agent().with_modules([&](Modules& all) { all.add(*module, image, false); }); });
}

HOOK(load_module_file, hipModuleLoad)(RealCall real, hipModule_t* module, const char* path) {
    return if_done(real, [&] { agent().with_modules([&](Modules& all) { all.add_file(*module, path); }); });
}

HOOK(unload, hipModuleUnload)(RealCall real, hipModule_t module) { return agent().unload(real, module); }

HOOK(get_kernel, hipModuleGetFunction)(RealCall real, hipFunction_t* kernel, hipModule_t module, const char* name) {
    return if_done(real, [&] { agent().with_modules([&](Modules& all) { all.add_kernel(*kernel, module, name); }); });
}

HOOK(get_function, hipGetFuncBySymbol)(RealCall real, hipFunction_t* function, const void* symbol) {
    return if_done(real, [&] {
        agent().with_modules([&](Modules& all) { all.add_kernel_alias(*function, const_cast<void*>(symbol)); });
    });
}

HOOK(get_variable, hipModuleGetGlobal)(RealCall real, void** /*address*/, std::size_t* /*size*/, hipModule_t module,
                                       const char* name) {
    return if_done(real, [&] {
        if (const auto range = runtime().variable(module, name)) agent().found_variable(module, name, *range);
    });
}

} // namespace replay::program::hip
