// The tail of a run file is what follows its last whole commit. A writer was stopped there, or a commit record was lost
// afterwards; the bytes cannot always tell which. So nothing in it that leads to a checkpoint is ever dropped:
//
//   intact records up to a catalog       are part of the run, and the next writer commits them
//   an intact catalog after a fault      is damage, as is a commit record that has changed; repair recovers both
//   the rest                             is the data of checkpoints that no catalog lists, and the next writer drops it
#pragma once

#include "state/file/record_scan.hpp"

namespace replay {

// A large catalog is written in pieces, each with at most this much of each list. A seek decodes one piece.
inline constexpr std::size_t checkpoints_per_record = 256;
inline constexpr std::size_t live_entries_per_record = 16384;
/// A piece ends with the assignment that takes it to this size.
inline constexpr std::size_t assigned_bytes_per_record = 4 << 20;

/// How much of a tail its catalogs make usable. A checkpoint is of no use without the inputs that led to it.
struct UsableTail {
    std::uint64_t end = 0;     ///< Of the last catalog that counts, or 0.
    std::optional<Cycle> last; ///< The cycle of their last checkpoint.
    bool overshoots = false;   ///< Whether they have events for later checkpoints, whose pieces are lost.
};
/// Of the records that start from `from` on and before `to`. Their bodies must have been read.
UsableTail usable_tail(const File& file, const RecordScan& scan, std::uint64_t from, std::uint64_t to);

struct Tail {
    std::vector<Record> whole; ///< The records that are part of the run. There are none if there is damage.
    std::string damage;
};
/// Of the first `size` bytes. It costs the length of the tail.
Tail examine_tail(const File& file, const Record& last_commit, std::uint64_t size);

} // namespace replay
