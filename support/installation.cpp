#include "support/installation.hpp"

#include <dlfcn.h>
#include <link.h>

namespace replay {
namespace {

std::filesystem::path find_own_library() {
    Dl_info info{};
    link_map* map = nullptr;
    dladdr1(reinterpret_cast<void*>(&find_own_library), &info, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP);
    return *map->l_name == '\0' ? "" : std::filesystem::weakly_canonical(map->l_name);
}

/// Empty in a program. It is found on loading, as the loader's name for it may be relative to the current folder.
const std::filesystem::path own_library = find_own_library();
const std::filesystem::path own_program = "/proc/self/exe";

} // namespace

const std::filesystem::path& own_binary() { return own_library.empty() ? own_program : own_library; }

std::filesystem::path helper_program(std::string_view name) {
    if (own_library.empty()) return read_symlink(own_program).replace_filename(name);
    return own_library.parent_path().parent_path() / "bin" / name;
}

} // namespace replay
