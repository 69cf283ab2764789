#include "kernels/emit/target.hpp"

namespace replay::kernels {

// The thresholds come from trials with the benchmark's designs. The more lanes share a branch, the less often it skips.

Target cpu_target(std::uint32_t group) {
    Target target{.dialect = {"host.inc", "one_lane.inc", "scalar.inc"},
                  .group = group,
                  .least_guarded = 5,
                  .least_updates = 3,
                  .most_whole = 4'000,
                  .part_size = 600,
                  .unit_size = 8'000};
    if (group == 1) return target;
    target.dialect = {"host.inc", "simd.inc"};
    target.packs_flags = true;
    target.least_guarded = 60;
    target.least_updates = 0;
    target.steady_percent = 90;
    if (group != phased_group) return target;
    target.phased = true;
    target.least_guarded = 300;
    target.part_size = 2'500;
    return target;
}

Target cuda_target() {
    return {.dialect = {"cuda.inc", "one_lane.inc", "masks.inc"},
            .group = 32,
            .block = 64,
            .packs_flags = true,
            .least_guarded = 300,
            .most_whole = 12'000,
            .part_size = 1'500,
            .unit_size = 6'000,
            .steady_percent = 90,
            .multiplied_percent = 30};
}

} // namespace replay::kernels
