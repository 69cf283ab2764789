#include "support/control_groups.hpp"

#include <algorithm>
#include <climits>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

namespace replay {

namespace fs = std::filesystem;

namespace {

/// The folders of the process's group and of those above it. In a container only some exist, since its own group is
/// mounted as the root.
std::vector<fs::path> folders_for(const ControlGroups& groups, const std::string& controller) {
    std::vector<fs::path> folders;
    std::ifstream lines(groups.membership);
    for (std::string id, controllers, group;
         std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, group);) {
        const bool is_version_2 = controllers.empty();
        if (!is_version_2 && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
        folders.push_back(is_version_2 ? groups.mounts : groups.mounts / controller);
        for (const fs::path& name : fs::path(group).relative_path()) folders.push_back(folders.back() / name);
    }
    return folders;
}

/// Nothing for a missing file, and for "max" and -1, which mean no limit.
std::optional<std::uint64_t> limit_in(const fs::path& file) {
    std::int64_t number = 0;
    return std::ifstream(file) >> number && number >= 0 ? std::optional<std::uint64_t>(number) : std::nullopt;
}

/// What the kernel could not reclaim without swapping.
std::uint64_t memory_in_use(const fs::path& folder, bool is_version_2) {
    std::uint64_t used = 0;
    std::ifstream statistics(folder / "memory.stat");
    std::string name;
    for (std::uint64_t bytes = 0; statistics >> name >> bytes;) {
        if (is_version_2 ? name == "anon" || name == "shmem" : name == "total_rss" || name == "total_shmem")
            used += bytes;
    }
    return used;
}

} // namespace

std::uint64_t ControlGroups::free_memory() const {
    constexpr std::uint64_t unlimited = std::uint64_t{1} << 62; // Version 1 has a huge number in place of "max".
    std::uint64_t least = UINT64_MAX;
    for (const fs::path& folder : folders_for(*this, "memory")) {
        for (const std::string_view name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
            if (const std::uint64_t limit = limit_in(folder / name).value_or(unlimited); limit < unlimited)
                least = std::min(least, limit - std::min(limit, memory_in_use(folder, !name.ends_with("bytes"))));
        }
    }
    return least;
}

unsigned ControlGroups::cores() const {
    std::uint64_t least = UINT_MAX;
    for (const fs::path& folder : folders_for(*this, "cpu")) {
        std::uint64_t quota = 0;
        std::uint64_t period = 0;
        if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
            quota = limit_in(folder / "cpu.cfs_quota_us").value_or(0);
            period = limit_in(folder / "cpu.cfs_period_us").value_or(0);
        }
        if (quota > 0 && period > 0) least = std::min(least, (quota - 1) / period + 1);
    }
    return static_cast<unsigned>(least);
}

} // namespace replay
