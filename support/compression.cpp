#include "support/compression.hpp"

#include <memory>
#include <new>
#include <zstd.h>

namespace replay {

std::string compress(std::span<const std::byte> bytes, int level) {
    // Setting up a context, and clearing room for the worst case, can take as long as the compression.
    thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
    if (!context) throw std::bad_alloc();
    const std::size_t room = ZSTD_compressBound(bytes.size());
    const auto frame = std::make_unique_for_overwrite<char[]>(room);
    const std::size_t size = ZSTD_compressCCtx(context.get(), frame.get(), room, bytes.data(), bytes.size(), level);
    if (ZSTD_isError(size) != 0) throw std::bad_alloc(); // With that room, nothing else can fail.
    return {frame.get(), size};
}

static std::optional<std::size_t> content_size(std::string_view frame, std::size_t limit) {
    const unsigned long long size = ZSTD_getFrameContentSize(frame.data(), frame.size());
    if (size == ZSTD_CONTENTSIZE_UNKNOWN || size == ZSTD_CONTENTSIZE_ERROR || size > limit) return std::nullopt;
    // A block takes four bytes at the least, so a frame that claims more than this is not worth the memory.
    if (size / ZSTD_BLOCKSIZE_MAX > frame.size() / 4) return std::nullopt;
    return size;
}

std::optional<std::string> decompress(std::string_view frame, std::size_t limit) {
    const std::optional<std::size_t> size = content_size(frame, limit);
    if (!size) return std::nullopt;
    std::string bytes(*size, '\0');
    if (ZSTD_decompress(bytes.data(), bytes.size(), frame.data(), frame.size()) != size) return std::nullopt;
    return bytes;
}

std::optional<Frames> split_frames(std::string_view bytes, std::size_t limit) {
    Frames frames;
    do {
        const std::size_t length = ZSTD_findFrameCompressedSize(bytes.data(), bytes.size());
        if (ZSTD_isError(length) != 0) return std::nullopt;
        const std::optional<std::size_t> size =
            content_size(frames.each.emplace_back(bytes.substr(0, length)), limit - frames.content_bytes);
        if (!size) return std::nullopt;
        frames.content_bytes += *size;
        bytes.remove_prefix(length);
    } while (!bytes.empty());
    return frames;
}

} // namespace replay
