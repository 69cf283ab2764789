#pragma once

#include "design/placed_design.hpp"
#include "kernels/emit/kernel.hpp"
#include "runtime/cpu/host_compiler.hpp"
#include "runtime/model.hpp"

namespace replay {

/// The target for this many lanes: one a thread while there are cores for them, and then vectors.
kernels::Target choose_cpu_target(const HostIsa& isa, std::uint32_t lanes, std::size_t image_words, std::uint64_t cost);

/// `kernel` is of `design`, for a CPU target that `compiler` suits.
std::unique_ptr<Engine> make_cpu_engine(const PlacedDesign& design, kernels::Kernel kernel,
                                        const HostCompiler& compiler, const EngineOptions& options);

} // namespace replay
