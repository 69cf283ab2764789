#pragma once

#include "design/netlist/placed_design.hpp"
#include "runtime/cpu/cpu_code.hpp"

namespace replay {

/// Makes kernels of a design for a target that follows activity, each tuned to a trial run.
struct TunedKernels {
    std::shared_ptr<const PlacedDesign> design;
    kernels::Target target;
    std::vector<std::uint32_t> tracked; ///< As in EngineOptions, like the next.
    bool keep_tables = false;

    /// For the start of the first instance. Tuning a large design takes seconds, so the compile cache keeps the source.
    kernels::Kernel first() const;
    bool has_first() const;

    kernels::Kernel tuned_to(std::span<const Word> image) const;
    /// For an engine that starts with this kernel.
    Retuning retuning(const kernels::Kernel& kernel) const;
};

} // namespace replay
