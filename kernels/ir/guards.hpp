#pragma once

#include "kernels/ir/program.hpp"

namespace replay::kernels {

/// Moves work that is needed only while some flag has some value into a guard on that flag, wherever that skips about
/// `least_cost` instructions or more. This is what makes an idle unit, or a gated clock, cheap.
void add_guards(Program& program, std::uint32_t least_cost);

} // namespace replay::kernels
