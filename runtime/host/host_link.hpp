#pragma once

#include "runtime/host/host_code.hpp"
#include "state/file/stream.hpp"
#include "state/image/ring_entries.hpp"

#include <exception>
#include <functional>

namespace replay {

/// The end of a stream, which the log does not have yet.
struct StreamTail {
    std::uint64_t start = 0;
    std::vector<Word> words;

    std::uint64_t end() const { return start + words.size(); }
    void move_to(Log<LiveEntry>& log, std::uint32_t ring, Cycle cycle) {
        log_words(log, ring, cycle, start, words);
        start = end();
        words.clear();
    }
};

/// Joins the one lane of a run to host code, and keeps what crosses until the run logs it.
class HostLink final : public machine::LiveHost, Exchange {
public:
    using Show = std::function<void(const RingEntries&)>;
    /// Host code may print, so `show` first gets what the design has printed.
    HostLink(HostCode& code, Show show) : code_(code), show_(std::move(show)) {}

    /// Brings the code to where it stood at the end of this stream. Throws Error if it gives another reply than then.
    void repeat(const Log<LiveEntry>& logged);

    /// Only between cycles.
    StreamTail& calls() { return calls_; }

    /// From an engine: where the lane's ring entries go. `drain` adds those that it still holds.
    void watch(const RingEntries* entries, std::function<void()> drain = {}) {
        entries_ = entries;
        drain_ = std::move(drain);
    }
    /// Also as time zero ends, so that all of its output is out before the first checkpoint.
    void show_entries();
    /// For a run that is resumed at that checkpoint.
    void take_as_shown(std::size_t entries) { shown_ = entries; }
    /// Those of the run's next entries that have not been shown.
    RingEntries take_unshown(const RingEntries& entries);

    void send(const Word* words, Word count) override { calls_.words.insert(calls_.words.end(), words, words + count); }
    const Word* reply(machine::u64 position, Word count, const machine::Caller& by) override;

private:
    std::span<const Word> take(std::size_t count) override;
    void answer(const machine::Caller& by);

    HostCode& code_;
    Show show_;
    StreamTail calls_;
    std::uint64_t unread_ = 0; ///< The position of the design's message.
    const RingEntries* entries_ = nullptr;
    std::function<void()> drain_;
    std::size_t shown_ = 0;
    std::exception_ptr failure_;
};

} // namespace replay
