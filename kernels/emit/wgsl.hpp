// What WGSL needs beyond a dialect. It has no macros, so kernels/device/*.wgsl define functions of the same names.
//
// A launch must be short, or a desktop's watchdog resets the GPU. And Mesa's lavapipe ends every loop, silently, once a
// thread's loops have turned 65,535 times between them. So a batch takes several launches, each of a few cycles. A
// program whose inner loops could make even one cycle too long is *resumable*: it keeps all its values in the lane's
// memory and has a single loop, so that a launch can end at any of its turns.
#pragma once

#include "kernels/emit/kernel.hpp"

namespace replay::kernels::wgsl {

struct Plan {
    Target target; ///< Changed to suit the program.
    Slicing slicing;
};
Plan plan(const Program& program, Target target);
/// Adds the entry point to a kernel that has its programs.
void finish(Kernel& kernel, const Plan& plan, bool has_steady);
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

/// The loops of a resumable program. Each stretch between two marks is a step, which runs if `lane.step` names it.
class Steps {
public:
    explicit Steps(const Program& program) : program_(program) {}

    /// The text of the loop mark at this position. `flag` is its argument, if it has one.
    std::string pass(std::uint32_t position, std::string_view flag);
    static std::string around(std::string_view steps);

private:
    const Program& program_;
    std::vector<std::uint32_t> open_;
};

} // namespace replay::kernels::wgsl
