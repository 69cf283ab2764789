// What passes between the host and generated code. Both compile this file, which therefore includes nothing.
#ifndef REPLAY_LAUNCH_HPP
#define REPLAY_LAUNCH_HPP

namespace replay::kernels {

using u32 = unsigned int;
using u64 = unsigned long long;

/// A ring entry is its lane, its site and its cycle in two words, and then its payload.
constexpr u32 entry_header_words = 4;

/// In place of the offset of a ring's count, for entries that leave no mark on the image.
constexpr u32 no_history = 0;

/// Every lane adds to this at the end of its batch.
struct Summary {
    u64 cycles;
    u64 slowest;
    u32 running;
    u32 ring_used;
    u32 tables_full; ///< Not 0 if a lane stopped because a table's buffer must be reduced.
    // Only where a batch takes several launches, the lanes that...
    u32 waiting;    ///< ...are short of their stop;
    u32 unfinished; ///< ...have some of this batch left;
    u32 paused;     ///< ...used up Launch::turns. With a process machine, those that stand within a cycle.
};

/// Where lanes count into one trace table: records, or for a table with few keys, counters.
struct TableBuffer {
    u32* records;      ///< [segment][record][word of its key]
    u32* used;         ///< The records in each segment.
    u64* counters;     ///< [key][copy]
    u32 limit;         ///< A lane that fills its segment this far stops after its cycle...
    u32 room;          ///< ...and a segment has room for all its lanes to do so.
    u32 segment_shift; ///< From a lane to its segment.
    u32 copies;        ///< A power of two.
};

/// All null unless the kernel has tables.
struct TableAccess {
    const TableBuffer* tables;
    u32* cycles_left; ///< Of the batch, for each thread's first lane, as the launch ends.
    u64 continues;    ///< If not 0, this launch runs those cycles.
};

struct Launch {
    u32* state; ///< Lanes lie in groups, and within a group word by word: [group][word][lane].
    const u32* rom;
    const u32* inputs;
    const u64* stops;
    u32* ring; ///< Null if entries are not kept.
    Summary* summary;
    TableAccess tallies;
    u32 lanes;
    u32 cycles;
    u32 ring_limit; ///< A lane that fills the ring beyond this stops after its cycle. There is room for all to do so.
    u32 lane_words;
    // Only where a batch takes several launches:
    u32 turns;      ///< The most in this one. See kernels/emit/wgsl.hpp.
    u32 cycle_high; ///< The low word of Summary::slowest is right only if its high word turns out to be this.
};

/// Adds a verbatim entry for the lane `first`. Returns whether the ring has passed its limit.
using EmitEntry = bool (*)(u32* state, const Launch* launch, u32 first, u32 site, u32 count_offset, u32 key,
                           const u32* entry);
/// Calls the process machine, whose program is at `tables`. Returns ServeFlags.
using ServeLane = u32 (*)(u32* state, const Launch* launch, u32 first, const u32* tables, EmitEntry emit);
enum ServeFlags : u32 { has_paused = 1, has_filled_ring = 2 };

/// Machine code for the process machine's bundles. Goes on from one, and returns the next that it leaves to the caller.
using RunBundles = u32 (*)(u32* frame, u32* image, u32 bundle, bool* has_changed, const u32* tables);

/// What code on the CPU is given.
struct HostLaunch {
    Launch launch;
    ServeLane serve;
    RunBundles bundles; ///< May be null.
    void* host;         ///< A machine::LiveHost, or null.
};

/// Threads in a block of a kernel that has one for each item.
constexpr u32 item_threads = 128;

/// The words of each lane of a group that one block transposes.
constexpr u32 transpose_tile_words = 32;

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
static_assert(sizeof(TableBuffer) == 3 * 8 + 4 * 4 && sizeof(TableAccess) == 3 * 8);
static_assert(sizeof(Summary) == 2 * 8 + 6 * 4 && sizeof(Launch) == 6 * 8 + sizeof(TableAccess) + 6 * 4);
static_assert(sizeof(Transpose) == 3 * 8 + 4 * 4);

} // namespace replay::kernels

#endif
