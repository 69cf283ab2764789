// Event-driven code for one lane on a CPU.
//
// In a cycle of a large design, few instructions have both a new input and a result that is needed. Testing each one
// would cost more than running it, so instructions are grouped into *blocks* that run or are skipped as a whole:
//
//   profile    interprets some cycles, and notes which values changed in each
//   graph      makes each register's update a conditional write in place, and finds when each value is needed
//   blocks     merges nodes for as long as the sampled cycles get cheaper, by the estimates of costs.hpp
//   placement  gives each block that can sleep a bit, and puts cold blocks behind a common test
//   activity   writes that out as a program again
//
// Whatever writes a value compares it with the old one, and on a change sets the bits of the blocks that read it. Take
// `if (load) divisor <= bus; ready = divisor != 0 && count == divisor`, where `load` is rare and `count` is busy:
//
//   if (load && divisor != bus) { divisor = bus; awake |= test; }
//   if (awake & test) { awake &= ~test; nonzero = divisor != 0; }    // sleeps for thousands of cycles
//   ready = nonzero && count == divisor;                             // kept awake, as its test would seldom fail
//
// The profile decides only the grouping, so a misleading one gives slow code and never wrong code. Whatever else
// changes a lane clears its *owner*, the first word of its scratch, and the next batch then starts with all blocks
// awake.
#pragma once

#include "kernels/activity/placement.hpp"

namespace replay::kernels {

struct FollowedProgram {
    Program program;
    /// For each value of the old program: the machine instructions that it is expected to take in a sample.
    std::vector<float> work;
};

/// Rewrites a program for a CPU thread that runs one lane, so that a cycle runs only the logic whose inputs have
/// changed and whose results are needed. The profile shows how to group that logic.
///
/// The result has guards, round blocks of up to `most_nodes`. Its effects take place only within their guards, and it
/// takes a flag to be a word that is 0 or 1. What it remembers of one cycle for the next is in temporaries, which it
/// trusts if the lane's owner is `owner`. With 0 it never does, and leaves that word alone.
FollowedProgram follow_activity(Program program, Profile profile, std::uint32_t most_nodes, Word owner);

/// Variables and memories that a program shares with others, each as a `get` or a `load` that names it.
struct Connections {
    std::vector<Instruction> inputs;  ///< Others change them between its batches.
    std::vector<Instruction> outputs; ///< Others must hear of their changes.
};

struct ConnectedProgram {
    Program program;
    Word first_word = 0;              ///< The variables from here say which blocks are awake...
    Word first_note = 0;              ///< ...and those from here which outputs may have changed.
    std::vector<Sleepers> woken;      ///< By input.
    std::vector<std::uint32_t> noted; ///< The output of each bit of the notes.
};

/// The same for a program that has no owner, and leaves it to its caller to wake blocks as a batch starts.
ConnectedProgram follow_activity(Program program, Profile profile, std::uint32_t most_nodes,
                                 const Connections& connections);

} // namespace replay::kernels
