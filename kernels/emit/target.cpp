#include "kernels/emit/target.hpp"

#include <cstdlib>

namespace replay::kernels {
static std::uint32_t tune(const char* n, std::uint32_t d) {
    const char* v = std::getenv(n);
    return v ? std::atoi(v) : d;
}

Target cpu_target(std::uint32_t group) {
    return {.platform = "host.inc",
            .words = group == 1 ? "scalar.inc" : "simd.inc",
            .flag_type = "u32",
            .group = group,
            .least_guarded = tune("T_GUARD", group == 1 ? 5U : 60U),
            .least_updates = group == 1 ? tune("T_UPD", 3) : 0U,
            .most_whole = tune("T_WHOLE", 4'000),
            .part_size = tune("T_PART", 600),
            .unit_size = 8'000};
}

Target cuda_target() {
    return {.platform = "cuda.inc",
            .words = "scalar.inc",
            .flag_type = "bool",
            .group = 32,
            .block = tune("T_BLOCK", 64),
            .least_guarded = tune("T_GUARD", 300),
            .most_whole = tune("T_WHOLE", 12'000),
            .part_size = tune("T_PART", 1'500),
            .unit_size = 6'000};
}

} // namespace replay::kernels
