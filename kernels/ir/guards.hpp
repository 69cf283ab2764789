#pragma once

#include "kernels/ir/program.hpp"

namespace replay::kernels {

/// Moves work that is needed only while some flag has some value into a guard on that flag, wherever that skips about
/// `least_cost` instructions or more. This is what makes an idle unit, or a gated clock, cheap.
///
/// Where `least_updates` choices or more hang on one flag, they become updates within its guard, so that registers
/// which hold cost nothing. That is only right for a thread with one lane; 0 turns it off.
void add_guards(Program& program, std::uint32_t least_cost, std::uint32_t least_updates);

} // namespace replay::kernels
