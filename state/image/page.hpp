#pragma once

#include "support/bits.hpp"

#include <memory>

namespace replay {

inline constexpr std::size_t page_words = 1024;

/// What tells pages apart: two 64-bit hashes of different construction. No page is taken to have the key {0, 0}.
struct PageKey {
    std::uint64_t digest = 0; ///< The XXH64 of its bytes.
    std::uint64_t check = 0;  ///< Never stored, so it may change between versions. kernels/device/pages.inc has it too.

    static PageKey of(std::span<const Word> page);
    bool operator==(const PageKey&) const = default;

    struct Hash {
        std::size_t operator()(const PageKey& key) const { return key.digest; }
    };
};

/// A page of a sparse memory. It never changes, and equal pages are one object throughout the process. So instances,
/// cycles and runs share what they have in common, and comparing two pages is comparing two pointers.
class Page {
public:
    using Shared = std::shared_ptr<const Page>;
    /// Any thread may call it.
    static Shared of(std::span<const Word> words);

    const PageKey& key() const { return key_; }
    std::span<const Word> words() const { return words_; }

private:
    Page(const PageKey& key, std::span<const Word> words) : key_(key), words_(words.begin(), words.end()) {}

    PageKey key_;
    std::vector<Word> words_;
};

} // namespace replay
