#pragma once

#include "design/netlist/placed_design.hpp"
#include "kernels/emit/kernel.hpp"
#include "runtime/compiled_engine.hpp"
#include "runtime/cpu/cpu_code.hpp"
#include "runtime/model/model.hpp"

namespace replay {

/// The target for this many lanes: one a thread while each core has only a few, and then vectors. Without a compiler,
/// it is always native.
kernels::Target choose_cpu_target(const HostIsa& isa, std::uint32_t lanes, std::size_t image_words, std::uint64_t cost);

/// `code` is of `kernel`, and that of `design`.
std::unique_ptr<CompiledEngine> make_cpu_engine(const PlacedDesign& design, kernels::Kernel kernel,
                                                std::unique_ptr<CpuCode> code, const EngineOptions& options);

} // namespace replay
