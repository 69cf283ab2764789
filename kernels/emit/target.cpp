#include "kernels/emit/target.hpp"

namespace replay::kernels {

// The thresholds come from trials with the PicoRV32 example. The more lanes share a branch, the less often it skips.

Target cpu_target(std::uint32_t group) {
    const bool scalar = group == 1;
    return {.platform = "host.inc",
            .words = scalar ? "scalar.inc" : "simd.inc",
            .group = group,
            .least_guarded = scalar ? 5U : 60U,
            .least_updates = scalar ? 3U : 0U,
            .most_whole = 4'000,
            .part_size = 600,
            .unit_size = 8'000};
}

Target cuda_target() {
    return {.platform = "cuda.inc",
            .words = "scalar.inc",
            .group = 32,
            .block = 64,
            .least_guarded = 300,
            .most_whole = 12'000,
            .part_size = 1'500,
            .unit_size = 6'000};
}

} // namespace replay::kernels
