#pragma once

#include "hosts/program/channel.hpp"
#include "hosts/program/examiner.hpp"
#include "models/program/recording.hpp"
#include "models/program/trace.hpp"
#include "support/descriptor.hpp"

namespace replay::program {

/// What of a recording the stand-in is given.
struct Feed {
    const Recording* recording = nullptr;
    /// The program skips up to this mark. If the mark has no memory, it must end there.
    std::size_t mark = 0;
};

class UsedNoGpu : public Error {
public:
    using Error::Error;
};

/// One run of a program with the stand-in inside it. Destroying it kills the program.
class Session {
public:
    enum class Streams : std::uint8_t {
        passed_on,
        hidden, ///< Its standard error is kept, to be shown if it fails.
    };
    /// Throws Error if the program cannot start. It sets the plan's `skips` from the feed.
    Session(const std::vector<std::string>& command, Plan plan, Feed feed, Streams streams);
    ~Session();
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;

    Channel& channel() const { return *channel_; }
    /// Waits for the next entry, and calls `tick` every few milliseconds. False once the program has ended. Throws
    /// Error for a `failure`.
    bool next(Entry& entry, const std::function<void()>& tick = {});
    /// Any thread may call it. False if the bytes will never come.
    bool read_pages(std::span<char> into);
    /// To the program, and to the process that uses the GPU if that is another.
    void signal(int number);

    // Once next() has given false.
    /// As a shell gives it.
    int exit_status() const { return exit_status_; }
    /// "the program ended with status 3", with the end of what it wrote to a hidden standard error.
    std::string ending() const;
    /// Throws UsedNoGpu, which says why, if the program has not used a GPU.
    void require_gpu() const;
    /// Whether it has ended before it had skipped all that it should.
    bool has_ended_early() const;

private:
    bool has_exited();
    void answer_questions();
    std::string answer(const Entry& question);
    void feed(Feed feed, const Plan& plan);

    std::string name_;
    Descriptor file_;
    Descriptor errors_;
    Channel* channel_ = nullptr;
    int child_ = 0;
    int exit_status_ = 0;
    int signal_ = 0;
    bool was_ended_ = false; ///< By the plan.
    std::uint64_t entries_ = 0;
    std::string device_;
    Examiner examiner_;
    std::atomic<bool> is_over_ = false;
    std::atomic<std::uint64_t> skipped_bytes_ = UINT64_MAX; ///< Of `recorded`, up to the last call to skip.
    std::exception_ptr feed_failure_;
    std::atomic<bool> has_feed_failed_ = false;
    std::function<bool()> is_gone_;
    std::jthread answerer_;
    std::jthread feeder_;
};

} // namespace replay::program
