// The write ports of latch-based RAMs, in a design that has the machine's time steps.
//
//     always @(we or address or data) if (we) ram[address] <= data;
//
// The array is a memory, and not a latch for each entry, if all its writers together make one such port. That writes in
// each round in which it is enabled and differs from a hidden copy, `$written(ram)`, which follows it a round later.
// The copy also has a bit that turns with each write, whose edges are the port's trigger.
#pragma once

#include "design/process/link/events.hpp"
#include "design/process/link/flow.hpp"

namespace replay::process {

/// The memories that blocks with no clock write, and that must be registers after all.
std::vector<std::uint32_t> unfit_for_level_ports(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow);

struct LevelPort {
    std::uint32_t variable = 0;
    WritePort port; ///< It acts at both edges of its trigger.
    Term is_on;
    std::uint32_t copy =
        0; ///< The register. From its lowest bit up it has the data, the place, and the bit that turns.
};

/// `started` gives a flag that rises at time zero. Until then a design only settles, and no edge counts.
std::vector<LevelPort> make_level_ports(const Hierarchy& hierarchy, Stamper& stamper, Events& events, Terms& terms,
                                        const std::function<Term()>& started);

} // namespace replay::process
