// What WGSL needs beyond a dialect. It has no macros, so kernels/device/*.wgsl define functions of the same names.
//
// A launch must be short, or a desktop's watchdog resets the GPU. And some versions of Mesa's lavapipe end every loop,
// silently, once a thread's loops have turned 65,535 times between them. So a batch takes several launches, each of a
// few *turns*. For most programs a turn is a cycle. Two kinds keep all their values in the lane's memory instead, and
// are a row of *steps*. A turn is then one pass along that row, and a launch may end within a cycle.
// - A *resumable* program has inner loops that could make even one cycle too long. Each of their turns takes a pass.
// - A *staged* program is too large for one shader, since drivers inline everything and then take minutes. Each stage
// is
//   a unit of its own. A launch runs the first unit, then the stages once for each turn, and then the last unit.
#pragma once

#include "kernels/emit/kernel.hpp"

namespace replay::kernels::wgsl {

struct Plan {
    Target target; ///< Changed to suit the program.
    Slicing slicing;
};
Plan plan(const Program& program, Target target);
/// Adds the entry point to a kernel that has its programs.
void finish(Kernel& kernel, const Plan& plan, bool has_post_reset);
/// Changes Kernel::group, to a power of two below it.
void regroup(Kernel& kernel, std::uint32_t group);

std::string constant(std::string_view name, std::size_t value);
/// The start of the text of a kernel: its argument, its buffers and `main`, which calls the function of this name.
std::string head(std::string_view kernel, std::uint32_t group, std::uint32_t threads);
std::string fixed_kernel(std::string_view name, std::uint32_t group);

std::string run_function(std::string_view name, std::string_view body);
/// Empty where C++'s will do.
std::string_view pattern_of(const Instruction& instruction);
std::string emit_statement(const Program& program, std::uint32_t site, std::span<const std::string> args);

/// The code outside the parts of a split program. Each stretch between two loop marks is a step, which runs if
/// `lane.step` names it.
class Steps {
public:
    Steps(const Program& program, const Target& target) : program_(program), target_(target) {}

    /// The text of the loop mark at this position. `flag` is its argument, if it has one.
    std::string pass(std::uint32_t position, std::string_view flag);
    /// Adds a call of the part at this position to `text`. If that begins a stage, it first takes the last one out.
    void call(std::string_view part, std::uint32_t position, std::string& text);
    /// Each stage, with its share of `parts`. `first` goes before all steps, and `text` is what is left of them.
    std::vector<std::string> units(std::string_view first, std::string text, std::span<const std::string> parts);

private:
    static constexpr std::uint32_t first_step = 1;

    struct Stage {
        std::uint32_t position = 0;
        std::size_t parts = 0;
        std::string steps;
    };

    const Program& program_;
    const Target& target_;
    std::uint32_t step_ = first_step;
    std::vector<std::uint32_t> open_;
    std::vector<Stage> stages_;
};

} // namespace replay::kernels::wgsl
