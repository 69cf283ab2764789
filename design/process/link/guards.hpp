// Clocked blocks that need the machine only on some paths.
//
//     always @(posedge clk)
//       if (count == limit) begin $display("stuck"); #10 $finish; end
//       else count <= count + 1;
//
// Such a block stays a thread, and is lowered to logic as well, without those paths. At each edge exactly one of the
// two runs all of it. The thread waits behind a gate, which is the condition of those paths. When it wakes it sets a
// flag, which holds the flops still and keeps the gate open, and it clears that with a `<=` once it has come to its
// end.
//
// The gate is read at the edge, and the flops read their data after the threads that the edge wakes. So none of those
// may change what the block reads.
#pragma once

#include "design/process/link/flow.hpp"

namespace replay::process {

/// Guards the machine's threads for which that changes no result, and lowers the hierarchy again if there are any.
/// `is_private` is as in Roles.
void guard_threads(Hierarchy& hierarchy, HabitTable& habits, const Flow& flow,
                   const std::function<bool(std::uint32_t)>& is_private, Diagnostics& diagnostics);

} // namespace replay::process
