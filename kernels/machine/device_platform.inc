// What the machine's sources expect of the platform, on a GPU. It follows the prelude of generated code.
#define MACHINE_APART MACHINE_RARE
#define MACHINE __device__ inline
#define MACHINE_RARE PART inline
#define LANE_PLATFORM_BASE
#define LANE_OVERRIDE
#define LANE_EMIT emit_entry
#define LANE_ENTRY PART

namespace replay::machine {

constexpr u32 stride = GROUP;

MACHINE u64 bits_of(double value) { return u64(__double_as_longlong(value)); }
MACHINE double real_of(u64 bits) { return __longlong_as_double(i64(bits)); }
MACHINE double fused(double a, double b, double c) { return __fma_rn(a, b, c); }
MACHINE double root(double value) { return __dsqrt_rn(value); }

MACHINE double times(double a, double b) {
#ifdef WITH_PTX
    return __dmul_rn(a, b);
#else
    // HIP's own function is a plain product, which may be contracted.
    const volatile double product = a * b;
    return product;
#endif
}

class LanePlatform;
using Platform = LanePlatform;

} // namespace replay::machine
