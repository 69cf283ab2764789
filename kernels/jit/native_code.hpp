// x86-64 machine code for one lane on a CPU, made without a compiler.
//
// Code that follows activity is short runs of loads, logic and stores between branches. An optimising compiler gains
// little on that, and takes a thousand times as long as this single pass:
//
//   lifetimes  finds where each value is last used, which fold into their users, and where variables lie
//   registers  keeps values, and copies of variables, in registers
//   window     keeps a base register near the words in use, for short instructions
//   layers     puts what seldom runs out of the way, and joins it up
//   selection  picks the instructions
//
// The code holds no address, so the compile cache keeps it as it is.
#pragma once

#include "kernels/ir/program.hpp"

#include <string>

namespace replay::kernels {

/// What native code reads and calls. The functions that add to a ring or a table return whether that is full.
struct NativeCaller {
    const Word* rom;
    const Word* inputs;
    bool (*emit)(NativeCaller&, const Word* words, Word site, Word count_offset, Word key, Word payload_words);
    bool (*count)(NativeCaller&, const Word* words, Word table);
    bool (*record)(NativeCaller&, const Word* words, Word table, Word key_words);
    /// Between two steps. Returns whether the program is to end.
    bool (*attend)(NativeCaller&);
};

/// Returns how many of the cycles are left. A program of steps leaves the counting to NativeCaller::attend.
using NativeRun = Word (*)(Word* lane, Word cycles, NativeCaller& caller);

struct Assembled {
    Word scratch_end = 0;
    std::vector<Word> offsets; ///< Of each variable in the lane, or 0 for a temporary that the code never names.
};

/// Appends a NativeRun to `bytes`, for a program as follow_activity() gives it. Its scratch starts at the word
/// `scratch` of the lane.
Assembled assemble(const Program& program, Word scratch, std::string& bytes);

} // namespace replay::kernels
