// Finds the flops that must read their data before a `#0` is over.
//
//     always @(posedge clk) q <= d;
//     initial @(posedge clk) #0 d = 1;
//
// Logic reads d as it commits the nonblocking assignments, which is too late here. So that flop goes to the machine.
// The same holds for what a clocked block prints, if anything is printed after a `#0`.
#pragma once

#include "design/process/link/flow.hpp"

namespace replay::process {

/// The outputs of the `early` primitives change after the flops have woken too.
std::vector<Thread> flops_before_zero_delays(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow,
                                             const std::set<Thread>& early);

} // namespace replay::process
