#include "kernels/stream_window.hpp"
#include "tests/state/sample_stream.hpp"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

namespace replay::test {
namespace {

namespace window_word = machine::window_word;

/// What a lane reads at a position.
std::span<const Word> seen_at(std::span<const Word> window, std::uint64_t position, Word count) {
    const std::uint64_t slot = position >> window_word::block_shift & window[window_word::block_mask];
    const Word offset = window[window_word::directory + window_word::link_words * slot + window_word::offset];
    const std::size_t start = offset + (position & window[window_word::word_mask]);
    REQUIRE(start + count <= window.size());
    return window.subspan(start, count);
}

} // namespace

TEST_CASE("a window holds the stream for as far ahead of each lane as it says") {
    std::mt19937 random(3);
    auto [words, log] = sample_stream(random);
    const std::size_t size = words.size();
    const Word entry_words = GENERATE(Word{1}, Word{9}, Word{5000});
    words.resize(size + entry_words);
    std::vector<std::uint64_t> positions(GENERATE(std::size_t{1}, std::size_t{5}, std::size_t{400}));
    for (std::uint64_t& position : positions) position = random() % (size / 2);

    kernels::StreamWindow window(entry_words);
    while (std::ranges::min(positions) < size) {
        const std::uint64_t ahead = window.hold(log, positions).ahead;
        REQUIRE(ahead > 0);
        for (std::uint64_t& position : positions) {
            const std::uint64_t most = std::min(ahead, size - position);
            if (most == 0) continue;
            for (const std::uint64_t at : {position, position + random() % most, position + most})
                REQUIRE(std::ranges::equal(seen_at(window.words(), at, entry_words),
                                           std::span(words).subspan(at, entry_words)));
            position += most - random() % 2 * (most / 2);
        }
    }
}

} // namespace replay::test
