// The BLOCKS blocks that run one lane together. Nothing here or in what builds on it depends on a warp's width.

#ifndef SHARED_WORDS
extern __shared__ u32 shared_words[];
#define SHARED_WORDS shared_words
#define WHILE_WAITING()
#endif

#if CLUSTER
#define TEAM_SHAPE __cluster_dims__(BLOCKS, 1, 1)
#else
#define TEAM_SHAPE
#endif

constexpr u32 TEAM_THREADS = BLOCKS * BLOCK;

INLINE u32 block_in_team() { return blockIdx.x % BLOCKS; }
INLINE u32 thread_in_team() { return block_in_team() * BLOCK + threadIdx.x; }

template <typename Row>
INLINE const Row* table_at(const Lane& lane, u32 table) {
    const u32* const rom = lane.launch->rom;
    ASSUME_GLOBAL(rom);
    return reinterpret_cast<const Row*>(rom + table);
}

#ifdef WITH_PTX
// Warps may come to these two from different places in the code.
INLINE void meet_block() { asm volatile("barrier.sync 0;" ::: "memory"); }
INLINE bool any_in_block(bool holds) {
    u32 any;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; barrier.red.or.pred p, 0, p; selp.u32 %0, 1, 0, p; }"
                 : "=r"(any) : "r"(u32(holds)) : "memory");
    return any != 0;
}

INLINE u32 add_and_release(u32* word, u32 value) {
    asm volatile("atom.add.release.gpu.u32 %0, [%1], %0;" : "+r"(value) : "l"(word) : "memory");
    return value;
}
INLINE u32 acquire(const u32* word) {
    u32 value;
    asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(value) : "l"(word) : "memory");
    return value;
}
#else
INLINE void meet_block() { __syncthreads(); }
INLINE bool any_in_block(bool holds) { return __syncthreads_or(holds); }

INLINE u32 add_and_release(u32* word, u32 value) {
    __threadfence();
    return atomicAdd(word, value);
}
INLINE u32 acquire(const volatile u32* word) {
    const u32 value = *word;
    __threadfence();
    return value;
}
#endif

/// A barrier for the whole team, after which each thread sees what all have written.
INLINE void meet([[maybe_unused]] u32* arrivals) {
#if CLUSTER
    asm volatile("barrier.cluster.arrive.release; barrier.cluster.wait.acquire;" ::: "memory");
#else
    __syncthreads();
#if BLOCKS > 1
    if (threadIdx.x == 0) {
        // The blocks' shares add up to the top bit, so the last to arrive turns it, and nothing needs a reset.
        constexpr u32 top = 1u << 31;
        const u32 before = add_and_release(arrivals, block_in_team() == 0 ? top - (BLOCKS - 1) : 1);
        while (((before ^ acquire(arrivals)) & top) == 0) WHILE_WAITING();
    }
    __syncthreads();
#endif
#endif
}
