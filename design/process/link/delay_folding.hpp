// Finds the delays of assignments that nothing can observe, so that `q <= #1 d` can stay a flop.
//
// Leaving a delay out makes a variable change early, and with it all that combinational logic makes of it. Nothing sees
// that unless it looks in between. A variable and a thread each have a *grid*, of which all the times at which they act
// are multiples. So a thread is safe if the delays add up to less than the grid that it has in common with the
// variable, and if it runs before any nonblocking assignment of its time step. That is not enough behind a delayed
// `assign` whose input is a clock, or is assigned with `=` by the machine: that changes before the flops read it.
//
//     always #5 clk = ~clk;                      the grid of clk, and so of q, is 5
//     always @(posedge clk) q <= #1 d;           early by 1
//     always @(posedge clk) r <= q;              safe
//     initial #103 $display(q);                  the common grid is 1, so the flop goes to the machine
#pragma once

#include "design/process/link/flow.hpp"

namespace replay::process {

/// The threads that are logic, and whose delays must be honoured. `outside` is the grid of the top module's inputs.
std::vector<Thread> observed_delays(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow,
                                    std::uint64_t outside);

} // namespace replay::process
