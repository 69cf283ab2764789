// How long each backend takes, for `auto`. The figures are those of the benchmark's designs on a Xeon and an H100, and
// need only be right to within a small factor.
#pragma once

#include "kernels/emit/target.hpp"
#include "runtime/model/model.hpp"

namespace replay {

/// In seconds.
struct Estimate {
    double run = 0;
    double compile = 0; ///< On top of that, unless the cache has the code.
};

/// `cost` is Model::cycle_cost().
Estimate estimate_interp(std::uint64_t cost, const Workload& work);
/// Each of `cores` threads runs `group` lanes at a time.
Estimate estimate_cpu(std::uint64_t cost, const Workload& work, const kernels::Target& target, unsigned cores);
Estimate estimate_gpu(std::uint64_t cost, const Workload& work, unsigned cores);
/// What a GPU takes on top of that, if a testbench runs in nearly every cycle.
double gpu_machine_seconds(std::uint64_t cost, const Workload& work);
/// With a thread for each lane.
double gpu_cycle_seconds(std::uint64_t cost, std::uint32_t lanes);
/// To plan Schedule::intra and start it. The plan has its own estimate for a cycle.
double spread_start_seconds(std::uint64_t cost);

} // namespace replay
