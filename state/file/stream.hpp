// A stream of words in a run's input log, for what host code has told a design. It is the live entries of one ring,
// each a chunk: two words with its position in the stream, its count of words, a count of bytes, and a zstd frame of
// so many. Chunks stay compressed until they are read, so a long stream is cheap to copy and to hold.
#pragma once

#include "state/file/catalog.hpp"

namespace replay {

/// Appends at least one chunk. The stream is then complete up to `cycle`.
void log_words(Log<LiveEntry>& log, std::uint32_t ring, Cycle cycle, std::uint64_t position,
               std::span<const Word> words);

// These take the entries of one ring, and throw Error if those are no stream.

std::uint64_t stream_size(const Log<LiveEntry>& ring);
/// The cycle up to which it is complete.
Cycle stream_end(const Log<LiveEntry>& ring);
/// Whether the shorter is the start of the longer.
bool streams_agree(const Log<LiveEntry>& a, const Log<LiveEntry>& b);
/// Appends its first `size` words, as they were at `cycle`.
void copy_stream(const Log<LiveEntry>& from, std::uint64_t size, Cycle cycle, Log<LiveEntry>& log, std::uint32_t ring);

/// It keeps the last chunk, so reading on is quick.
class StreamReader {
public:
    /// Returns how many of the words the stream has. The rest become zeros.
    std::size_t read(const Log<LiveEntry>& ring, std::uint64_t position, std::span<Word> words);
    /// Must come before it is given another log.
    void forget() { *this = {}; }

private:
    bool take_chunk(const Log<LiveEntry>& ring, std::uint64_t position);

    std::uint64_t index_ = 0; ///< Of the next chunk.
    std::uint64_t start_ = 0;
    std::string bytes_;
};

} // namespace replay
