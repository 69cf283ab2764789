#pragma once

#include "kernels/ir/program.hpp"

#include <bitset>

namespace replay::kernels {

/// A bit for each of the cycles that a profile looked at.
using Samples = std::bitset<1024>;

double share_of(const Samples& samples);

/// What each instruction did in a trial run. It steers the shape of generated code, and never what that computes.
///
/// For a program of steps, a sample is all the steps up to one in which many flops have their edge.
struct Profile {
    std::vector<Samples> patterns{Samples(), ~Samples()}; ///< Most instructions have one of these two.
    // By instruction, as indices into those:
    std::vector<std::uint32_t> changes; ///< When its value was new, or its store or emit took place.
    std::vector<std::uint32_t> holds;   ///< When a flag was set.
    std::vector<bool> is_restless;      ///< Whether it changes several times in a sample, as a clock does.
    double steps = 1;                   ///< In a sample.
    bool is_glance = false;             ///< Whether it saw too little to say much of what was idle.
};

/// Runs some cycles from each of the lanes, with no logged input, and samples mostly the later ones. Words that a lane
/// lacks are 0. A program of steps leaves each lane where it has ended, for the quiet one.
Profile take_profile(const Program& program, std::span<std::vector<Word>> lanes, bool is_glance);

} // namespace replay::kernels
