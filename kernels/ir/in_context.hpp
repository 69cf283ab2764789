#pragma once

#include "kernels/ir/program.hpp"

namespace replay::kernels {

/// Simplifies each instruction with the conditions under which it is needed. Much goes this way: a nested `if` tests
/// the conditions around it again, and logic that runs only out of reset reads registers through their reset.
Program simplify_in_context(const Program& program);

} // namespace replay::kernels
