// An image's words are cut into pages: the first is its identity and history, and the others are 4 KiB of named state
// each, the last of them shorter. A page's digest is the XXH64 of its bytes.
#pragma once

#include "state/image/image.hpp"

#include <algorithm>

namespace replay {

inline std::size_t page_count(const Layout& layout) {
    return 1 + (layout.words() - layout.state_offset() + page_words - 1) / page_words;
}

/// In words. The page after the last starts at the image's end.
inline std::size_t page_start(const Layout& layout, std::size_t page) {
    return page == 0 ? 0 : std::min(layout.state_offset() + (page - 1) * page_words, layout.words());
}

inline std::size_t page_size(const Layout& layout, std::size_t page) {
    return page_start(layout, page + 1) - page_start(layout, page);
}

auto page_of(const Layout& layout, auto image, std::size_t page) {
    return image.subspan(page_start(layout, page), page_size(layout, page));
}

std::vector<std::uint64_t> page_digests(const Layout& layout, ConstImage image);

/// The digests of a set of instances. Each is a sum, modulo 2^128, of one XXH3 for each instance that covers its global
/// number. So the order of adding does not matter, and the digests of shards add up to those of the whole.
struct ImageDigests {
    Digest image;   ///< All of it.
    Digest state;   ///< Named state, cycle and status.
    Digest history; ///< History alone.

    void add(const Layout& layout, ConstImage instance) { add(layout, instance, page_digests(layout, instance)); }
    /// Of the words of `instance` it reads only the first page. Its sparse memories may come apart instead.
    void add(const Layout& layout, ConstImage instance, std::span<const std::uint64_t> pages);
    void add(std::uint64_t instance, std::span<const SparseMemory> memories);
    bool operator==(const ImageDigests&) const = default;
};

/// A layout, a run or an engine: whatever knows about how much memory one of its images takes.
template <typename T>
concept SizesImages = requires(const T& source) { source.image_bytes(); };

/// For a size that is known apart from those.
struct ImageSize {
    std::size_t bytes = 0;
    std::size_t image_bytes() const { return bytes; }
};

/// How many images fit in `bytes`, but at least one and at most `wanted`.
std::uint32_t images_within(const SizesImages auto& source, std::size_t bytes, std::uint64_t wanted) {
    const std::uint64_t fitting = bytes / source.image_bytes();
    return static_cast<std::uint32_t>(std::max<std::uint64_t>(1, std::min(fitting, wanted)));
}

/// Calls `visit(first, count)` for consecutive parts of `total` images, each small enough to hold on the host.
void for_each_chunk(const SizesImages auto& source, std::uint32_t total, const auto& visit) {
    const std::uint32_t size = total <= 1 ? 1 : images_within(source, std::size_t{16} << 20, total);
    for (std::uint32_t first = 0; first < total; first += size) visit(first, std::min(size, total - first));
}

} // namespace replay
