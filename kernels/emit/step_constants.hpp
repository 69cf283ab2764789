#pragma once

#include "kernels/ir/program.hpp"
#include "kernels/machine/tables.hpp"

namespace replay::kernels {

/// What kernels/device/steps.inc must know of a program of steps. Its source gets them as macros.
struct StepConstants {
    std::uint64_t cycle_ticks;
    Word memory;
    Word next_free;
    Word tables;
    Word kept;
    Word kept_words;
    Word clocks;
    Word clock_count;
    bool skips_idle_cycles;
};

inline StepConstants step_constants(const Program& program) {
    const Program::Steps& steps = *program.steps;
    const auto& tables = *reinterpret_cast<const machine::Tables*>(&program.rom[steps.tables]);
    return {steps.cycle_ticks, tables.memory, tables.next_free,  steps.tables,           steps.kept,
            steps.kept_words,  steps.clocks,  steps.clock_count, steps.skips_idle_cycles};
}

} // namespace replay::kernels
