// Keeps flops from seeing what changes after a delay of zero, if their edge came before it.
//
// A thread that goes on from such a delay raises the flag `$inactive`, which falls with the next nonblocking
// assignments. Flops read what may change meanwhile through latches, `$held(name)`, which that flag closes.
//
//     initial begin #5; #(n) d = 1; end           always @* if (!$inactive) $held(d) = d;
//     always @(posedge clk) q <= d;               always @(posedge clk) q <= $held(d);
//
// A clock that may itself change then has latches of its own, which also open from its edge until the next thread goes
// on from such a delay. Each thread marks that with a pulse of `$resuming`.
#pragma once

#include "design/process/link/level_ports.hpp"
#include "design/process/link/second_runs.hpp"

namespace replay::process {

struct LateState {
    Term inactive;
    Term resuming;
    // What the machine may change under the first flag.
    std::set<std::uint32_t> registers;
    std::set<std::uint32_t> memories;
};

/// What combinational blocks assign with `<=`. Those run again after each change, so the last run that assigns counts.
struct Lagging {
    std::set<std::uint32_t> registers;
    std::map<std::uint32_t, LevelPort> memories;
};

/// All stamping must be over.
void hold_values(const LateState& late, const Lagging& lagging, WakerLists& wakers, Events& events, Terms& terms);

} // namespace replay::process
