#pragma once

#include "design/process/link/flow.hpp"

namespace replay::process {

/// A process that does nothing but turn one bit at a constant rate, as `always #5 clk = ~clk;` does.
struct ClockGenerator {
    Thread thread;
    std::uint32_t variable = 0;
    // In femtoseconds, and otherwise as in a Clock.
    std::uint64_t half_period = 0;
    std::uint64_t phase = 0;
    bool starts_high = false;
    bool rises_at_zero = false; ///< Whether it is a statement that makes it start high.
    bool is_deferred = false;
};

std::vector<ClockGenerator> find_clock_generators(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow);

} // namespace replay::process
