#pragma once

#include "kernels/ir/program.hpp"

#include <bitset>

namespace replay::kernels {

/// A bit for each of the cycles that a profile looked at.
using Samples = std::bitset<1024>;

inline double share_of(const Samples& samples) {
    return static_cast<double>(samples.count()) / static_cast<double>(samples.size());
}

/// What each instruction did in a trial run. It steers the shape of generated code, and never what that computes.
struct Profile {
    std::vector<Samples> changes; ///< When its value was new, or its store or emit took place.
    std::vector<Samples> holds;   ///< When a flag was set.
};

/// Runs some thousands of cycles from `image`, with no logged input, and samples mostly the later ones. Words that the
/// image lacks are 0. A program of steps leaves the image where it has ended, for the quiet one.
Profile take_profile(const Program& program, std::vector<Word>& image);

} // namespace replay::kernels
