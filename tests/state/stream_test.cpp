// A stream in the input log against a plain vector.
#include "state/file/stream.hpp"
#include "tests/state/sample_stream.hpp"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>

namespace replay::test {

TEST_CASE("a stream reads as its words from any position, with zeros past its end") {
    std::mt19937 random(1);
    const auto [words, log] = sample_stream(random);
    REQUIRE(stream_size(log) == words.size());
    StreamReader reader;
    for (int i = 0; i < 200; ++i) {
        const std::size_t position = random() % (words.size() + 1000);
        std::vector<Word> read(1 + random() % (i % 4 == 0 ? 150'000 : 50), 1);
        const std::span<const Word> rest = std::span(words).subspan(std::min(position, words.size()));
        std::vector<Word> expected(rest.begin(), rest.end());
        expected.resize(read.size());
        REQUIRE(reader.read(log, position, read) == std::min(read.size(), rest.size()));
        REQUIRE(read == expected);
    }
}

TEST_CASE("a copy of a stream's start agrees with it until another word follows") {
    std::mt19937 random(2);
    const auto [words, log] = sample_stream(random);
    for (const std::size_t size :
         {std::size_t{0}, std::size_t{3}, std::size_t{4}, words.size() / 2, words.size() - 1}) {
        Log<LiveEntry> copy;
        copy_stream(log, size, Cycle{2}, copy, 0);
        REQUIRE(stream_size(copy) == size);
        REQUIRE(stream_end(copy) == Cycle{2});
        REQUIRE(streams_agree(log, copy));
        log_words(copy, 0, Cycle{3}, size, std::vector<Word>{words[size] + 1});
        REQUIRE(!streams_agree(log, copy));
    }
}

TEST_CASE("a stream with a gap is refused") {
    Log<LiveEntry> log;
    std::vector<Word> words(10, 7);
    log_words(log, 0, Cycle{1}, 0, words);
    log_words(log, 0, Cycle{2}, 11, words);
    CHECK_THROWS(StreamReader().read(log, 5, words));
}

} // namespace replay::test
