#include "kernels/emit/target.hpp"

namespace replay::kernels {

// The thresholds come from trials with the benchmark's designs. The more lanes share a branch, the less often it skips.

Target cpu_target(std::uint32_t group) {
    if (group == 1) {
        return {.dialect = {"host.inc", "one_lane.inc", "scalar.inc"},
                .most_whole = 4'000,
                .part_size = 2'000,
                .unit_size = 16'000,
                .small = {.least_guarded = 5},
                .large = {.least_guarded = 5}};
    }
    const bool phased = group == phased_group;
    return {.dialect = {"host.inc", "simd.inc"},
            .group = group,
            .phased = phased,
            .packing = Packing::flags,
            .most_whole = 4'000,
            .part_size = phased ? 4'000U : 600U,
            .unit_size = 8'000,
            .small = {.least_guarded = phased ? 300U : 60U, .post_reset_percent = 95},
            .large = {.least_guarded = 60, .post_reset_percent = 75}};
}

// A small program is limited by the logic unit, and a large one by waiting for instructions and memory.
Target cuda_target() {
    return {.dialect = {"cuda.inc", "one_lane.inc", "masks.inc"},
            .group = 32,
            .block = 64,
            .packing = Packing::fields,
            .most_whole = 12'000,
            .part_size = 1'500,
            .unit_size = 6'000,
            .hot_cold = HotColdSizes{.hot_part = 2'500, .cold_block = 128, .least_guarded = 16},
            .small = {.least_guarded = 300, .post_reset_percent = 95, .multiplied_percent = 80},
            .large = {.least_guarded = 40, .post_reset_percent = 75}};
}

// CUDA's thresholds, for want of trials. hipRTC makes all machine code in one pass, however the source comes, and AMD's
// 32-bit multiplier has a quarter of the logic unit's rate.
Target hip_target() {
    Target target = cuda_target();
    target.dialect.front() = "hip.inc";
    target.unit_size = one_unit;
    target.small.multiplied_percent = 0;
    return target;
}

Target webgpu_target() {
    Target target = cuda_target();
    target.dialect = {"words.wgsl", "flags.wgsl"};
    target.language = Language::wgsl;
    target.packing = Packing::flags;
    target.hot_cold.reset();
    target.small.multiplied_percent = 0;
    return target;
}

} // namespace replay::kernels
