#pragma once

#include "kernels/machine/live_host.hpp"
#include "support/bits.hpp"

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace replay {

/// One message of a design, and the host's reply. It is read whole before any of the reply is given.
class Exchange {
public:
    /// The next words of the message, until the next call. Throws Error if there are not so many.
    virtual std::span<const Word> take(std::size_t count) = 0;
    Word take_word() { return take(1)[0]; }
    std::uint64_t take_long() {
        const std::span<const Word> words = take(2);
        return words[0] | std::uint64_t{words[1]} << word_bits;
    }

    void give(Word word) { given.push_back(word); }
    void give_long(std::uint64_t value) {
        give(static_cast<Word>(value));
        give(static_cast<Word>(value >> word_bits));
    }
    /// If the exchange is repeated from a log: the word that was given next then.
    virtual std::optional<Word> logged_word() { return {}; }

    std::vector<Word> given;
    const machine::Caller* caller = nullptr; ///< Null if it is repeated.

protected:
    ~Exchange() = default;
};

/// The user's code, as a design's process machine talks to it.
class HostCode {
public:
    virtual ~HostCode() = default;

    /// It runs on the thread that runs the lane, and may throw.
    virtual void answer(Exchange& exchange) = 0;

    // A run that is resumed first repeats all exchanges of its log, to bring the code's state back.
    virtual void begin_repeating() {}
    virtual void end_repeating() {}
    /// For a message: what has answered last.
    virtual std::string last_answerer() const { return "the host code"; }
};

} // namespace replay
