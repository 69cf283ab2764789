// What passes between the host and the kernels of tables.inc. Both compile this file.
#ifndef REPLAY_TABLES_HPP
#define REPLAY_TABLES_HPP

#ifndef REPLAY_LAUNCH_HPP
#include "kernels/device/launch.hpp"
#endif

namespace replay::kernels {

/// The most records that one block combines. It takes 12 bytes of shared memory for each.
constexpr u32 most_tile_records = 2048;
/// WebGPU promises only 16 KiB.
constexpr u32 most_wgsl_tile_records = 1024;

/// One table on its way from records to rows. A row is a key and then its count, low word first.
struct Reduction {
    TableBuffer buffer;
    u32* rows;
    u32* spare;     ///< As large as `rows`. A kernel that moves rows puts them here.
    u32* slots;     ///< A hash table of row numbers plus one. It is all zeros between uses.
    u32* row_count; ///< Where a kernel that appends rows counts them.
    u32 key_words;
    u32 size;       ///< Of `rows`.
    u32 slot_count; ///< In use: of `slots`, or of a tile's own.
    u32 first_tile;
    u32 tile_records;
    u32 segment_tiles;
    u32 run; ///< The length of the runs of rows that are in order.
    u32 unused;
};
static_assert(sizeof(Reduction) == sizeof(TableBuffer) + 4 * 8 + 8 * 4);

} // namespace replay::kernels

#endif
