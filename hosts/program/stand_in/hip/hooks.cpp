// The hooks of AMD's HIP runtime, whichever copy of it the program has loaded.
#include "hosts/program/stand_in/hip/launches.hpp"
#include "hosts/program/stand_in/hip/memory.hpp"
#include "hosts/program/stand_in/hip/modules.hpp"

namespace replay::program::hip {

void* find_real(const char* symbol) {
    const std::string path = loaded_runtime();
    return path.empty() ? nullptr : real_dlsym(dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD), symbol);
}

HOOK(get_entry_point, hipGetProcAddress, hipGetDriverEntryPoint)(RealCall real, const char* /*name*/, void** function) {
    return if_done(real, [&] {
        for (const Hooked& one : hooked())
            if (*function != nullptr && *function == find_real(one.symbol.data())) *function = one.hook;
    });
}

HOOK(reset, hipDeviceReset)(RealCall real) {
    return agent().end_context(real, [](void* ours) { return ours == runtime().context(); });
}

HOOK(enable_peer_access, hipDeviceEnablePeerAccess)(RealCall real) {
    return if_done(real, [] { agent().add_reader(); });
}

void note(const auto& change) {
    if (const Interception inside(runtime()); inside) agent().with_modules(change);
}

Vendor& vendor() { return runtime(); }

} // namespace replay::program::hip

#include "hip_hooks.inc"

// The calls of the compiler's start-up code.
#pragma GCC visibility push(default)
using namespace replay::program;
using namespace replay::program::hip;

void** __hipRegisterFatBinary(const void* image) {
    void** const module = REAL(__hipRegisterFatBinary)(image);
    note([&](Modules& all) {
        all.add(module, image, true);
        runtime().fat_binaries.insert(module);
    });
    return module;
}

void __hipRegisterFunction(void** module, const void* symbol, char* function, const char* name, unsigned limit, void* a,
                           void* b, void* c, void* d, int* e) {
    REAL(__hipRegisterFunction)(module, symbol, function, name, limit, a, b, c, d, e);
    note([&](Modules& all) {
        all.add_kernel(const_cast<void*>(symbol), module, name);
        runtime().kernel_symbols.insert(symbol);
    });
}

void __hipRegisterVar(void** module, void* symbol, char* host_name, char* name, int is_extern, std::size_t size,
                      int is_constant, int is_global) {
    REAL(__hipRegisterVar)(module, symbol, host_name, name, is_extern, size, is_constant, is_global);
    note([&](Modules&) {
        runtime().symbols[{module, name}] = symbol;
        runtime().names[symbol] = {module, name};
    });
}

void __hipRegisterManagedVar(void* module, void** pointer, void* initial, const char* name, std::size_t size,
                             unsigned alignment) {
    REAL(__hipRegisterManagedVar)(module, pointer, initial, name, size, alignment);
    note([&](Modules& all) { all.add_limit(module, "uses managed memory"); });
}
#pragma GCC visibility pop
