#pragma once

#include "design/netlist/placed_design.hpp"
#include "kernels/emit/kernel.hpp"
#include "models/rtl/estimates.hpp"
#include "runtime/gpu/driver.hpp"

#include <mutex>

namespace replay {

/// Decides whether a design's lanes are spread over a GPU (Schedule::intra), and makes the kernel that does it.
class DesignSpreader {
public:
    static constexpr std::string_view no_processes =
        "--schedule intra cannot spread a design whose testbench has processes";

    /// `cost` is Model::cycle_cost().
    DesignSpreader(const PlacedDesign& design, std::uint64_t cost) : design_(design), cost_(cost) {}

    /// Nothing if each lane is to have one thread. `driver` is null for a backend that has no GPU. Throws Error if the
    /// options insist, and the backend cannot.
    std::optional<kernels::Kernel> kernel_for(const GpuDriver* driver, const EngineOptions& options) const;

    /// For a typical card of a target such as "cuda:sm_90". Throws Error if that target cannot spread a lane.
    kernels::Kernel kernel_for(const std::string& target, bool keep_tables) const;

    /// A backend on which spread lanes would do the work in less than `seconds`. It plans only if there is hope of
    /// that, since planning a large design takes seconds itself.
    std::optional<std::string> backend_within(const Workload& work, double seconds) const;

private:
    double least_nanoseconds(std::uint32_t lanes) const;
    double most_nanoseconds(Schedule schedule, std::uint32_t lanes) const;
    kernels::Kernel plan(const kernels::Target& target, const GpuLimits& limits, const EngineOptions& options,
                         double most) const;

    const PlacedDesign& design_;
    std::uint64_t cost_;
    struct Offered {
        std::string backend;
        std::uint32_t lanes;
        kernels::Kernel kernel;
    };
    mutable std::mutex mutex_;
    mutable std::optional<Offered> offered_;
};

} // namespace replay
