#pragma once

#include "state/file/extent.hpp"
#include "state/write/record_writer.hpp"

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <span>
#include <thread>

namespace replay {

/// Cuts the heap into frames, compresses them on up to all cores, and writes them in order. It holds about 8 MiB for
/// each core. Its own threads use `records` until flush() returns, and their Error is thrown by a later call.
class HeapWriter {
public:
    /// `size` is what the file's heap holds already.
    HeapWriter(RecordWriter& records, std::uint64_t size) : records_(records), size_(size) {}
    ~HeapWriter();
    HeapWriter(const HeapWriter&) = delete;
    HeapWriter& operator=(const HeapWriter&) = delete;

    std::uint64_t size() const { return size_; }
    Extent append(std::span<const std::byte> bytes);
    /// What `work` appends must stay as it is until this returns, and is copied by the threads that compress it.
    void lending(const std::function<void()>& work);
    /// Ends the current frame and waits for all, so that a commit covers all that was appended.
    void flush();

    /// Bytes in the file for each byte that this writer has flushed.
    double ratio() const { return ratio_; }

private:
    struct Frame {
        std::string content;
        std::vector<std::string_view> loans; ///< They follow `content`.
        std::size_t size = 0;
        std::optional<PackedBody> packed;
    };
    void submit();
    void work();
    void pack_next(std::unique_lock<std::mutex>& lock, std::string& gathered);
    void write_packed(std::unique_lock<std::mutex>& lock);
    void write(const PackedBody& packed);

    RecordWriter& records_;
    std::uint64_t size_;
    Frame open_;
    bool lending_ = false;
    double ratio_ = 1;
    // These go with `records_`.
    std::uint64_t content_bytes_ = 0;
    std::uint64_t body_bytes_ = 0;

    std::mutex mutex_;
    std::condition_variable submitted_;
    std::condition_variable progressed_;
    std::deque<Frame> frames_;       ///< Submitted and not yet written.
    std::vector<std::string> spare_; ///< Emptied contents. New memory takes longer to touch than to compress.
    std::size_t taken_ = 0;          ///< How many of them a thread has started on.
    std::size_t borrowing_ = 0;      ///< How many of them still have loans.
    std::size_t idle_ = 0;
    bool writing_ = false;
    bool closing_ = false;
    std::exception_ptr failure_;
    std::vector<std::thread> threads_;
};

} // namespace replay
