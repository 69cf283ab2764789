#include "support/file_access.hpp"

#include "support/error.hpp"
#include "support/text/input_file.hpp"

#include <algorithm>
#include <cerrno>
#include <unistd.h>

namespace replay {
namespace {

namespace fs = std::filesystem;

/// Empty if the links go round in a circle, or a folder on the way cannot be read.
fs::path without_links(const fs::path& path) {
    constexpr int most_links = 40;
    std::error_code failure;
    fs::path place = fs::absolute(path, failure);
    // One step leaves a link whose target is missing, and one that follows a missing folder and "..".
    for (int step = 0; step < most_links && !place.empty(); ++step) {
        fs::path next = fs::weakly_canonical(place, failure);
        if (fs::is_symlink(next, failure)) next = next.parent_path() / fs::read_symlink(next, failure);
        if (next == place) return place.has_filename() ? place : place.parent_path();
        place = std::move(next);
    }
    return {};
}

bool lies_within(const fs::path& place, const fs::path& folder) {
    return !folder.empty() && std::ranges::mismatch(folder, place).in1 == folder.end();
}

[[noreturn]] void refuse_path(std::string_view verb, const fs::path& name) {
    throw Error(
        "the design {} '{:.500}', which is outside the current folder; a design file or a run file reaches such "
        "a path only if you name it with --allow",
        verb, name.string());
}

} // namespace

bool is_in_current_folder(const fs::path& path) { return lies_within(without_links(path), without_links(".")); }

void FileAccess::allow(const fs::path& path, bool is_searched) {
    const fs::path& place = *allowed_.insert(without_links(path)).first;
    if (std::error_code failure; is_searched && is_directory(place, failure)) allowed_folders_.push_back(place);
}

void FileAccess::add_source(const fs::path& file) {
    if (!file.empty()) sources_.push_back(absolute(file).lexically_normal());
}

void FileAccess::allow_plusarg(const std::string& plusarg) {
    const std::size_t equals = plusarg.find('=');
    if (is_trusted_ || equals == plusarg.npos || equals + 1 == plusarg.size()) return;
    const fs::path path = plusarg.substr(equals + 1);
    if (!is_in_current_folder(path)) allow(path, false);
}

std::vector<fs::path> FileAccess::folders_for(const std::string& source) const {
    std::vector<fs::path> folders = first_folders_;
    folders.emplace_back(".");
    // A design keeps only the last parts of a path that leads far away.
    const std::string ending = "/" + fs::path(source).lexically_normal().string();
    if (fs::path(source).has_parent_path()) folders.push_back(fs::path(source).parent_path());
    for (const fs::path& file : sources_)
        if (file.native().ends_with(ending)) folders.push_back(file.parent_path());
    folders.insert(folders.end(), allowed_folders_.begin(), allowed_folders_.end());
    return folders;
}

bool FileAccess::reaches(const fs::path& path) const {
    if (is_trusted_ || is_in_current_folder(path)) return true;
    fs::path start;
    return std::ranges::any_of(without_links(path),
                               [&](const fs::path& part) { return allowed_.contains(start /= part); });
}

std::optional<fs::path> FileAccess::find(const std::string& name, const std::string& source) const {
    if (name.empty() || name.find('\0') != name.npos) return {};
    if (name == "/dev/null") return name;
    for (const fs::path& folder : folders_for(source)) {
        const fs::path path = without_links(folder / name);
        if (std::error_code failure; reaches(path) && exists(path, failure) && !is_directory(path, failure))
            return path;
    }
    if (!without_links(name).empty() && !reaches(name)) refuse_path("reads", name);
    return {};
}

std::optional<std::string> FileAccess::read(const std::string& name, const std::string& source) const {
    const std::optional<fs::path> path = find(name, source);
    if (!path) return {};
    if (*path == "/dev/null") return "";
    if (!is_regular_file(*path)) throw Error("the design reads {}, but a run can store only regular files", name);
    return read_input_bytes(*path, {"a file that a design reads", std::uint64_t{1} << 30});
}

int FileAccess::write_error(const fs::path& name) const {
    const fs::path place = without_links(name);
    if (place.empty() || !reaches(place)) return 0;
    std::error_code failure;
    if (is_directory(place, failure)) return EISDIR;
    if (exists(place, failure)) return access(place.c_str(), W_OK) == 0 ? 0 : EACCES;
    fs::path folder = place.parent_path();
    // Missing folders below the current one are made.
    while (is_in_current_folder(place) && folder.has_relative_path() && !exists(folder, failure))
        folder = folder.parent_path();
    if (!is_directory(folder, failure)) return ENOENT;
    return access(folder.c_str(), W_OK | X_OK) == 0 ? 0 : EACCES;
}

fs::path FileAccess::place_to_write(const fs::path& name) const {
    fs::path place = without_links(name);
    if (place.empty()) throw Error("the design writes '{:.500}', which is no path that can be followed", name.string());
    if (!reaches(place)) refuse_path("writes", name);
    std::error_code failure;
    const auto is_it = [&](const fs::path& source) { return equivalent(source, place, failure); };
    if (exists(place, failure) && std::ranges::any_of(sources_, is_it))
        throw Error("the design writes {}, which is one of its sources and is never replaced", name.string());
    return place;
}

} // namespace replay
