#include "runtime/compile_cache.hpp"

#include "support/digest.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

#include <cstdlib>

namespace replay::compile_cache {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t seal_size = 32;

fs::path entry_of(std::string_view recipe) { return folder() / Digest::of(recipe).hex(); }

bool is_whole(const fs::path& entry) {
    if (!fs::is_regular_file(entry)) return false;
    const std::string bytes = read_file(entry);
    if (bytes.size() < seal_size) return false;
    return bytes.ends_with(Digest::of(std::string_view(bytes).substr(0, bytes.size() - seal_size)).hex());
}

void create_folder() {
    std::error_code failure;
    // Entries are native code, so nobody else may write them.
    if (fs::create_directories(folder(), failure)) fs::permissions(folder(), fs::perms::owner_all, failure);
    if (failure) {
        throw Error("cannot create the compile cache {}: {}; set REPLAY_CACHE to a folder that you can write",
                    folder().string(), failure.message());
    }
}

} // namespace

fs::path folder() {
    const auto variable = [](const char* name) {
        const char* value = std::getenv(name);
        return fs::path(value != nullptr ? value : "");
    };
    if (const fs::path chosen = variable("REPLAY_CACHE"); !chosen.empty()) return fs::absolute(chosen);
    if (const fs::path caches = variable("XDG_CACHE_HOME"); !caches.empty()) return caches / "replay";
    if (const fs::path home = variable("HOME"); !home.empty()) return home / ".cache" / "replay";
    throw Error("there is no folder for the compile cache; set REPLAY_CACHE or HOME");
}

bool has(std::string_view recipe) {
    std::error_code ignored;
    return fs::exists(entry_of(recipe), ignored);
}

fs::path get(std::string_view recipe, const std::function<std::string()>& make) {
    create_folder();
    fs::path entry = entry_of(recipe);
    if (!is_whole(entry)) {
        const std::string bytes = make();
        write_file(entry, bytes + Digest::of(bytes).hex());
    }
    return entry;
}

std::string read(const fs::path& entry) {
    std::string bytes = read_file(entry);
    bytes.resize(bytes.size() - seal_size);
    return bytes;
}

} // namespace replay::compile_cache
