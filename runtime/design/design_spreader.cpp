#include "runtime/design/design_spreader.hpp"

#include "kernels/intra/spread.hpp"
#include "kernels/lower/lower.hpp"
#include "runtime/backends.hpp"
#include "runtime/gpu/spreading.hpp"
#include "support/error.hpp"
#include "support/numbers.hpp"

#include <cmath>

namespace replay {
namespace {

/// The estimates are rough, and a thread for each lane is the plainer way.
constexpr double margin = 2;

[[noreturn]] void refuse(std::string_view backend) {
    throw Error("--schedule intra needs cuda or hip, and {} has no way to spread an instance over threads", backend);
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

kernels::Kernel DesignSpreader::plan(const kernels::Target& target, const GpuLimits& limits,
                                     const EngineOptions& options) const {
    return kernels::spread(kernels::lower(design_, options.tracked, options.keep_tables), *design_.map.layout, target,
                           room_of(limits, options.lanes));
}

std::optional<kernels::Kernel> DesignSpreader::kernel_for(const GpuDriver* driver, const EngineOptions& options) const {
    const bool insists = options.schedule == Schedule::intra;
    const GpuLimits limits = driver != nullptr ? driver->limits() : GpuLimits{};
    if (insists && limits.processors == 0) refuse(options.backend);
    const double to_beat = insists ? INFINITY : gpu_cycle_seconds(cost_, options.lanes) * 1e9 / margin;
    if (options.schedule == Schedule::batch || limits.processors == 0 ||
        margin * least_nanoseconds(options.lanes) > to_beat)
        return std::nullopt;

    const std::scoped_lock lock(mutex_);
    const bool is_plain = options.tracked.empty() && (!options.keep_tables || design_.netlist.tables.empty());
    const bool was_offered = is_plain && offered_ && offered_->backend == options.backend && offered_->lanes == options.lanes;
    kernels::Kernel kernel = was_offered ? offered_->kernel : plan(driver->target(), limits, options);
    return kernel.spread->nanoseconds < to_beat ? std::optional(std::move(kernel)) : std::nullopt;
}

kernels::Kernel DesignSpreader::kernel_for(const std::string& target, bool keep_tables) const {
    const GpuLimits limits = typical_limits(target);
    return plan(gpu_compiler(target)->target(), limits, {.keep_tables = keep_tables});
}

std::optional<DesignSpreader::Offer> DesignSpreader::offer(const Workload& work, double least) const {
    const auto seconds = [&](double nanoseconds) {
        return spread_start_seconds(cost_) + static_cast<double>(work.cycles) * nanoseconds * 1e-9;
    };
    if (work.schedule == Schedule::batch || seconds(margin * least_nanoseconds(work.lanes)) >= least) return std::nullopt;
    const std::optional<AutomaticGpu> gpu = automatic_gpu(work.other_than);
    if (!gpu) return std::nullopt;
    const std::shared_ptr<GpuDriver> driver = open_gpu(gpu->backend);
    if (driver->limits().processors == 0) return std::nullopt;

    const std::scoped_lock lock(mutex_);
    offered_ = {gpu->backend, work.lanes, plan(driver->target(), driver->limits(), {.lanes = work.lanes})};
    return Offer{.backend = gpu->backend, .seconds = seconds(offered_->kernel.spread->nanoseconds)};
}

} // namespace replay
