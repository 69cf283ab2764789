#pragma once

#include "support/bits.hpp"

#include <array>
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

class PageFile;
class ScratchFile;

/// A page of a sparse memory. It never changes, and equal pages are one object throughout the process. So instances,
/// cycles and runs share what they have in common, and comparing two pages is comparing two pointers.
///
/// A page that is made while Spilling is on keeps its words in a temporary file, if there is room for that.
class Page {
public:
    using Shared = std::shared_ptr<const Page>;
    using Room = std::array<Word, page_words>;
    /// Any thread may call it.
    static Shared of(std::span<const Word> words);
    ~Page();
    Page(const Page&) = delete;
    Page& operator=(const Page&) = delete;

    const PageKey& key() const { return key_; }
    std::size_t size() const { return size_; }
    Word word(std::size_t index) const { return file_ ? spilled_word(index) : words_[index]; }
    /// They are read into the room only if they are not in memory.
    std::span<const Word> words(std::span<Word> room) const;
    /// Null unless it is spilled. It is then the slot of 4 KiB with this number.
    const ScratchFile* file() const;
    std::size_t slot() const { return slot_; }

private:
    Page(const PageKey& key, std::span<const Word> words);
    Word spilled_word(std::size_t index) const;

    PageKey key_;
    std::unique_ptr<Word[]> words_; // NOLINT(*-avoid-c-arrays): a vector would add a third to a spilled page.
    std::shared_ptr<PageFile> file_;
    std::uint32_t slot_ = 0;
    std::uint32_t size_;
};

} // namespace replay
