#pragma once

#include "state/file/heap_reader.hpp"
#include "state/file/tail.hpp"

namespace replay {

/// All that can be found in a damaged run file. It reads the whole file and does not use the index.
class Salvage {
public:
    /// Throws Error if it is no run file, or one of a newer version.
    explicit Salvage(File file);
    Salvage(const Salvage&) = delete;
    Salvage& operator=(const Salvage&) = delete;

    /// One line for each place in the file that is not as it should be, in order.
    const std::vector<std::string>& faults() const { return faults_; }
    /// The sum of the catalogs that are left, and a checkpoint for each commit that names one that is not.
    const Catalog& catalog() const { return catalog_; }

    /// Catalogs may be missing before a checkpoint.
    struct Gap {
        std::uint64_t bytes = 0;
        bool only_named = false; ///< Whether only the cycle and the image digest of that checkpoint are known.
    };
    std::optional<Gap> gap_before(Cycle cycle) const;
    /// Whether catalogs may be missing after the last checkpoint.
    bool ends_in_gap() const { return lost_bytes_ > 0; }
    /// The input log may lack entries from this cycle on. `never` if it is whole.
    Cycle inputs_whole_until() const { return inputs_whole_until_; }
    /// How many it is known to lack.
    std::uint64_t inputs_lost() const { return inputs_lost_; }

    /// Stretches that the commits count and no catalog holds. They began within these cycles.
    struct LostStretches {
        Cycle from;
        Cycle to;
    };
    const std::vector<LostStretches>& lost_stretches() const { return lost_stretches_; }
    /// Whether others may be missing, since no commit after the damage counts them.
    bool may_lack_stretches() const { return may_lack_stretches_; }

    /// The last piece of the heap that is known and starts at or before `address`.
    std::optional<HeapFrame> frame_at(std::uint64_t address) const;
    /// Supplies what the heap held at `address`, where that is lost. No read of the heap may be under way.
    void mend(std::uint64_t address, std::span<const std::byte> bytes);

private:
    UsableTail cut_tail(RecordScan& scan) const;
    void drop_events_after(Cycle cycle);
    void check_start(const RecordScan& scan);

    void take(const FoundRecord& found);
    void take_catalog(const FoundRecord& found);
    void take_commit(const CommitNote& note);
    void count_stretches(const CommitNote& note);
    void lose_catalogs(std::uint64_t bytes);
    void add_checkpoint(const Checkpoint& checkpoint, bool only_named);

    File file_;
    std::uint64_t size_;
    std::map<std::uint64_t, std::string> faults_by_offset_;
    std::vector<std::string> faults_;
    Catalog catalog_;
    std::map<Cycle, Gap> gaps_;
    std::uint64_t lost_bytes_ = 0; ///< Since the last checkpoint.
    std::uint64_t event_bytes_ = 0;
    std::uint64_t inputs_lost_ = 0;
    std::uint64_t committed_assignments_ = 0;
    Cycle inputs_whole_until_ = never;
    Cycle counted_until_; ///< The last checkpoint up to which no input can be missing.
    std::vector<LostStretches> lost_stretches_;
    std::uint64_t stretches_lost_ = 0;
    Cycle stretches_counted_until_;
    bool may_lack_stretches_ = false;
    std::map<std::uint64_t, HeapFrame> frames_;
    /// After a record of unknown size, addresses count from there until a commit tells the heap's size.
    std::optional<std::vector<HeapFrame>> unplaced_;
    std::uint64_t address_ = 0;
};

} // namespace replay
