#pragma once

#include "design/netlist/placed_design.hpp"
#include "runtime/cpu/cpu_code.hpp"

namespace replay {

/// Makes the kernels of a design that follow activity, each tuned to a trial run.
struct TunedKernels {
    std::shared_ptr<const PlacedDesign> design;
    std::vector<std::uint32_t> tracked; ///< As in EngineOptions, like the next.
    bool keep_tables = false;

    /// The best that the compile cache has. Failing that, one that is tuned to the moments, as in EngineOptions.
    /// Without those it comes from a glance at the start of the first instance.
    kernels::Kernel first(const std::function<Images()>& moments = {}) const;
    bool has_first() const;

    /// The same two for a GPU. The trial is a long one, as the code is never tuned again.
    kernels::Kernel source_for(const kernels::Target& target, const std::function<Images()>& moments = {}) const;
    bool has_source_for(const kernels::Target& target) const;

    /// `lanes` are as kernels::lane_to_profile() gives them.
    kernels::Kernel tuned_to(std::vector<std::vector<Word>> lanes, bool is_glance = false,
                             const kernels::TeamOrder& team = {}) const;
    Retuning retuning() const;
};

} // namespace replay
