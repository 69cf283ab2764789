#pragma once

#include "kernels/machine/tables.hpp"
#include "state/file/stream.hpp"

#include <set>

namespace replay::kernels {

/// The part of a stream that lanes are near, laid out as machine::window_word says.
class StreamWindow {
public:
    /// Logic may read so many words from any position.
    explicit StreamWindow(Word entry_words) : entry_words_(entry_words) { lay_out({}, {}); }

    std::span<const Word> words() const { return words_; }
    /// While it holds nothing, every position reads the words from this one on, which are zeros.
    static constexpr Word spare_entry = machine::window_word::directory + machine::window_word::link_words;

    struct Held {
        bool changed = false;
        std::uint64_t ahead = UINT64_MAX; ///< Each lane can go on by so many words, and read an entry there.
    };
    Held hold(const Log<LiveEntry>& ring, std::span<const std::uint64_t> positions);

private:
    void lay_out(const Log<LiveEntry>& ring, const std::set<std::uint64_t>& blocks);
    std::uint64_t ahead_of(std::uint64_t position) const;

    Word entry_words_;
    std::uint64_t size_ = 0; ///< Of the stream.
    std::vector<Word> words_;
    StreamReader reader_;
    const Log<LiveEntry>* ring_ = nullptr;
};

} // namespace replay::kernels
