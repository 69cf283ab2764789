#pragma once

#include "state/file/records.hpp"

#include <deque>
#include <memory>

namespace replay {

class IndexTop;
class RunIndex;

/// Appends records, and keeps the index, the spare copies and the reader's limits by itself. Its memory does not grow
/// with the run. It is for one thread at a time, and after an Error it must not be used again.
class RecordWriter {
public:
    /// Starts an empty file.
    explicit RecordWriter(File file);
    /// Commits the whole records of a torn tail, drops the rest, and goes on. `index` was read while the file was
    /// locked.
    RecordWriter(File file, const RunIndex& index);
    RecordWriter(const RecordWriter&) = delete;
    RecordWriter& operator=(const RecordWriter&) = delete;
    ~RecordWriter();

    /// The next piece of the heap, of at most `largest_frame` bytes.
    void append_frame(const PackedBody& frame);
    /// All of the heap that it refers to must have been appended. A large one becomes several records.
    void append_catalog(const Catalog& catalog);
    /// Costs two syncs. The first commit gives a draft its name.
    void commit();

private:
    Record append(RecordKind kind, const PackedBody& packed, const Catalog* catalog = nullptr);
    void append_piece(const Catalog& piece);
    void append_copy(const Record& record);
    void append_copies();
    void append_far_copies();
    void append_fill();
    void count(const Catalog& piece);
    void note_events(const Record& record);

    File file_;
    std::unique_ptr<IndexTop> index_;
    CommitNote note_;
    std::deque<Record> lack_far_copy_; ///< In the order of the file.
    std::uint64_t event_bytes_ = 0;    ///< The content of all catalogs with events.
    std::uint64_t allowance_ = 0;      ///< What a reader must allow this file.
    std::uint64_t committed_ = 0;      ///< The end of the last commit.
    std::uint64_t end_ = first_record;
    std::uint64_t previous_ = 0;
};

} // namespace replay
