#pragma once

#include "kernels/activity/profile.hpp"
#include "kernels/partition/turn.hpp"

namespace replay::kernels {

/// The partition of each of the turn's tasks. Those that set one line get the same. `work` is as in FollowedProgram.
std::vector<std::uint32_t> balance(const Program& program, const Profile& profile, std::vector<float> work,
                                   const Turn& turn, std::uint32_t partitions);

} // namespace replay::kernels
