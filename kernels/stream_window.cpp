#include "kernels/stream_window.hpp"

#include "support/error.hpp"

#include <bit>
#include <utility>

namespace replay::kernels {
namespace {

namespace window_word = machine::window_word;
constexpr std::uint64_t window_block_words = std::uint64_t{1} << window_word::block_shift;

/// The smallest with which no two blocks share a link.
Word directory_mask(const std::set<std::uint64_t>& blocks) {
    for (std::uint64_t size = std::bit_ceil(blocks.size());; size *= 2) {
        if (size > 1 << 26) throw Error("the lanes stand too far apart in the log of the host code");
        std::vector<bool> taken(size);
        const auto collides = [&](std::uint64_t block) {
            const bool was_taken = taken[block % size];
            taken[block % size] = true;
            return was_taken;
        };
        if (std::ranges::none_of(blocks, collides)) return static_cast<Word>(size - 1);
    }
}

} // namespace

std::uint64_t StreamWindow::ahead_of(std::uint64_t position) const {
    if (words_[window_word::word_mask] == 0) return position >= size_ ? UINT64_MAX : 0;
    const std::uint64_t block = position / window_block_words;
    const Word* const link = &words_[window_word::directory + window_word::link_words * (block & words_[0])];
    const std::uint64_t end = block * window_block_words + link[window_word::count];
    if (link[window_word::block] != static_cast<Word>(block)) return 0;
    return end >= size_ ? UINT64_MAX : end - std::min(end, position + entry_words_);
}

StreamWindow::Held StreamWindow::hold(const Log<LiveEntry>& ring, std::span<const std::uint64_t> positions) {
    constexpr std::uint64_t budget = 1 << 10;
    const std::uint64_t length = std::clamp<std::uint64_t>(budget / (positions.size() + 1), 3, 32);
    const auto least_ahead = [&] {
        std::uint64_t least = UINT64_MAX;
        for (const std::uint64_t position : positions) least = std::min(least, ahead_of(position));
        return least;
    };
    const std::uint64_t size = stream_size(ring);
    const bool is_other = std::exchange(ring_, &ring) != &ring || size < size_;
    if (is_other) reader_.forget();
    const bool is_needed = std::ranges::any_of(positions, [&](std::uint64_t position) { return position < size; });
    if (std::exchange(size_, size) == size && !is_other && is_needed == (words_[window_word::word_mask] != 0))
        if (const std::uint64_t ahead = least_ahead(); ahead >= length / 3 * window_block_words)
            return {.ahead = ahead};

    std::set<std::uint64_t> blocks;
    for (const std::uint64_t position : is_needed ? positions : std::span<const std::uint64_t>()) {
        const std::uint64_t first = position / window_block_words;
        const std::uint64_t end = first + length + 2 * entry_words_ / window_block_words;
        for (std::uint64_t block = first; block < end && (block == first || block <= size / window_block_words);
             ++block)
            blocks.insert(block);
    }
    lay_out(ring, blocks);
    return {.changed = true, .ahead = least_ahead()};
}

void StreamWindow::lay_out(const Log<LiveEntry>& ring, const std::set<std::uint64_t>& blocks) {
    const Word mask = directory_mask(blocks);
    const std::size_t data = window_word::directory + window_word::link_words * (std::size_t{mask} + 1);
    words_.assign({mask, blocks.empty() ? 0 : static_cast<Word>(window_block_words - 1)});
    // A lane that has ended may look anywhere, so every link leads to some block.
    while (words_.size() < data) words_.insert(words_.end(), {static_cast<Word>(data), machine::none, 0});
    if (blocks.empty()) words_.resize(data + entry_words_);
    for (auto next = blocks.begin(); next != blocks.end();) {
        const std::uint64_t first = *next;
        std::uint64_t count = 0;
        for (; next != blocks.end() && *next == first + count; ++next) ++count;
        const std::size_t start = words_.size();
        if (start + count * window_block_words > INT32_MAX) throw Error("the run's inputs exceed the limit of 8 GiB");
        words_.resize(start + count * window_block_words + entry_words_);
        const std::size_t read = reader_.read(ring, first * window_block_words,
                                              std::span(words_).subspan(start, count * window_block_words));
        for (std::uint64_t i = 0; i < count; ++i) {
            Word* const link = &words_[window_word::directory + window_word::link_words * ((first + i) & mask)];
            link[window_word::offset] = static_cast<Word>(start + i * window_block_words);
            link[window_word::block] = static_cast<Word>(first + i);
            link[window_word::count] = static_cast<Word>(read - std::min(read, i * window_block_words));
        }
    }
}

} // namespace replay::kernels
