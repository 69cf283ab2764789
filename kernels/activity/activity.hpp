#pragma once

#include "kernels/activity/profile.hpp"

namespace replay::kernels {

/// Rewrites a program for a CPU thread that runs one lane, so that a cycle runs only the logic whose inputs have
/// changed and whose results are needed. The profile shows how to group that logic.
///
/// The result has guards, and parts of about `part_size`, as add_guards and split would give it. Its sets take effect
/// only within their guards, and it takes a flag to be a word that is 0 or 1. What it remembers of one cycle for the
/// next is in temporaries, so nothing of that outlasts a batch.
Program follow_activity(Program program, Profile profile, std::uint32_t part_size);

} // namespace replay::kernels
