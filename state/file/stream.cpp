#include "state/file/stream.hpp"

#include "state/image/image.hpp"
#include "support/compression.hpp"
#include "support/error.hpp"

#include <cstring>

namespace replay {
namespace {

constexpr std::size_t chunk_header_words = 4;
constexpr std::size_t most_chunk_words = 1 << 16;

[[noreturn]] void refuse_stream() { throw Error("the run's log of its host code is not valid"); }

struct Chunk {
    Chunk(const Log<LiveEntry>& ring, std::uint64_t index) : held(ring.piece_with(index)) {
        const InputEntry& entry = held[index - held.start].entry;
        const std::span<const Word> words = entry.payload.words();
        if (words.size() < chunk_header_words || words[2] > most_chunk_words ||
            words.size() != chunk_header_words + words_for(std::uint64_t{8} * words[3]))
            refuse_stream();
        cycle = entry.cycle;
        start = read64(words, 0);
        end = start + words[2];
        frame = {reinterpret_cast<const char*>(words.data() + chunk_header_words), words[3]};
        if (end < start) refuse_stream();
    }

    Log<LiveEntry>::Held held;
    Cycle cycle;
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::string_view frame;
};

} // namespace

void log_words(Log<LiveEntry>& log, std::uint32_t ring, Cycle cycle, std::uint64_t position,
               std::span<const Word> words) {
    do {
        const std::span<const Word> part = words.first(std::min(words.size(), most_chunk_words));
        const std::string frame = part.empty() ? "" : compress(std::as_bytes(part));
        std::vector<Word> chunk(chunk_header_words + words_for(8 * frame.size()));
        write64(chunk, 0, position);
        chunk[2] = static_cast<Word>(part.size());
        chunk[3] = static_cast<Word>(frame.size());
        frame.copy(reinterpret_cast<char*>(chunk.data() + chunk_header_words), frame.size());
        log.push_back({ring, {cycle, Bits(static_cast<std::uint32_t>(chunk.size() * word_bits), chunk)}});
        position += part.size();
        words = words.subspan(part.size());
    } while (!words.empty());
}

std::uint64_t stream_size(const Log<LiveEntry>& ring) { return ring.empty() ? 0 : Chunk(ring, ring.size() - 1).end; }

Cycle stream_end(const Log<LiveEntry>& ring) { return ring.empty() ? Cycle{} : Chunk(ring, ring.size() - 1).cycle; }

bool streams_agree(const Log<LiveEntry>& a, const Log<LiveEntry>& b) {
    StreamReader ours;
    StreamReader theirs;
    std::vector<Word> left;
    std::vector<Word> right;
    const std::uint64_t size = std::min(stream_size(a), stream_size(b));
    for (std::uint64_t position = 0; position < size && left == right; position += left.size()) {
        left.resize(std::min<std::uint64_t>(size - position, most_chunk_words));
        right.resize(left.size());
        ours.read(a, position, left);
        theirs.read(b, position, right);
    }
    return left == right;
}

void copy_stream(const Log<LiveEntry>& from, std::uint64_t size, Cycle cycle, Log<LiveEntry>& log, std::uint32_t ring) {
    for (std::uint64_t index = 0; const LiveEntry& one : from) {
        const Chunk chunk(from, index++);
        if (chunk.end < size) {
            log.push_back({ring, {std::min(cycle, one.entry.cycle), one.entry.payload}});
            continue;
        }
        if (chunk.start > size) refuse_stream();
        std::vector<Word> words(size - chunk.start);
        StreamReader().read(from, chunk.start, words);
        return log_words(log, ring, cycle, chunk.start, words);
    }
}

bool StreamReader::take_chunk(const Log<LiveEntry>& ring, std::uint64_t position) {
    const auto is_before = [&](std::uint64_t index) { return Chunk(ring, index).end <= position; };
    if (position != start_ + bytes_.size() / sizeof(Word) || index_ >= ring.size() || is_before(index_)) {
        if (position >= stream_size(ring)) return false;
        const auto indices = std::views::iota(std::size_t{0}, static_cast<std::size_t>(ring.size()));
        index_ = static_cast<std::uint64_t>(std::ranges::partition_point(indices, is_before) - indices.begin());
        if (index_ == ring.size()) refuse_stream();
    }
    const Chunk chunk(ring, index_++);
    const std::size_t size = (chunk.end - chunk.start) * sizeof(Word);
    std::optional<std::string> bytes = decompress(chunk.frame, size);
    if (!bytes || bytes->size() != size || position < chunk.start || position >= chunk.end) refuse_stream();
    start_ = chunk.start;
    bytes_ = std::move(*bytes);
    return true;
}

std::size_t StreamReader::read(const Log<LiveEntry>& ring, std::uint64_t position, std::span<Word> words) {
    std::size_t done = 0;
    while (done < words.size() && (position - start_ < bytes_.size() / sizeof(Word) || take_chunk(ring, position))) {
        const std::size_t count = std::min(words.size() - done, bytes_.size() / sizeof(Word) - (position - start_));
        std::memcpy(&words[done], &bytes_[(position - start_) * sizeof(Word)], count * sizeof(Word));
        done += count;
        position += count;
    }
    std::ranges::fill(words.subspan(done), 0);
    return done;
}

} // namespace replay
