#pragma once

#include "kernels/jit/native_team.hpp"

namespace replay::kernels {

/// The kernel for one lane on a CPU, in blocks of up to `most_nodes`.
Kernel generate_native(Program program, const Profiler& profiler, const TeamOrder& team = {},
                       std::uint32_t most_nodes = 1000);

} // namespace replay::kernels
