// Finds what changes after a delay of zero, which is `#0` or any delay that is computed.
//
//     always @(posedge clk) q <= d;
//     initial @(posedge clk) #(n) d = 1;
//
// Logic reads d as it commits the nonblocking assignments, which is too late if n is 0. held_values.hpp makes up for
// that, and the few flops for which it cannot go to the machine.
#pragma once

#include "design/process/link/flow.hpp"

namespace replay::process {

/// The blocks that end in a delay which may be zero, other than at time zero. `runs_once` is for an initial block's own
/// function.
std::set<BlockId> zero_delays(const Module& module, std::uint32_t function, bool runs_once);

struct LateChanges {
    std::set<std::uint32_t> variables; ///< Those that the machine may assign between such a delay and the next round.
    std::vector<Thread> flops;         ///< The blocks that must be threads.
};

/// `early` has the primitives whose outputs change before the nonblocking assignments.
LateChanges find_late_changes(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow,
                              const std::set<Thread>& early);

/// The nodes that a thread of the machine may read right after such a delay.
std::vector<std::uint32_t> read_after_zero_delays(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow,
                                                  const Thread& thread);

} // namespace replay::process
