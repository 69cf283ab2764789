// Where it shows that logic changes all its flops together, in rounds.
//
// The output of a sequential primitive changes before the nonblocking assignments, and a flop's with them. A netlist of
// primitives runs as flops all the same, but for those whose change something can catch in between:
//
//     dff half(slow, !slow, clk);
//     always @(posedge clk) n <= n + 1;
//     always @(posedge slow) copy <= n;          it must get the old n, so `half` goes to the machine
#pragma once

#include "design/process/link/flow.hpp"

namespace replay::process {

/// The primitives whose outputs must change early. `early` has those that are known to.
std::vector<Thread> watched_primitives(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow,
                                       const std::set<Thread>& early);

/// The nodes that latches read which a nonblocking assignment may close. Until then, those follow what `=` assigns.
std::vector<std::uint32_t> read_by_closing_latches(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow);

/// Whether a flop's output can wake a flop, so that one round is not the last.
bool has_later_rounds(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow);

/// Whether a clock comes through a `<=` in a combinational block or a latch, and so a round late. The latch of a clock
/// gate does not count.
bool has_lagging_clock(const Hierarchy& hierarchy, const Flow& flow);

} // namespace replay::process
