#pragma once

#include "kernels/ir/assembler.hpp"

namespace replay::kernels {

/// Writes an instruction again, with new arguments.
Ref rewrite(Assembler& as, const Instruction& instruction, Args args);

/// Simplifies each instruction with the conditions under which it is needed. Much goes this way: a nested `if` tests
/// the conditions around it again, and logic that runs only out of reset reads registers through their reset.
Program simplify_in_context(const Program& program);

} // namespace replay::kernels
