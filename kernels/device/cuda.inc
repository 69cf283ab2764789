// The platform for CUDA: a thread is a lane, and all share one ring and one Summary.
using namespace replay::kernels;

#define INLINE static __device__ __forceinline__
#define RARE static __device__ __noinline__
#define PART __device__ __noinline__
#define ENTRY extern "C" __global__ void __launch_bounds__(BLOCK) replay_batch(const __grid_constant__ Launch launch)
#define ENTRY_LAUNCH launch
#define ENTRY_LANE (blockIdx.x * BLOCK + threadIdx.x)

// Not __umulhi: where its result is added twice, as in a wide square, the assembler of CUDA 13.0 drops one addition.
INLINE u32 multiply_high(u32 a, u32 b) {
    u64 product;
    asm("mul.wide.u32 %0, %1, %2;" : "=l"(product) : "r"(a), "r"(b));
    return u32(product >> 32);
}

INLINE u32 count_ones(u32 a) { return __popc(a); }
INLINE u32 lowest_one(u32 a) { return __ffs(a) - 1; }
INLINE u32 read_shared(const u32* word) { return __ldg(word); }

INLINE u32 reserve(u32* used, u32 words) { return atomicAdd(used, words); }

INLINE void summarize(Summary* summary, u64 cycles, u64 slowest, u32 running) {
    if (cycles != 0) atomicAdd(&summary->cycles, cycles);
    if (running != 0) atomicAdd(&summary->running, running);
    if (slowest != ~0ull) atomicMin(&summary->slowest, slowest);
}
