// The limits that a batch scheduler or a container sets through Linux's control groups, of version 1 or 2. A limit may
// be on the process's own group or on any above it.
#pragma once

#include <cstdint>
#include <filesystem>

namespace replay {

struct ControlGroups {
    std::filesystem::path membership = "/proc/self/cgroup";
    std::filesystem::path mounts = "/sys/fs/cgroup";

    /// The least that any group has left of its limit, where cached files count as free. UINT64_MAX with no limit.
    std::uint64_t free_memory() const;
    /// The least quota of processor time, rounded up to whole cores. UINT_MAX with no limit.
    unsigned cores() const;
};

} // namespace replay
