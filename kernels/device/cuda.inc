// The platform for CUDA: a thread is a lane, and all share one ring and one Summary.
using namespace replay::kernels;

#define WITH_PTX
#define DEVICE_MEMBER __device__ __forceinline__
#define INLINE static __device__ __forceinline__
#define RARE static __device__ __noinline__
#define PART __device__ __noinline__
#if __CUDA_ARCH__ < 700
#undef __grid_constant__
#define __grid_constant__
#endif
#define ENTRY extern "C" __global__ void __launch_bounds__(BLOCK) replay_batch(const __grid_constant__ Launch launch)
#define ASSUME_GLOBAL(pointer) __builtin_assume(__isGlobal(pointer))
// Only for pace: threads may meet here from different places in the code, and those that have left do not count.
#define KEEP_IN_STEP() asm volatile("barrier.sync 0;")
#define ENTRY_LAUNCH launch
#define ENTRY_LANE (blockIdx.x * blockDim.x + threadIdx.x)

// Not __umulhi: where its result is added twice, as in a wide square, the assembler of CUDA 13.0 drops one addition.
INLINE u32 multiply_high(u32 a, u32 b) {
    u64 product;
    asm("mul.wide.u32 %0, %1, %2;" : "=l"(product) : "r"(a), "r"(b));
    return u32(product >> 32);
}

// These are opaque, or the compiler would turn masks back into predicates.
#define OPERATION(name, text)                                                                                          \
    INLINE u32 name(u32 a, u32 b, u32 c = 0) {                                                                         \
        u32 result;                                                                                                    \
        asm(text : "=r"(result) : "r"(a), "r"(b), "r"(c));                                                             \
        return result;                                                                                                 \
    }
OPERATION(blend, "lop3.b32 %0, %1, %2, %3, 0xca;")
OPERATION(permute, "prmt.b32 %0, %1, %2, %3;")
OPERATION(multiply_add, "mad.lo.u32 %0, %1, %2, %3;")
OPERATION(mask_equal, "set.eq.u32.u32 %0, %1, %2;")
OPERATION(mask_less, "set.lt.u32.u32 %0, %1, %2;")
OPERATION(mask_signed_less, "set.lt.u32.s32 %0, %1, %2;")
// Below 0x7c00, words are equal when they are as half-precision numbers, and that takes one instruction, not two.
OPERATION(mask_equal_small, "{ .reg .b16 a, b, high; .reg .b32 aa, bb; mov.b32 {a, high}, %1; mov.b32 {b, high}, %2;"
                            "mov.b32 aa, {a, a}; mov.b32 bb, {b, b}; set.eq.u32.f16x2 %0, aa, bb; }")

INLINE u32 sign_of_byte(u32 word, u32 byte) { return permute(word, 0, 0x8888 + 0x1111 * byte); }

/// Whether it holds for all the threads that happen to be running together.
INLINE bool all_agree(bool holds) { return __all_sync(__activemask(), holds); }

INLINE u32 count_ones(u32 a) { return __popc(a); }
INLINE u32 lowest_one(u32 a) { return __ffs(a) - 1; }
INLINE u32 read_shared(const u32* word) { return __ldg(word); }

INLINE u32 reserve(u32* used, u32 words) { return atomicAdd(used, words); }
INLINE void add_count(u64* counter, u32 count) { atomicAdd(counter, u64(count)); }

/// The threads of a warp that come here together have the same `used`, and share one atomic addition.
INLINE u32 reserve_record(u32* used) {
    const u32 together = __activemask();
    const u32 rank = count_ones(together & ((1u << threadIdx.x % 32) - 1));
    const u32 first = rank == 0 ? atomicAdd(used, count_ones(together)) : 0;
    return __shfl_sync(together, first, lowest_one(together)) + rank;
}

INLINE void summarize(Summary* summary, u64 cycles, u64 slowest, u32 running) {
    if (cycles != 0) atomicAdd(&summary->cycles, cycles);
    if (running != 0) atomicAdd(&summary->running, running);
    if (slowest != ~0ull) atomicMin(&summary->slowest, slowest);
}
