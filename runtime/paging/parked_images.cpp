#include "runtime/paging/parked_images.hpp"

#include "support/compression.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/parallel.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <filesystem>
#include <unistd.h>

namespace replay {
namespace {

constexpr std::size_t usual_piece_words = std::size_t{1} << 18;

[[noreturn]] void fail(std::string_view why) {
    throw Error("cannot keep the instances that do not fit in memory in {}: {}; set TMPDIR to a folder with more room",
                temporary_root().string(), why);
}

std::shared_ptr<std::FILE> open_nameless() {
    std::string name = (temporary_root() / "replay-XXXXXX").string();
    const int descriptor = mkstemp(name.data());
    if (descriptor < 0) fail(std::strerror(errno));
    unlink(name.c_str());
    return {fdopen(descriptor, "r+"), std::fclose};
}

/// Each piece has room for its worst case. The file system stores only what is written.
off_t place_of(std::size_t piece, std::size_t piece_words) {
    return static_cast<off_t>(piece * (2 * piece_words * sizeof(Word)));
}

} // namespace

// Pieces hold a power of two of whole images where they can, so that most writes replace whole pieces.
ParkedImages::ParkedImages(std::size_t image_words, std::uint32_t count)
    : image_words_(image_words),
      piece_words_(image_words > usual_piece_words ? usual_piece_words
                                                   : std::bit_floor(usual_piece_words / image_words) * image_words),
      sizes_(image_words * count / piece_words_ + 1), file_(open_nameless()) {}

template <typename Visit>
void ParkedImages::for_each_piece(std::uint32_t first, std::size_t words, const Visit& visit) const {
    const std::size_t start = first * image_words_;
    const std::size_t first_piece = start / piece_words_;
    parallel_for((start + words - 1) / piece_words_ + 1 - first_piece, usable_cores(), [&](std::size_t i, unsigned) {
        const std::size_t piece_start = (first_piece + i) * piece_words_;
        const std::size_t from = std::max(start, piece_start);
        visit(first_piece + i, from - piece_start, from - start,
              std::min(start + words, piece_start + piece_words_) - from);
    });
}

std::string ParkedImages::load(std::size_t piece) const {
    const std::size_t bytes = piece_words_ * sizeof(Word);
    std::string frame(sizes_[piece], '\0');
    if (frame.empty()) return frame.append(bytes, '\0');
    if (pread(fileno(file_.get()), frame.data(), frame.size(), place_of(piece, piece_words_)) < 0)
        fail(std::strerror(errno));
    std::optional<std::string> content = decompress(frame, bytes);
    if (!content || content->size() != bytes) fail("what was read back is damaged");
    return std::move(*content);
}

void ParkedImages::store(std::size_t piece, std::span<const std::byte> bytes) {
    const std::string frame = compress(bytes);
    for (std::size_t done = 0; done < frame.size();) {
        const ssize_t written = pwrite(fileno(file_.get()), frame.data() + done, frame.size() - done,
                                       place_of(piece, piece_words_) + static_cast<off_t>(done));
        if (written < 0) fail(std::strerror(errno));
        done += static_cast<std::size_t>(written);
    }
    sizes_[piece] = frame.size();
}

void ParkedImages::write(std::uint32_t first, std::span<const Word> images) {
    for_each_piece(first, images.size(),
                   [&](std::size_t piece, std::size_t within, std::size_t from, std::size_t words) {
                       if (words == piece_words_) {
                           store(piece, std::as_bytes(images.subspan(from, words)));
                           return;
                       }
                       std::string content = load(piece);
                       std::memcpy(content.data() + within * sizeof(Word), images.data() + from, words * sizeof(Word));
                       store(piece, std::as_bytes(std::span(content)));
                   });
}

void ParkedImages::read(std::uint32_t first, std::span<Word> images) const {
    for_each_piece(first, images.size(), [&](std::size_t piece, std::size_t within, std::size_t to, std::size_t words) {
        std::memcpy(images.data() + to, load(piece).data() + within * sizeof(Word), words * sizeof(Word));
    });
}

} // namespace replay
