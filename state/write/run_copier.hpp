#pragma once

#include "state/write/run_writer.hpp"

namespace replay {

/// Writes a run again, one checkpoint after another, into a draft that the caller publishes. Checkpoints may be left
/// out, or come from elsewhere through writer().
class RunCopier {
public:
    RunCopier(const RunReader& from, std::shared_ptr<const Layout> layout, const File& draft);

    RunWriter& writer() { return writer_; }
    /// The ring entries and trace tables that lead up to this checkpoint. They go to the next one that is written.
    void copy_interval(const Checkpoint& checkpoint);
    /// The stretches and inputs that belong to the checkpoint at `cycle`. It must come before that one's images.
    void copy_events(Cycle cycle);
    void copy_images(const Checkpoint& checkpoint);
    /// Between checkpoints. A copy that is cut short later then still holds most of what is left of it.
    void commit_now_and_then();

private:
    const RunReader& from_;
    std::shared_ptr<const Layout> layout_;
    const File& draft_;
    RunWriter writer_;
    ImageSize image_size_; ///< Found on first use.
    std::size_t stretches_copied_ = 0;
    std::size_t live_copied_ = 0;
    std::size_t assignments_copied_ = 0;
    std::uint64_t next_commit_ = 0;
    std::uint64_t uncommitted_ = 0;
};

} // namespace replay
