// When a block with a list of levels first runs.
//
//     always @(a) y = !a;
//
// In four states that is when `a` first changes, which for most signals is from x. Here x is 0, so there are three
// cases.
//
//   `a` gets a value at time zero, or is a flop's      the block runs at time zero, in place of that change
//   only the machine gives `a` its first value         a flag notes that, and wakes the block
//   `a` has an initial value                           that is no change, so the block waits
//
// Logic knows only the first. That does no harm while the block's results would have been x.
#pragma once

#include "design/process/link/flow.hpp"

namespace replay::process {

/// Those that are logic, and whose run at time zero could be seen. It needs no Flow, and may find too many.
std::vector<Thread> blocks_with_known_results(const Hierarchy& hierarchy, HabitTable& habits);

enum class FirstRun : std::uint8_t { at_time_zero, later, none };
FirstRun first_run(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow, const Thread& thread);

/// What stands for the changes from x, in a block that the machine runs.
struct Wakening {
    bool at_time_zero = false;
    std::vector<std::uint32_t> variables;           ///< It wakes when one of these is first assigned,
    std::vector<std::vector<std::uint32_t>> groups; ///< and when all of a group, which feeds a net, have been.
};
Wakening wakening_of(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow, const Thread& thread);

} // namespace replay::process
