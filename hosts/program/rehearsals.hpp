// Where a skipped program's GPU work is done all the same. stand_in/padding.cpp says why.
#pragma once

#include "models/program/recording.hpp"

namespace replay::program {

struct Rehearsal {
    std::size_t mark = 0;    ///< It starts from this one's memory.
    std::uint64_t until = 0; ///< The launches at its end.
};

/// For a program that skips up to the mark `last`. They are in order, and do not overlap.
std::vector<Rehearsal> plan_rehearsals(const Recording& recording, std::size_t last);

} // namespace replay::program
