#pragma once

#include "design/process/link/state.hpp"
#include "design/process/link/time_zero.hpp"

namespace replay::process {

/// Adds the emits and cover points of all processes, those of time zero first, and the reports of contention.
void add_effects(const Hierarchy& hierarchy, const Drivers& drivers, std::span<const EarlyEffect> early,
                 NetId cycle_clock, State& state, Terms& terms, Diagnostics& diagnostics);

} // namespace replay::process
