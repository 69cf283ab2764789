#pragma once

#include "kernels/activity/profile.hpp"
#include "kernels/emit/kernel.hpp"

namespace replay::kernels {

struct TeamOrder {
    std::uint32_t partitions = 0;
    unsigned workers = 1; ///< That may plan them.
};

/// Appends the code of each of the program's partitions, and that of its tail, to `bytes`. Their scratch starts at the
/// word `scratch` of the lane, and `scratch` becomes its end.
TeamWiring assemble_team(const Program& program, const Profile& profile, std::vector<float> work,
                         const TeamOrder& order, std::uint32_t most_nodes, Word& scratch, std::string& bytes);

} // namespace replay::kernels
