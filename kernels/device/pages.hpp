// What passes between the host and the kernels of pages.inc. Both compile this file.
#ifndef REPLAY_PAGES_HPP
#define REPLAY_PAGES_HPP

#ifndef REPLAY_LAUNCH_HPP
#include "kernels/device/launch.hpp"
#endif

namespace replay::kernels {

/// Slots whose places one thread adds up.
constexpr u32 segment_slots = 128;
constexpr u32 left_out = ~0u;

/// A snapshot in the making. state/image/snapshot.hpp explains slots and keys.
struct Pages {
    const u32* state;
    u64* keys;         ///< Two for each slot. They stay from one snapshot to the next.
    u32* places;       ///< For each slot: `left_out`, or where its words start among those of its segment.
    u32* sizes;        ///< For each segment: the words of its pages that are not left out.
    const u64* starts; ///< For each segment: the sum of the sizes before it.
    u32* packed;       ///< Receives the pages of the slots from `first_slot`, which starts a segment...
    u64 first_slot;
    u64 end_slot; ///< ...to before this one.
    u32 lanes;
    u32 lane_words;
    u32 image_words;
    u32 head_words; ///< Of an image's first page.
    u32 page_words; ///< Of the others, at most.
    u32 pages;      ///< In an image.
};

struct Fill {
    u64* items;
    u64 count;
    u64 value;
};

static_assert(sizeof(Pages) == 8 * 8 + 6 * 4 && sizeof(Fill) == 3 * 8);

} // namespace replay::kernels

#endif
