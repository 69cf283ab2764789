// The modules through which RTL reaches the simulator: replay_emit, replay_receive and replay_identity.
#pragma once

#include "design/process/link/state.hpp"

namespace replay::process {

/// What they drive, in the order in which add_builtins() gives the values.
std::vector<Span> builtin_outputs(const Hierarchy& hierarchy);

/// Appends their values to State::from_outside. What they consume is left as pending work.
void add_builtins(const Hierarchy& hierarchy, State& state, Terms& terms, Diagnostics& diagnostics);

} // namespace replay::process
