#pragma once

#include "state/image/layout.hpp"

namespace replay {

/// The memory that this process could still take without swapping, or being killed for its control group's limit.
/// $REPLAY_HOST_MEMORY, in bytes, sets a lower limit.
std::uint64_t free_host_memory();

/// How much of a device's free memory its lanes may take.
std::uint64_t room_for_lanes(std::uint64_t free_bytes);

/// How many lanes an engine gets for a run of `lanes`: all of them if they fit in `free_bytes`, and otherwise a cohort.
/// $REPLAY_LANE_MEMORY, in bytes, sets a lower limit. Throws Error if not even cohorts will do.
std::uint32_t lanes_at_once(const Layout& layout, std::uint32_t lanes, std::uint64_t bytes_per_lane,
                            std::uint64_t free_bytes);

} // namespace replay
