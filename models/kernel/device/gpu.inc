// What lets each vendor's compiler take the other's spelling of the warp operations.
#ifndef __HIP__

#if REPLAY_WARP == 64
#error "cuda cannot run a model with warp_size = 64"
#endif
#define __shfl(...) __shfl_sync(__activemask(), __VA_ARGS__)
#define __shfl_up(...) __shfl_up_sync(__activemask(), __VA_ARGS__)
#define __shfl_down(...) __shfl_down_sync(__activemask(), __VA_ARGS__)
#define __shfl_xor(...) __shfl_xor_sync(__activemask(), __VA_ARGS__)
#define __ballot(...) __ballot_sync(__activemask(), __VA_ARGS__)
#if __CUDA_ARCH__ >= 700 // As macros, these would break the toolkit's headers.
__device__ inline int __any(int vote) { return __any_sync(__activemask(), vote); }
__device__ inline int __all(int vote) { return __all_sync(__activemask(), vote); }
#endif
#define __lane_id() ((threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32)
#define unsafeAtomicAdd atomicAdd
#define REPLAY_DYNAMIC_SHARED(T, name) extern __shared__ T name[]

#else

// By default, the gfx9 family has wavefronts of 64, and all later ones of 32. ROCm 7.2 has no macro for the width.
#if REPLAY_WARP == 64 && defined(__AMDGCN__) && !defined(__GFX9__)
#error "this device has wavefronts of 32, so it cannot run a model with warp_size = 64"
#endif
// With warps of 32, each half of a wavefront of 64 is one.
#if REPLAY_WARP != 0
#define warpSize REPLAY_WARP
#endif

#define REPLAY_SHUFFLE(name)                                                                                           \
    template <typename T> __device__ auto replay##name(T value, int step, int width = warpSize) {                      \
        return name(value, step, width);                                                                               \
    }
REPLAY_SHUFFLE(__shfl) REPLAY_SHUFFLE(__shfl_up) REPLAY_SHUFFLE(__shfl_down) REPLAY_SHUFFLE(__shfl_xor)

__device__ inline auto replay_ballot(int vote, unsigned long long mask = ~0ull) {
#if REPLAY_WARP == 32
    return unsigned(__ballot(vote) >> (__lane_id() & 32) & mask);
#else
    return __ballot(vote) & (mask == 0xffffffffu ? ~0ull : mask);
#endif
}
__device__ inline unsigned replay_lane() { return __lane_id() % warpSize; }
__device__ inline void replay_syncwarp(unsigned long long = 0) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

#define __shfl replay__shfl
#define __shfl_up replay__shfl_up
#define __shfl_down replay__shfl_down
#define __shfl_xor replay__shfl_xor
#define __shfl_sync(mask, ...) replay__shfl(__VA_ARGS__)
#define __shfl_up_sync(mask, ...) replay__shfl_up(__VA_ARGS__)
#define __shfl_down_sync(mask, ...) replay__shfl_down(__VA_ARGS__)
#define __shfl_xor_sync(mask, ...) replay__shfl_xor(__VA_ARGS__)
#define __ballot replay_ballot
#define __ballot_sync(mask, ...) replay_ballot(__VA_ARGS__, mask)
#define __any_sync(mask, ...) int(replay_ballot(__VA_ARGS__, mask) != 0)
#define __all_sync(mask, ...) int(replay_ballot(!(__VA_ARGS__), mask) == 0)
#define __any(...) __any_sync(~0ull, __VA_ARGS__)
#define __all(...) __all_sync(~0ull, __VA_ARGS__)
#define __activemask() replay_ballot(1)
#define __lane_id replay_lane
#define __syncwarp replay_syncwarp
#define __trap __builtin_trap
#define __grid_constant__

// CUDA rounds each of these by itself and exactly. HIP's are plain operators, which may be fused, and an approximate
// square root. The compiler cannot see through the empty assembly.
template <typename T> __device__ inline T replay_rounded(T value) {
    asm("" : "+v"(value));
    return value;
}
// Fast maths makes any quotient or root of floats approximate. That of doubles is near enough to round to the right float.
#ifdef __FAST_MATH__
typedef double replay_exact_float;
#else
typedef float replay_exact_float;
#endif
#define REPLAY_ROUNDED(letter, T, Wide)                                                                                \
    __device__ inline T replay_##letter##add(T a, T b) { return replay_rounded(replay_rounded(a) + replay_rounded(b)); } \
    __device__ inline T replay_##letter##sub(T a, T b) { return replay_##letter##add(a, -b); }                         \
    __device__ inline T replay_##letter##mul(T a, T b) { return replay_rounded(a * b); }                               \
    __device__ inline T replay_##letter##div(T a, T b) { return replay_rounded(replay_rounded<Wide>(a) / replay_rounded<Wide>(b)); } \
    __device__ inline T replay_##letter##sqrt(T a) { return replay_rounded(replay_root(replay_rounded<Wide>(a))); }
__device__ inline float replay_root(float a) { return __builtin_sqrtf(a); }
__device__ inline double replay_root(double a) { return __builtin_sqrt(a); }
REPLAY_ROUNDED(f, float, replay_exact_float) REPLAY_ROUNDED(d, double, double)
#define __fadd_rn replay_fadd
#define __fsub_rn replay_fsub
#define __fmul_rn replay_fmul
#define __fdiv_rn replay_fdiv
#define __fsqrt_rn replay_fsqrt
#define __frcp_rn(...) replay_fdiv(1, __VA_ARGS__)
#define __frsqrt_rn(...) float(replay_ddiv(1, replay_dsqrt(float(__VA_ARGS__))))
#define __dadd_rn replay_dadd
#define __dsub_rn replay_dsub
#define __dmul_rn replay_dmul
#define __ddiv_rn replay_ddiv
#define __dsqrt_rn replay_dsqrt
#define __drcp_rn(...) replay_ddiv(1, __VA_ARGS__)

// hipRTC has a few names of its own there.
#define std replay_std

#endif

#define REPLAY_FAIL(what) __trap()
