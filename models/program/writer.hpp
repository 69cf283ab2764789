#pragma once

#include "models/program/recording.hpp"
#include "state/write/background_writer.hpp"

#include <map>

namespace replay::program {

/// Writes a Recording through the writer that all runs use. Nothing touches the file before the first checkpoint, or
/// before so much has been logged that it cannot wait.
class Writer {
public:
    /// Starts a recording in an empty draft. `device` is the entry of that kind.
    Writer(File file, std::span<const std::string> command, const std::string& device, std::uint64_t every);
    /// Goes on from a mark of the recording in this file, which must outlive the writer's first checkpoint.
    Writer(File file, const Recording& recording, std::size_t mark, const std::string& device, std::uint64_t every);

    void add(const Entry& entry);
    std::uint64_t launches() const { return directory_.launches; }
    /// The fewest launches that the next checkpoint with memory may have.
    std::uint64_t next_cycle() const { return last_cycle_ + 1; }

    /// Gives the bytes of the next chunk that has changed. False if they will never come. Another thread calls it.
    using Source = std::function<bool(std::span<char> into)>;
    void checkpoint(std::vector<Chunk> chunks, Source source);
    /// Keeps the rest of the log of a program that has ended.
    void end(int exit_status);

    void commit();
    void start_commit() { writer().start_commit(); }
    /// Nothing while a checkpoint is on its way.
    std::optional<CheckpointCost> last_cost() { return writer_ ? writer_->last_cost() : CheckpointCost{}; }
    std::uint64_t file_size() const { return file_.size(); }
    /// Writes the file again without these checkpoints, but for the last. Call it just after one. If it throws, the old
    /// file goes on.
    void drop(std::span<const Cycle> cycles);

private:
    using Keys = std::map<std::pair<std::uint64_t, std::uint64_t>, std::vector<PageKey>>;
    class Pages;
    BackgroundWriter& writer();
    void flush_entries();
    void add_pages(std::vector<Chunk> chunks, Source source, Status status, int exit_status);

    File file_;
    const Recording* continued_ = nullptr;
    Stretch stretch_;
    Directory directory_;
    std::uint64_t last_cycle_ = 0;
    RingEntries entries_;
    std::size_t entry_bytes_ = 0;
    std::shared_ptr<Keys> keys_ = std::make_shared<Keys>(); ///< Of the last checkpoint's chunks.
    std::unique_ptr<BackgroundWriter> writer_;
};

} // namespace replay::program
