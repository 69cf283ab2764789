// An entry is a file, named after its recipe, of the object and then a digest of that name and the object.
//
// There are no locks and no drafts. A reader copies an entry and checks the copy, so one that is being written, was cut
// short by a kill, is damaged or has just been trimmed is simply not found, and is made again.
#include "support/compile_cache.hpp"

#include "support/descriptor.hpp"
#include "support/digest.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text/numbers.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <sys/stat.h>
#include <vector>

namespace replay::compile_cache {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t default_size = std::uint64_t{1} << 30;
constexpr std::size_t digest_digits = 32;
constexpr std::string_view suffix = ".kernel";

std::string variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

/// Empty if there is none.
fs::path chosen_folder() {
    if (const fs::path chosen = variable("REPLAY_CACHE"); !chosen.empty())
        return (fs::absolute(chosen) / "").parent_path();
    if (const fs::path caches = variable("XDG_CACHE_HOME"); caches.is_absolute()) return caches / "replay";
    if (const fs::path home = variable("HOME"); !home.empty()) return home / ".cache" / "replay";
    return {};
}

std::uint64_t size_limit() {
    const std::string text = variable("REPLAY_CACHE_SIZE");
    const std::optional<std::uint64_t> size = text.empty() ? default_size : parse_size(text);
    if (!size) throw Error("REPLAY_CACHE_SIZE takes a size, such as 500M or 1.5G, not '{}'", text);
    return *size;
}

/// Entries are native code, so they count only where nobody else can have written them.
bool is_private(const Descriptor& file) {
    struct stat status{};
    return fstat(file.number(), &status) == 0 && status.st_uid == geteuid() &&
           (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

/// All else goes through the result, since the owner of a folder above it could put another in its place.
/// It is not open if the folder cannot be made, as on a compute node with no home or a read-only one.
Descriptor open_folder() {
    const auto open_or_make = [](const fs::path& path, int flags) {
        mkdir(path.c_str(), S_IRWXU);
        return Descriptor(open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC | flags));
    };
    const fs::path path = chosen_folder();
    std::error_code shows_next;
    fs::create_directories(path.parent_path(), shows_next);
    Descriptor chosen = open_or_make(path, 0);
    if (!chosen || is_private(chosen)) return chosen;

    const std::string name = std::format("user-{}", geteuid());
    Descriptor own = open_or_make(chosen.path() / name, O_NOFOLLOW);
    if (own ? is_private(own) : errno == ENOENT) return own;
    if (!own)
        throw Error("cannot create the compile cache {}: {}; set REPLAY_CACHE to a folder that you can write",
                    (path / name).string(), std::strerror(errno));
    throw Error("other users can write to the compile cache {}, which holds native code; set REPLAY_CACHE to a folder "
                "that is yours alone",
                (path / name).string());
}

std::string name_of(std::string_view recipe) { return Digest::of(recipe).hex().append(suffix); }

/// The folder may hold the user's own files too.
bool is_entry_name(std::string_view name) {
    return name.find_first_not_of("0123456789abcdef") == digest_digits && name.substr(digest_digits) == suffix;
}

std::string seal_of(const fs::path& entry, std::string_view object) {
    return Digest::of(entry.filename().string() + Digest::of(object).hex()).hex();
}

std::optional<std::string> load(const fs::path& entry, std::uint64_t limit) {
    const Descriptor file(open(entry.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    std::error_code not_a_file;
    if (!file || !is_private(file) || fs::file_size(file.path(), not_a_file) > limit) return std::nullopt;
    std::string bytes;
    try {
        bytes = read_file(file.path());
    } catch (const Error&) {
        return std::nullopt; // On NFS, an open file is lost if another machine removes it.
    }
    const std::size_t size = bytes.size() - std::min(bytes.size(), digest_digits);
    if (bytes.substr(size) != seal_of(entry, std::string_view(bytes).substr(0, size))) return std::nullopt;
    futimens(file.number(), nullptr); // Its time is that of its last use.
    bytes.resize(size);
    return bytes;
}

void store(const fs::path& entry, std::string_view object, std::uint64_t limit) {
    unlink(entry.c_str());
    if (object.size() + digest_digits > limit) return;
    const Descriptor file(open(entry.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (file && !(file.write_all(object) && file.write_all(seal_of(entry, object)))) unlink(entry.c_str());
}

/// Removes the entries that were used longest ago. The clocks of the machines that used them may differ, so `newest`
/// is named.
void trim(const fs::path& newest, std::uint64_t limit) {
    struct Entry {
        fs::file_time_type used;
        std::uint64_t size;
        fs::path path;
    };
    std::vector<Entry> entries;
    std::uint64_t total = 0;
    std::error_code failure;
    for (fs::directory_iterator next(newest.parent_path(), failure); next != end(next); next.increment(failure)) {
        if (!is_entry_name(next->path().filename().native())) continue;
        std::error_code gone;
        const fs::file_time_type used =
            next->path() == newest ? fs::file_time_type::max() : next->last_write_time(gone);
        const std::uint64_t size = next->file_size(gone);
        if (gone) continue;
        entries.push_back({.used = used, .size = size, .path = next->path()});
        total += size;
    }
    std::ranges::sort(entries, {}, &Entry::used);
    for (auto entry = entries.begin(); total > limit; ++entry) {
        unlink(entry->path.c_str());
        total -= entry->size;
    }
}

} // namespace

bool has(std::string_view recipe) {
    try {
        const Descriptor folder = open_folder();
        return folder && access((folder.path() / name_of(recipe)).c_str(), R_OK) == 0;
    } catch (const Error&) {
        return false; // The run may yet do without a compiler.
    }
}

std::string get(std::string_view recipe, const std::function<std::string()>& make) {
    const std::uint64_t limit = size_limit();
    const Descriptor folder = open_folder();
    if (!folder) return make();
    const fs::path entry = folder.path() / name_of(recipe);
    if (std::optional<std::string> object = load(entry, limit)) return std::move(*object);
    std::string object = make();
    store(entry, object, limit);
    trim(entry, limit);
    return object;
}

std::optional<std::string> find(std::string_view recipe) {
    try {
        const Descriptor folder = open_folder();
        return folder ? load(folder.path() / name_of(recipe), size_limit()) : std::nullopt;
    } catch (const Error&) {
        return {};
    }
}

void put(std::string_view recipe, std::string_view object) {
    try {
        const Descriptor folder = open_folder();
        if (!folder) return;
        const fs::path entry = folder.path() / name_of(recipe);
        store(entry, object, size_limit());
        trim(entry, size_limit());
    } catch (const Error&) {
        return; // get() reports it, if the run needs a compiler.
    }
}

} // namespace replay::compile_cache
