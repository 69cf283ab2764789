#pragma once

#include "state/read/run_reader.hpp"
#include "state/write/memory_writer.hpp"
#include "state/write/page_writer.hpp"

#include <chrono>

namespace replay {

/// What the pages of a checkpoint took.
struct CheckpointCost {
    std::chrono::duration<double> time{}; ///< Without the commit, which checkpoints share.
    double bytes = 0;                     ///< In the file. It is an estimate, since they share frames too.
};

/// A stretch that starts at the last checkpoint, and is committed even if no other follows.
struct NewSettings {
    Stretch stretch;
};

/// Appends to a run file. What is added belongs to the next checkpoint, and is lost unless that one is committed.
/// After an Error it must not be used again.
class RunWriter {
public:
    /// Starts a run in an empty file. It fills in the setup's model and fingerprint.
    RunWriter(File file, RunSetup setup, std::string_view stored_model, std::shared_ptr<const Layout> layout);
    /// Continues the run that `reader` has read from the same file, while the file was locked.
    /// Unless it is given the keys of the last checkpoint's pages, it reads them all.
    RunWriter(File file, const RunReader& reader, std::shared_ptr<const Layout> layout, std::vector<PageKey> keys = {});
    RunWriter(const RunWriter&) = delete;
    RunWriter& operator=(const RunWriter&) = delete;

    void add(const Stretch& stretch) { open_.stretches.push_back(stretch); }
    void add(const NewSettings& settings) { complete_.stretches.push_back(settings.stretch); }
    void add(const InputLog& inputs);
    void add(const RingEntries& entries);
    /// Counts since the checkpoint before. Those of several calls add up, so intervals merge by adding each one's.
    void add(Tables tables) { tables_.add(std::move(tables)); }
    /// The next instances of a checkpoint, which is complete with the last of them.
    void add(const Images& images);
    /// Likewise.
    void add(std::unique_ptr<Snapshot> snapshot);

    bool has_uncommitted() const { return !complete_.checkpoints.empty() || !complete_.stretches.empty(); }
    /// Makes the complete checkpoints durable. The first commit gives a new file its name.
    void commit();
    /// The same, and then a commit that adds nothing, so that the run does not hang on one record.
    void commit_twice();
    /// Of the last checkpoint that this writer committed.
    CheckpointCost last_cost() const { return committed_cost_; }

private:
    void add_pages(const std::function<bool()>& add_all);
    void complete_checkpoint();

    std::shared_ptr<const Layout> layout_;
    RecordWriter records_;
    HeapWriter heap_;
    PageWriter pages_;
    MemoryWriter memories_;
    Catalog complete_; ///< What the next commit holds.
    Catalog open_;     ///< What waits for the checkpoint in progress.
    Checkpoint checkpoint_;
    TableSum tables_;
    CheckpointCost open_cost_; ///< This one and the next count bytes before compression.
    CheckpointCost complete_cost_;
    CheckpointCost committed_cost_;
};

} // namespace replay
