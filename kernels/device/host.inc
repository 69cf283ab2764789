// The platform for code that runs on the CPU. Each thread has a Launch, a ring and a Summary of its own.
using namespace replay::kernels;

#define INLINE static inline __attribute__((always_inline))
#define RARE static __attribute__((noinline, unused))
#define PART __attribute__((visibility("hidden")))
#define ENTRY extern "C" void replay_batch(const Launch* launch, u32 first)
#define ASSUME_GLOBAL(pointer)
#define KEEP_IN_STEP()
#define ENTRY_LAUNCH (*launch)
#define ENTRY_LANE first

INLINE u32 multiply_high(u32 a, u32 b) { return u32(u64(a) * b >> 32); }
INLINE bool all_agree(bool holds) { return holds; }
INLINE u32 count_ones(u64 a) { return __builtin_popcountll(a); }
INLINE u32 lowest_one(u64 a) { return __builtin_ctzll(a); }
INLINE u32 read_shared(const u32* word) { return *word; }

INLINE u32 reserve(u32* used, u32 words) { return (*used += words) - words; }
INLINE u32 reserve_record(u32* used) { return (*used)++; }
INLINE void add_count(u64* counter, u32 count) { *counter += count; }

INLINE void summarize(Summary* summary, u64 cycles, u64 slowest, u32 running) {
    summary->cycles += cycles;
    summary->running += running;
    if (slowest < summary->slowest) summary->slowest = slowest;
}
