// What a skipping program is told at each checkpoint, to decide whether it does the GPU's work all the same.
// stand_in/rehearsal.cpp says why.
#pragma once

#include "hosts/program/channel.hpp"
#include "models/program/recording.hpp"

namespace replay::program {

struct Rehearsal {
    std::size_t mark = 0;
    RehearsalHead head;
    std::string tail;
};

/// For a program that skips up to the mark `last`: one for the start, and one for each checkpoint that a call follows.
/// The last is for `last`, whether that has memory or not.
std::vector<Rehearsal> plan_rehearsals(const Recording& recording, std::size_t last);

} // namespace replay::program
