// How the summary of a run, `info` and `fork` word the instances' endings and a run's origin.
#pragma once

#include "replay/run/endings.hpp"

namespace replay {

/// "running", "finished" or "failed".
std::string_view name_of(Status status);

/// "12: 7 running, 3 finished, 2 failed".
std::string count_by_status(std::uint64_t instances, std::span<const EndGroup> groups);

std::string describe(const EndGroup& group);

/// "$finish in top.unit at top.sv:12".
std::string describe(const EndReport& report);

/// The flag with which a run goes just as far as the group's first ending.
std::string stop_flag(const EndGroup& group);

/// "boot.ckpt at cycle 500", and what the fork did.
std::string describe(const Fork& fork);

/// Where a look at the cycles before the group's first ending starts, in a run that starts at `first`.
Cycle lead_in(const EndGroup& group, Cycle first);

/// A command line that takes the group's first instance out of a recording, into a new file, and runs it to its end.
std::string reproduce_from(const std::string& file, Cycle first, const EndGroup& group);

} // namespace replay
