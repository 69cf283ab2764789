// Questions about a recording that only running its program again can answer. The program skips to the last checkpoint
// before the place in question.
#pragma once

#include "hosts/program/session.hpp"
#include "replay/observer.hpp"

namespace replay::program {

/// A program that follows a recording, as a Trace.
class Rerun {
public:
    /// It starts at the last checkpoint after at most `start` launches, if the recording can be resumed.
    Rerun(const Recording& recording, const std::vector<std::string>& command, Plan plan, std::uint64_t start,
          Observer& observer);

    /// Its steps start at that checkpoint. It throws Mismatch if the program does not get there as recorded.
    Trace& trace() { return trace_; }
    Session& session() { return session_; }
    /// Gets every entry too.
    std::function<void(const Entry&)> listener;

    class Mismatch : public Error {
    public:
        using Error::Error;
    };

private:
    bool next(Entry& entry);

    const Recording& recording_;
    Observer& observer_;
    Feed feed_;
    Session session_;
    std::optional<Recording::Reader> skipped_;
    Trace trace_;
    std::uint64_t launches_ = 0;
};

struct Shown {
    Element array;
    std::vector<Word> words;
};

struct ShowRequest {
    std::string name;
    std::uint64_t at = 0;
    NumberType type;
    std::optional<std::uint64_t> count;
    std::vector<std::string> command; ///< It may be empty if there is a checkpoint at that cycle.
};

/// The buffers that the program has after so many launches.
Names names_at(const Recording& recording, std::uint64_t launches);

Shown show(const Recording& recording, const ShowRequest& request, Observer& observer);

struct Nonfinite {
    std::uint64_t launch = 0; ///< From 1.
    std::string kernel;
    SourceLine place;
    std::string buffer;
    std::uint64_t index = 0;
    std::string value;
};

struct NonfiniteSearch {
    std::vector<std::string> command;
    std::uint64_t from = 0;
    std::uint64_t to = 0;
    NumberType type;
};

/// The first launch that writes a NaN or an infinity.
std::optional<Nonfinite> find_nonfinite(const Recording& recording, const NonfiniteSearch& search, Observer& observer);

/// Where a launch, counted from 0, is made. It runs the program once more.
SourceLine site_of(const Recording& recording, const std::vector<std::string>& command, std::uint64_t launch,
                   Observer& observer);

Element array_of(std::string name, NumberType type, std::uint64_t bytes);
std::vector<Word> words_of(std::string_view bytes);

} // namespace replay::program
