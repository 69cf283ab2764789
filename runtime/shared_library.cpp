#include "runtime/shared_library.hpp"

#include "support/descriptor.hpp"
#include "support/error.hpp"

#include <cerrno>
#include <cstring>
#include <dlfcn.h>
#include <sys/mman.h>

namespace replay {

SharedLibrary::SharedLibrary(std::span<const std::string> candidates) {
    std::string reason;
    for (const std::string& candidate : candidates) {
        // Vendors' libraries do not free all their memory when they are unloaded.
        if (void* handle = dlopen(candidate.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)) {
            handle_ = std::shared_ptr<void>(handle, dlclose);
            return;
        }
        if (reason.empty()) reason = dlerror();
    }
    throw Error("{}", reason);
}

SharedLibrary SharedLibrary::from_bytes(std::string_view bytes) {
    const auto file = std::make_shared<Descriptor>(memfd_create("replay-kernel", MFD_CLOEXEC));
    if (!*file || !file->write_all(bytes)) throw Error("cannot load the compiled code: {}", std::strerror(errno));
    void* handle = dlopen(file->path().c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) throw Error("cannot load the compiled code: {}", dlerror());
    SharedLibrary library;
    library.handle_.reset(handle, [file](void* done) {
        dlclose(done);
        // The loader knows libraries by their paths. So one that refuses to unload must keep its descriptor's number.
        if (dlopen(file->path().c_str(), RTLD_NOW | RTLD_NOLOAD) != nullptr) file->release();
    });
    return library;
}

SharedLibrary::Symbol SharedLibrary::operator[](const char* name) const {
    void* address = dlsym(handle_.get(), name);
    if (address == nullptr) throw Error("{}; the library may be too old", dlerror());
    return {address};
}

std::filesystem::path SharedLibrary::file_of(const char* name) const {
    Dl_info found{};
    dladdr((*this)[name].address, &found);
    return std::filesystem::weakly_canonical(found.dli_fname);
}

} // namespace replay
