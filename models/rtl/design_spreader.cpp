#include "models/rtl/design_spreader.hpp"

#include "kernels/intra/spread.hpp"
#include "kernels/lower/lower.hpp"
#include "runtime/backends.hpp"
#include "runtime/gpu/spreading.hpp"
#include "support/error.hpp"
#include "support/text/numbers.hpp"

#include <cmath>

namespace replay {
namespace {

/// The estimates are rough, and a thread for each lane is the plainer way.
constexpr double margin = 2;

[[noreturn]] void refuse(std::string_view backend) {
    throw Error("--schedule intra needs cuda or hip, not {}", backend);
}

GpuLimits typical_limits(std::string_view target) {
    constexpr std::string_view nvidia = "cuda:sm_";
    if (target.starts_with("hip:")) return {.processors = 64, .shared_bytes = 64 << 10, .cooperative = true};
    if (!target.starts_with(nvidia)) refuse(target);
    if (parse_count(target.substr(nvidia.size())) < 90)
        return {.processors = 64, .shared_bytes = 64 << 10, .cooperative = true};
    return {.processors = 132, .shared_bytes = 227 << 10, .cluster_blocks = 8, .cooperative = true};
}

} // namespace

/// No plan does better, on any card.
double DesignSpreader::least_nanoseconds(std::uint32_t lanes) const {
    return 150 + static_cast<double>(cost_) * lanes * 2e-4 + lanes;
}

/// What a plan must stay under, to be taken in place of a thread for each lane.
double DesignSpreader::most_nanoseconds(Schedule schedule, std::uint32_t lanes) const {
    if (schedule != Schedule::fastest) return schedule == Schedule::intra ? INFINITY : 0;
    return gpu_cycle_seconds(cost_, lanes) * 1e9 / margin;
}

kernels::Kernel DesignSpreader::plan(const kernels::Target& target, const GpuLimits& limits,
                                     const EngineOptions& options, double most) const {
    if (design_.netlist.runs_processes() && std::isinf(most)) throw Error("{}", no_processes);
    if (design_.netlist.runs_processes()) return {};
    return kernels::spread(kernels::lower(design_, options.tracked, options.keep_tables), *design_.map.layout, target,
                           room_of(limits, options.lanes), {.most_nanoseconds = most});
}

std::optional<kernels::Kernel> DesignSpreader::kernel_for(const GpuDriver* driver, const EngineOptions& options) const {
    const GpuLimits limits = driver != nullptr ? driver->limits() : GpuLimits{};
    if (options.schedule == Schedule::intra && limits.processors == 0) refuse(options.backend);
    const double most = most_nanoseconds(options.schedule, options.lanes);
    if (limits.processors == 0 || margin * least_nanoseconds(options.lanes) > most) return std::nullopt;

    const std::scoped_lock lock(mutex_);
    if (offered_ && offered_->backend == options.backend && offered_->lanes == options.lanes &&
        options.tracked.empty() && (options.keep_tables || design_.netlist.tables.empty()))
        return offered_->kernel;
    kernels::Kernel kernel = plan(driver->target(), limits, options, most);
    return kernel.spread ? std::optional(std::move(kernel)) : std::nullopt;
}

kernels::Kernel DesignSpreader::kernel_for(const std::string& target, bool keep_tables) const {
    const GpuLimits limits = typical_limits(target);
    return plan(gpu_compiler(target)->target(), limits, {.keep_tables = keep_tables}, INFINITY);
}

std::optional<std::string> DesignSpreader::backend_within(const Workload& work, double seconds) const {
    const double cycles = std::max(static_cast<double>(work.cycles), 1.0);
    const double most =
        std::min(most_nanoseconds(work.schedule, work.lanes), (seconds - spread_start_seconds(cost_)) * 1e9 / cycles);
    if (margin * least_nanoseconds(work.lanes) > most) return std::nullopt;
    const std::optional<AutomaticGpu> gpu = automatic_gpu(work.other_than);
    const std::shared_ptr<GpuDriver> driver = gpu ? open_gpu(gpu->backend) : nullptr;
    if (!driver || driver->limits().processors == 0) return std::nullopt;

    // With its tables, as a recording needs it.
    kernels::Kernel kernel = plan(driver->target(), driver->limits(), {.lanes = work.lanes, .keep_tables = true}, most);
    if (!kernel.spread) return std::nullopt;
    const std::scoped_lock lock(mutex_);
    offered_ = {gpu->backend, work.lanes, std::move(kernel)};
    return gpu->backend;
}

} // namespace replay
