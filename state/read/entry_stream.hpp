#pragma once

#include "state/read/run_reader.hpp"

namespace replay {

/// Reads a run's ring entries in order, a little at a time, however long its intervals are.
class EntryStream {
public:
    /// It starts with the interval that holds `from`.
    EntryStream(const RunReader& file, Cycle from);

    bool is_read() const { return rest_.entries.size == 0 && next_ == file_.checkpoints().size(); }
    /// All entries of earlier cycles have been visited.
    Cycle read_to() const { return read_to_; }
    /// The end of the interval that read_some() would start, or null if it would go on with one.
    const Checkpoint* next_interval() const;
    /// It stays within one interval.
    void read_some(const std::function<void(const RingEntry&)>& visit);

private:
    const RunReader& file_;
    std::size_t next_;
    Checkpoint rest_; ///< With the entries that are left.
    Cycle read_to_;
};

} // namespace replay
