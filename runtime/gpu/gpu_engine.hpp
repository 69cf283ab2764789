#pragma once

#include "design/netlist/placed_design.hpp"
#include "kernels/emit/kernel.hpp"
#include "runtime/compiled_engine.hpp"
#include "runtime/gpu/driver.hpp"
#include "runtime/model/model.hpp"

namespace replay {

/// `kernel` is of `design`, for the driver's target.
std::unique_ptr<CompiledEngine> make_gpu_engine(const PlacedDesign& design, kernels::Kernel kernel,
                                                std::shared_ptr<GpuDriver> driver, const EngineOptions& options);

} // namespace replay
