#include "runtime/paging/room.hpp"

#include "state/image/pages.hpp"
#include "support/control_groups.hpp"
#include "support/error.hpp"
#include "support/text/numbers.hpp"

#include <fstream>
#include <unistd.h>

namespace replay {
namespace {

constexpr double gibibyte = 1 << 30;

std::uint64_t limit_from(const char* variable) { return bytes_from_environment(variable).value_or(UINT64_MAX); }

} // namespace

std::uint64_t free_host_memory() {
    auto bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    std::ifstream info("/proc/meminfo");
    for (std::string word; info >> word;) {
        if (std::uint64_t kibibytes = 0; word == "MemAvailable:" && info >> kibibytes) bytes = kibibytes << 10;
    }
    return std::min({bytes, ControlGroups().free_memory(), limit_from("REPLAY_HOST_MEMORY")});
}

std::uint64_t room_for_lanes(std::uint64_t free_bytes) {
    // The rest is for rings, transfers and the run file's writer.
    return std::min(free_bytes / 4 * 3, limit_from("REPLAY_LANE_MEMORY"));
}

std::uint32_t lanes_at_once(const Layout& layout, std::uint32_t lanes, std::uint64_t bytes_per_lane,
                            std::uint64_t free_bytes) {
    const std::uint64_t room = room_for_lanes(free_bytes) / bytes_per_lane;
    if (lanes <= std::max<std::uint64_t>(room, 1)) return lanes;

    const auto bookkeeping = static_cast<double>(lanes) * static_cast<double>(128 + 84 * page_count(layout));
    if (const auto present = static_cast<double>(free_host_memory()); bookkeeping > present)
        throw Error("even in cohorts, {} instances need {:.1f} GiB of memory, and this machine has {:.1f} GiB free",
                    lanes, bookkeeping / gibibyte, present / gibibyte);
    // Cohorts are as even as whole groups of lanes allow.
    constexpr std::uint64_t widest_group = 64;
    const std::uint64_t step = room < widest_group ? 1 : widest_group;
    const std::uint64_t cohorts = (lanes - 1) / std::max<std::uint64_t>(room / step * step, 1) + 1;
    return static_cast<std::uint32_t>(((lanes - 1) / (cohorts * step) + 1) * step);
}

} // namespace replay
