#pragma once

#include "state/file/stream.hpp"

#include <random>

namespace replay::test {

struct SampleStream {
    std::vector<Word> words;
    Log<LiveEntry> log;
};

/// Random words, logged in parts that are empty, short, and longer than a chunk.
inline SampleStream sample_stream(std::mt19937& random) {
    SampleStream sample;
    Cycle cycle;
    for (const int length : {3, 0, 70'000, 1, 0, 4096, 200'000, 65'536, 17}) {
        const std::size_t start = sample.words.size();
        for (int i = 0; i < length; ++i) sample.words.push_back(static_cast<Word>(random()));
        cycle = cycle + 1;
        log_words(sample.log, 0, cycle, start, std::span(sample.words).subspan(start));
    }
    return sample;
}

} // namespace replay::test
