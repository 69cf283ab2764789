// A large memory, at the cost of the pages in use.
//
// It is a Fill, which gives every word as a function of its index, and the pages that differ from that. Pages are
// shared (see Page), and so is their list, so a copy costs nothing and two memories are compared without reading their
// words. A write goes to a private copy of its page, until seal() shares that too.
//
// Example. In 8 GiB of 64-bit entries, a page has 512 entries. After `mem[1000] = 5`, the memory is its fill and
// page 1. Writing the fill's value there again leaves no page at all, so equal contents on one fill have one form and
// one digest.
#pragma once

#include "state/image/fill.hpp"
#include "state/image/page.hpp"

#include <bit>
#include <unordered_map>

namespace replay {

/// How a memory is cut into pages. Each holds a power of two of whole entries, in at most `page_words`.
struct Paging {
    std::uint32_t width = 1;
    std::uint64_t depth = 1;

    static constexpr std::uint32_t widest_entry = page_words * word_bits;

    std::uint64_t entries() const { return std::bit_floor(widest_entry / entry_stride(width)); }
    /// The last page has as many, with zeros past the memory's end.
    std::size_t words() const { return entries() * entry_stride(width) / word_bits; }
    std::uint64_t pages() const { return (depth - 1) / entries() + 1; }
    bool operator==(const Paging&) const = default;
};

class SparseMemory {
public:
    struct NumberedPage {
        std::uint64_t number = 0;
        Page::Shared page;
        bool operator==(const NumberedPage&) const = default;
    };
    /// By rising number.
    using Pages = std::vector<NumberedPage>;

    /// Two fills meet in a memory only while bisect tries initial values. Such a memory is never stored.
    struct Fills {
        Fill upper;
        Fill lower;
        std::uint64_t boundary = 0; ///< The first page of `upper`.

        const Fill& of(std::uint64_t page) const { return page < boundary ? lower : upper; }
        bool are_zero() const { return upper == Fill{} && (boundary == 0 || lower == Fill{}); }
        bool operator==(const Fills&) const = default;
    };

    SparseMemory() = default;
    /// No page may equal its fill.
    SparseMemory(Paging paging, const Fills& fills, std::shared_ptr<const Pages> pages = nullptr);

    const Paging& paging() const { return paging_; }
    const Fills& fills() const { return fills_; }

    /// Words are counted as if the memory lay whole in an image.
    Word word(std::uint64_t index) const;
    void set_word(std::uint64_t index, Word value);
    /// The private copy of a page, which lasts until the memory is sealed or assigned.
    std::span<Word> edit(std::uint64_t page);
    /// These take the words of one page.
    void read_fill(std::uint64_t page, std::span<Word> into) const;
    void read_page(std::uint64_t page, std::span<Word> into) const;
    /// Null if the words are that page's fill.
    Page::Shared page_with(std::uint64_t page, std::span<const Word> words) const;
    /// Null unless it has that page, sealed and with these words.
    Page::Shared page_if_equal(std::uint64_t page, std::span<const Word> words) const;
    /// Whether it is all zeros, as far as that shows without reading a word.
    bool is_blank() const { return pages_->empty() && edited_.empty() && fills_.are_zero(); }

    /// The pages that differ from the fill. It costs nothing once the memory is sealed.
    std::shared_ptr<const Pages> pages() const;
    void seal();
    /// A copy in which these pages, by rising number, replace its own. A null page stands for the fill.
    SparseMemory with(const Pages& changes) const;
    /// A copy with the same pages on another fill.
    SparseMemory on(const Fills& fills) const;
    /// Takes the first entries of another memory of the same shape, and of one fill.
    void take_prefix(const SparseMemory& other, std::uint64_t entries);

    std::size_t bytes_in_use() const;
    Digest digest() const;
    /// Memories with other fills are unequal, even if all their words have been made equal.
    bool operator==(const SparseMemory& other) const;

private:
    const Page* find(std::uint64_t page) const;

    Paging paging_;
    std::size_t page_size_ = page_words;
    Fills fills_;
    std::shared_ptr<const Pages> pages_;
    std::unordered_map<std::uint64_t, std::vector<Word>> edited_;
};

/// The numbers of the pages that only one list has, or in which the two differ.
std::vector<std::uint64_t> differing_pages(const SparseMemory::Pages& a, const SparseMemory::Pages& b);

/// As if they shared nothing.
std::size_t bytes_in_use(std::span<const SparseMemory> memories);

} // namespace replay
