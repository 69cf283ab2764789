#pragma once

#include "state/heap_writer.hpp"
#include "state/run_reader.hpp"

namespace replay {

/// Appends to a run file. What is added belongs to the next checkpoint, and is lost unless that one is committed.
/// It keeps 16 bytes for each page of each instance. After an Error it must not be used again.
class RunWriter {
public:
    /// Starts a run in an empty file. It fills in the setup's model and fingerprint.
    RunWriter(File file, RunSetup setup, std::string_view stored_model, std::shared_ptr<const Layout> layout);
    /// Continues the run that `reader` has read from the same file, while the file was locked.
    RunWriter(File file, const RunReader& reader, std::shared_ptr<const Layout> layout);
    RunWriter(const RunWriter&) = delete;
    RunWriter& operator=(const RunWriter&) = delete;

    void add(const Stretch& stretch) { open_.stretches.push_back(stretch); }
    void add(const InputLog& inputs);
    void add(const RingEntries& entries);
    /// Counts since the checkpoint before. Those of several calls add up, so intervals merge by adding each one's.
    void add(Tables tables) { tables_.add(std::move(tables)); }
    /// The next instances of a checkpoint, which is complete with the last of them.
    void add(const Images& images);

    bool has_uncommitted() const { return !complete_.checkpoints.empty(); }
    /// Makes the complete checkpoints durable. The first commit gives a new file its name.
    void commit();

private:
    void add_image(ConstImage image);
    void complete_checkpoint();

    std::shared_ptr<const Layout> layout_;
    std::uint32_t instances_;
    RecordWriter records_;
    HeapWriter heap_;
    Catalog complete_; ///< What the next commit holds.
    Catalog open_;     ///< What waits for the checkpoint in progress.
    Checkpoint checkpoint_;
    TableSum tables_;
    std::uint32_t images_added_ = 0;
    // Of each page of each instance, as last stored.
    std::vector<std::uint64_t> digests_;
    std::vector<std::uint64_t> addresses_;
};

} // namespace replay
