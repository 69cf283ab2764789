#pragma once

#include "design/process/link/state.hpp"
#include "design/process/link/time_zero.hpp"

namespace replay::process {

/// Adds the emits and cover points of all processes, those of time zero first, and the reports of contention.
/// If the machine `has_finals`, the result is a bit that rises when logic asks to finish.
Term add_effects(const Hierarchy& hierarchy, const Drivers& drivers, std::span<const EarlyEffect> early,
                 NetId cycle_clock, bool has_finals, State& state, Terms& terms, Diagnostics& diagnostics);

} // namespace replay::process
