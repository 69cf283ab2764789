// What passes between the host and generated code. Both compile this file, which therefore includes nothing.
#ifndef REPLAY_LAUNCH_HPP
#define REPLAY_LAUNCH_HPP

namespace replay::kernels {

using u32 = unsigned int;
using u64 = unsigned long long;

/// A ring entry is its lane, its site and its cycle in two words, and then its payload.
constexpr u32 entry_header_words = 4;

/// Every lane adds to this at the end of its batch.
struct Summary {
    u64 cycles;
    u64 slowest;
    u32 running;
    u32 ring_used;
};

struct Launch {
    u32* state; ///< Lanes lie in groups, and within a group word by word: [group][word][lane].
    const u32* rom;
    const u32* inputs;
    const u64* stops;
    u32* ring; ///< Null if entries are not kept.
    Summary* summary;
    u32 lanes;
    u32 cycles;
    u32 ring_limit; ///< A lane that fills the ring beyond this stops after its cycle. There is room for all to do so.
    u32 lane_words;
};

/// Copies `count` images to or from the lanes that start at `first`.
struct Transpose {
    u32* state;
    u32* images;
    u64 to_state;
    u32 first;
    u32 count;
    u32 image_words;
    u32 lane_words;
};

static_assert(sizeof(u32) == 4 && sizeof(u64) == 8 && sizeof(void*) == 8);
// With the members in falling order of size, these totals leave no room for padding, and so fix every offset.
static_assert(sizeof(Summary) == 2 * 8 + 2 * 4 && sizeof(Launch) == 6 * 8 + 4 * 4);
static_assert(sizeof(Transpose) == 3 * 8 + 4 * 4);

} // namespace replay::kernels

#endif
