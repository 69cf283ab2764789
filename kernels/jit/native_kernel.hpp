#pragma once

#include "kernels/jit/native_team.hpp"

#include <functional>

namespace replay::kernels {

/// Says what the code of a program is to be tuned to. It is asked for a program of steps before its quiet one.
using Profiler = std::function<Profile(const Program&)>;

/// The kernel for one lane on a CPU, in blocks of up to `most_nodes`.
Kernel generate_native(Program program, const Profiler& profiler, const TeamOrder& team = {},
                       std::uint32_t most_nodes = 1000);

} // namespace replay::kernels
