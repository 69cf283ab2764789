#include "models/rtl/estimates.hpp"

#include "kernels/emit/target.hpp"

#include <algorithm>
#include <cmath>

namespace replay {
namespace {

constexpr double gpu_start = 1;
// Times are for each unit of cost.
constexpr double generate = 25e-6;

double steps(std::uint64_t cost, const Workload& work) {
    return static_cast<double>(cost) * static_cast<double>(work.cycles);
}

/// The units of a large program compile side by side.
double compile_time(std::uint64_t cost, const kernels::Target& target, unsigned cores, double each) {
    const std::uint64_t units = cost > target.most_whole ? cost / target.unit_size + 1 : 1;
    return static_cast<double>(cost) * each / static_cast<double>(std::min<std::uint64_t>(units, cores));
}

} // namespace

Estimate estimate_interp(std::uint64_t cost, const Workload& work) {
    return {.run = steps(cost, work) * work.lanes * 20e-9};
}

Estimate estimate_cpu(std::uint64_t cost, const Workload& work, const kernels::Target& target, unsigned cores) {
    const std::uint32_t group = target.group;
    const double turns = std::ceil(static_cast<double>(work.lanes) / group / cores);
    if (target == kernels::native_target())
        return {.run = 0.002 + steps(cost, work) * turns * 0.1e-9,
                .compile = 0.02 + static_cast<double>(cost) * generate};
    const bool large = cost > target.most_whole;
    double turn = 0.08e-9;
    if (group > 1) turn = large ? 0.45e-9 : 0.17e-9 * (target.phased ? 3 : 1);
    return {.run = static_cast<double>(cost) * generate + steps(cost, work) * turns * turn,
            .compile = 0.2 + compile_time(cost, target, cores, group > 1 && !large ? 1.2e-3 : 0.4e-3)};
}

double gpu_cycle_seconds(std::uint64_t cost, std::uint32_t lanes) {
    // A large program waits for its own instructions and for memory. Up to some number, lanes cost nothing more.
    const bool large = cost > kernels::cuda_target().most_whole;
    const double turn = large ? 6e-9 : 0.5e-9;
    const double free_lanes = large ? 28'000 : 19'000;
    return static_cast<double>(cost) * std::max(1.0, lanes / free_lanes) * turn;
}

Estimate estimate_gpu(std::uint64_t cost, const Workload& work, unsigned cores) {
    return {.run = gpu_start + static_cast<double>(cost) * generate +
                   static_cast<double>(work.cycles) * gpu_cycle_seconds(cost, work.lanes),
            .compile = compile_time(cost, kernels::cuda_target(), cores, 1.3e-3)};
}

double gpu_machine_seconds(std::uint64_t cost, const Workload& work) {
    // A thread interprets bytecode 50 to 80 times slower than a core, even when its warp keeps together.
    constexpr double turn = 64 * 0.08e-9;
    return steps(cost, work) * std::max(1.0, work.lanes / 19'000.0) * turn;
}

double spread_start_seconds(std::uint64_t cost) { return 2 * gpu_start + 2 * static_cast<double>(cost) * generate; }

} // namespace replay
