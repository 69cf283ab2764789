// The platform for HIP: a thread is a lane, and all share one ring and one Summary. The same text serves wavefronts of
// 32 and of 64 threads, since a set of threads always has 64 bits.
using namespace replay::kernels;

#define DEVICE_MEMBER __device__ __forceinline__
#define INLINE static __device__ __forceinline__
#define RARE static __device__ __attribute__((noinline))
#define PART __device__ __attribute__((noinline))
// A block's lanes share a segment of each trace table, so no wavefront may be wider.
#define ENTRY                                                                                                          \
    static_assert(BLOCK % 64 == 0);                                                                                    \
    extern "C" __global__ void __launch_bounds__(BLOCK) replay_batch(const Launch launch)
#define ASSUME_GLOBAL(pointer)
// HIP does not define a barrier that threads reach from different places, and this one would only be for pace.
#define KEEP_IN_STEP()
#define ENTRY_LAUNCH launch
#define ENTRY_LANE (blockIdx.x * blockDim.x + threadIdx.x)

INLINE u32 multiply_high(u32 a, u32 b) { return __umulhi(a, b); }

// The compiler may turn masks back into conditions, which cost little here: the scalar unit combines them.
INLINE u32 blend(u32 mask, u32 a, u32 b) { return (mask & a) | (~mask & b); }
INLINE u32 multiply_add(u32 a, u32 b, u32 c) { return a * b + c; }
INLINE u32 sign_of_byte(u32 word, u32 byte) { return u32(int(word << (24 - 8 * byte)) >> 31); }
INLINE u32 mask_equal(u32 a, u32 b) { return a == b ? ~0u : 0; }
INLINE u32 mask_equal_small(u32 a, u32 b) { return mask_equal(a, b); }
INLINE u32 mask_less(u32 a, u32 b) { return a < b ? ~0u : 0; }
INLINE u32 mask_signed_less(u32 a, u32 b) { return int(a) < int(b) ? ~0u : 0; }

/// Whether it holds for all the threads that happen to be running together.
INLINE bool all_agree(bool holds) { return __ballot(!holds) == 0; }

INLINE u32 count_ones(u32 a) { return __popc(a); }
INLINE u32 lowest_one(u32 a) { return __ffs(a) - 1; }
INLINE u32 read_shared(const u32* word) { return *word; }

INLINE u32 reserve(u32* used, u32 words) { return atomicAdd(used, words); }
INLINE void add_count(u64* counter, u32 count) { atomicAdd(counter, u64(count)); }

/// The threads of a wavefront that come here together have the same `used`, and share one atomic addition.
INLINE u32 reserve_record(u32* used) {
    const u64 together = __ballot(true);
    const u32 rank = __popcll(together & ((1ull << __lane_id()) - 1));
    const u32 first = rank == 0 ? atomicAdd(used, u32(__popcll(together))) : 0;
    return __shfl(first, int(__ffsll(together)) - 1) + rank;
}

INLINE void summarize(Summary* summary, u64 cycles, u64 slowest, u32 running) {
    if (cycles != 0) atomicAdd(&summary->cycles, cycles);
    if (running != 0) atomicAdd(&summary->running, running);
    if (slowest != ~0ull) atomicMin(&summary->slowest, slowest);
}
