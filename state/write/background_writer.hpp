#pragma once

#include "state/write/run_writer.hpp"

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <variant>

namespace replay {

/// Hashes, compresses and writes on a thread of its own, and commits a checkpoint within about a second. A caller
/// waits only when a bounded queue is full. An Error of that thread is thrown by the next call.
class BackgroundWriter {
public:
    using Item = std::variant<Stretch, NewSettings, InputLog, RingEntries, Tables, Images, std::unique_ptr<Snapshot>>;

    explicit BackgroundWriter(std::unique_ptr<RunWriter> writer);
    /// Commits the checkpoints that are complete, if it can.
    ~BackgroundWriter();
    BackgroundWriter(const BackgroundWriter&) = delete;
    BackgroundWriter& operator=(const BackgroundWriter&) = delete;

    void add(Item item);
    /// Returns when every complete checkpoint is durable.
    void commit();
    /// The same, without waiting.
    void start_commit();
    /// Of the last checkpoint, or nothing until that is durable.
    std::optional<CheckpointCost> last_cost();

private:
    struct Queued {
        Item item;
        std::size_t bytes;
        bool has_pages;
    };
    void work();

    std::unique_ptr<RunWriter> writer_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Queued> queue_;
    std::size_t queued_bytes_ = 0;
    std::size_t queued_with_pages_ = 0;
    std::optional<CheckpointCost> last_cost_ = CheckpointCost{};
    bool commit_wanted_ = false;
    std::uint64_t commits_asked_ = 0;
    std::uint64_t commits_answered_ = 0;
    bool closing_ = false;
    std::exception_ptr failure_;
    std::thread thread_;
};

} // namespace replay
