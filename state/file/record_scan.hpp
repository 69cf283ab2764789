#pragma once

#include "state/file/records.hpp"

#include <map>

namespace replay {

struct FoundRecord {
    Record record;
    bool intact = false;                        ///< Whether its content can be had.
    std::shared_ptr<const std::string> content; ///< If that had to be taken from a copy.
};

/// The records in a part of a run file that may have faults anywhere. It does not use the index.
struct RecordScan {
    /// Finds the headers between two offsets, and restores those that follow from their neighbours. `previous` is the
    /// checksum of the record before `from`.
    RecordScan(const File& file, std::uint64_t from, std::uint64_t to, std::uint64_t previous);
    /// Finds out which are intact, and puts back those that have an intact copy.
    void read_bodies(const File& file);

    std::map<std::uint64_t, FoundRecord> records; ///< By offset, as are the faults.
    std::map<std::uint64_t, std::string> faults;
};

std::optional<std::string> content_of(const File& file, const FoundRecord& found);

/// Whether a valid header turns up in some samples of the file. Its cost does not depend on the file's size.
bool seems_to_hold_records(const File& file);

} // namespace replay
