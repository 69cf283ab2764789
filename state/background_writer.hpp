#pragma once

#include "state/run_writer.hpp"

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
    using Item = std::variant<Stretch, InputLog, RingEntries, Tables, Images>;

    explicit BackgroundWriter(std::unique_ptr<RunWriter> writer);
    /// Commits the checkpoints that are complete, if it can.
    ~BackgroundWriter();
    BackgroundWriter(const BackgroundWriter&) = delete;
    BackgroundWriter& operator=(const BackgroundWriter&) = delete;

    void add(Item item);
    /// Returns when every complete checkpoint is durable.
    void commit();

private:
    struct Queued {
        Item item;
        std::size_t bytes;
    };
    void work();

    std::unique_ptr<RunWriter> writer_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Queued> queue_;
    std::size_t queued_bytes_ = 0;
    bool commit_wanted_ = false;
    bool closing_ = false;
    std::exception_ptr failure_;
    std::thread thread_;
};

} // namespace replay
