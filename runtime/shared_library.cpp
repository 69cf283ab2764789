#include "runtime/shared_library.hpp"

#include "support/error.hpp"

#include <dlfcn.h>

namespace replay {

SharedLibrary::SharedLibrary(std::span<const std::string> candidates) {
    std::string reason;
    for (const std::string& candidate : candidates) {
        if (void* handle = dlopen(candidate.c_str(), RTLD_NOW | RTLD_LOCAL)) {
            handle_ = std::shared_ptr<void>(handle, dlclose);
            return;
        }
        if (reason.empty()) reason = dlerror();
    }
    throw Error("{}", reason);
}

SharedLibrary::Symbol SharedLibrary::operator[](const char* name) const {
    void* address = dlsym(handle_.get(), name);
    if (address == nullptr) throw Error("{}; the library may be too old", dlerror());
    return {address};
}

} // namespace replay
