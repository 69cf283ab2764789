#include "support/text/stored_paths.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace replay {
namespace {

namespace fs = std::filesystem;

/// Nothing if the way there would show where the file lies, as one that climbs to the root does.
std::optional<std::string> path_from_here(const fs::path& path) {
    const fs::path normal = path.lexically_normal();
    const auto climbs = std::ranges::count(normal, fs::path(".."));
    if (path.is_relative() && climbs == 0) return path.string();
    std::error_code gone;
    const fs::path here = fs::current_path(gone);
    const auto depth = std::ranges::distance(here.relative_path());
    if (path.is_relative()) return climbs < depth ? std::optional(path.string()) : std::nullopt;
    const fs::path below = normal.lexically_relative(here);
    return depth > 0 && !below.empty() && *below.begin() != ".." ? std::optional(below.string()) : std::nullopt;
}

} // namespace

std::string stored_path(const std::string& path) { return stored_paths(std::span(&path, 1))[0]; }

std::vector<std::string> stored_paths(std::span<const std::string> paths) {
    std::vector<std::string> names(paths.size());
    std::vector<fs::path> folders(paths.size()); // What each name has lost.
    for (std::size_t i = 0; i < paths.size(); ++i) {
        const std::optional<std::string> near = path_from_here(paths[i]);
        const fs::path far = fs::path(paths[i]).lexically_normal().relative_path();
        names[i] = near.value_or(far.filename());
        if (!near) folders[i] = far.parent_path();
    }
    for (bool grown = true; std::exchange(grown, false);) {
        std::map<std::string, std::set<fs::path>> owners;
        for (std::size_t i = 0; i < paths.size(); ++i) owners[names[i]].insert(folders[i]);
        for (std::size_t i = 0; i < paths.size(); ++i) {
            if (folders[i].empty() || owners[names[i]].size() == 1) continue;
            names[i] = folders[i].filename() / names[i];
            folders[i] = folders[i].parent_path();
            grown = true;
        }
    }
    return names;
}

std::string without_folders(std::string_view words) {
    std::string result;
    while (!words.empty()) {
        const std::string_view word = words.substr(0, std::min(words.find(' '), words.size() - 1) + 1);
        words.remove_prefix(word.size());
        // As in /opt/x, -I/opt/x, --sysroot=/opt/x and (/opt/x), but not https://host/x or 1/2.
        const std::size_t slash = word.find('/');
        const bool is_path = slash != word.npos && (slash == 0 || word[0] == '-' || word[slash - 1] == '(');
        result += is_path ? std::string(word.substr(0, slash)).append(word.substr(word.rfind('/') + 1)) : word;
    }
    return result;
}

} // namespace replay
