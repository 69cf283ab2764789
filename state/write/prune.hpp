// Thins a run out by writing it again with fewer checkpoints. Every cycle stays reachable from the checkpoint before
// it, and all else that the run holds is kept.
#pragma once

#include "state/read/run_reader.hpp"

namespace replay {

/// Hears how many cycles of a pass over the run are done. It may throw to give up.
using PruneProgress = std::function<void(double done, double total)>;

struct PruneRequest {
    std::uint64_t max_size = 0;
    /// The part to use of the room that `max_size` leaves beside what no thinning removes.
    double fill = 1;
    /// Makes an empty draft. There is never more than one.
    std::function<File()> make_draft;
    PruneProgress progress;
};

struct Pruned {
    File draft; ///< Synced and checked against the run's digests, but not published.
    std::uint64_t checkpoints_before = 0;
    std::uint64_t checkpoints = 0;
    std::uint64_t longest_interval = 0;
};

/// It takes a few passes over the run. Throws Error if the first and the last checkpoint alone would be too much.
Pruned prune(const RunReader& run, const std::shared_ptr<const Layout>& layout, const PruneRequest& request);

/// Replaces a run's file with one that lacks the checkpoints of these cycles, which are in order, and returns the new
/// file. The first and the last checkpoint stay. `file` holds the lock, and has no writer.
/// Throws Moved, and changes nothing, if the file no longer has its name.
File drop_checkpoints(const File& file, const std::shared_ptr<const Layout>& layout, std::span<const Cycle> cycles,
                      const PruneProgress& progress);

/// Keeps a run that is being recorded within a size.
class SizeBudget {
public:
    /// `file` shares the writer's lock.
    SizeBudget(File file, std::uint64_t max_size, std::shared_ptr<const Layout> layout);

    std::uint64_t max_size() const { return max_size_; }
    /// Call it after each checkpoint. The writer lags behind, so this says when to commit and ask is_full(): seldom
    /// while there is much room.
    bool is_due();
    /// Whether the file is too large, or with `more` would be after another checkpoint. All must be committed.
    bool is_full(bool more);
    /// Replaces the file with one that has half of the room free. It must have no other writer.
    /// Throws Moved, and changes nothing, if the file no longer has its name.
    void thin(const PruneProgress& progress);
    /// The run's file as it now is.
    File file() const { return file_.duplicate(); }

private:
    File file_;
    std::uint64_t max_size_;
    std::shared_ptr<const Layout> layout_;
    std::uint64_t measured_size_;
    std::uint64_t checkpoints_since_ = 0;
    std::uint64_t checkpoints_planned_ = 1;
};

} // namespace replay
