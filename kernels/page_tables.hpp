// How a lane of a compiled engine holds its sparse memories.
//
// Goal. Generated code reads and writes a memory of gigabytes with plain loads and stores, so that every backend and
// every optimiser handles it as it is, and a first write to a page needs no loop that copies or fills.
//
// Method. A word of the memory is `own ^ under`.
//
//   under   The word of a page that all lanes share, from the ROM. If there is no such page, the word of the fill.
//   own     The word of a page in the lane's pool, which starts as zeros. If there is no such page, 0.
//
// Both are found through two levels: a directory has an entry for each 1,024 pages, which leads to a leaf, whose entry
// leads to the page. An entry of 0 leads to a page of zeros, so a look-up has no branch. A first write takes the next
// slot of the pool for the page, and before it one for the leaf if that is missing too. A lane whose pool may not last
// another cycle sets its status to `paused`, and the engine makes room.
//
//   a lane    image | zeros | head: next free slot, limit, fills, directories | scratch | pool
//   the ROM   zeros | directories | the design's read-only memories, and tables | shared pages and their leaves
//
// Example. All lanes were loaded with firmware in page 3, whose first word is 0x13, and lane 0 writes 0x17 there. It
// takes two slots, a leaf and a page, and stores 0x04. It then reads 0x04 ^ 0x13, and the others read 0 ^ 0x13.
#pragma once

#include "state/image/image.hpp"

namespace replay::kernels {

struct PageTables {
    /// No image has it: the engine takes it away again before its batch returns.
    static constexpr Word paused = 4;
    static constexpr Word leaf_bits = 10;
    static constexpr Word slot_words = page_words;
    static_assert(1U << leaf_bits == slot_words);

    /// The words that say how a memory is filled. The last four are there twice: for the upper pages, and the lower.
    enum FillWord : std::uint8_t { is_filled, boundary, ones, random, key_low, key_high };
    static constexpr Word words_of_a_fill = 4;
    static constexpr Word fill_words = ones + 2 * words_of_a_fill;

    /// Offsets in the lane. Each of the first three is a region of the program.
    struct Place {
        Word tables = 0; ///< What the entries of its directory count from.
        Word data = 0;   ///< What those of its leaves count from.
        Word fills = 0;
        Word directory = 0;
        Word shared_directory = 0; ///< In the ROM, where all entries count from the start.
        Word directory_words = 0;
        Paging paging;
    };

    explicit PageTables(const Layout& layout);

    std::vector<Place> places; ///< By Element::sparse_index.
    Word next_free = 0;        ///< The head starts with this word, which holds the offset of a slot.
    Word limit = 0;            ///< The lane pauses when the word before exceeds this one.
    Word end = 0;              ///< Of the head, or of the image if there are no sparse memories.
    Word rom_words = 0;
    std::uint64_t most_slots = 0; ///< With every page in use.

    std::size_t head_words() const { return end - next_free; }
};

/// What lies under a lane's own pages: the shared ones, on the lane's fill.
SparseMemory under(const SparseMemory& shared, const SparseMemory::Fills& fills);

SparseMemory::Fills read_fills(std::span<const Word> words);

/// The words of a pool, and of the directories that lead there, for some sparse memories. They must outlive it.
class PoolWriter {
public:
    /// For a lane.
    PoolWriter(const PageTables& tables, std::span<const SparseMemory> own, std::span<const SparseMemory> shared);
    /// For the ROM.
    PoolWriter(const PageTables& tables, std::span<const SparseMemory> shared) : PoolWriter(tables, shared, {}) {}

    std::size_t slots() const { return slots_.size(); }
    // These write to zeros. `pool` is the offset of the first slot.
    void write_head(std::span<Word> head, Word pool, Word limit) const;
    void write_shared_directories(std::span<Word> rom, Word pool) const;
    void write_slot(std::size_t slot, std::span<Word> words, Word pool) const;

private:
    /// A leaf comes right before its pages, and has the number of the first.
    struct Slot {
        std::uint32_t memory;
        bool is_leaf;
        std::uint64_t page;
    };
    bool is_for_rom() const { return unders_.empty(); }

    const PageTables& tables_;
    std::span<const SparseMemory> memories_;
    std::vector<SparseMemory> unders_;
    std::vector<Slot> slots_;
};

/// The other way, for a lane. It takes the slots in their order, in which each leaf comes before its pages.
class PoolReader {
public:
    /// `likely` may have memories that share most pages with the lane's, which then need no hashing.
    PoolReader(const PageTables& tables, std::span<const Word> head, Word pool, std::span<const SparseMemory> shared,
               std::span<const SparseMemory> likely = {});

    std::size_t slots() const { return slots_.size(); }
    void read_slot(std::size_t slot, std::span<const Word> words);
    void finish(std::span<SparseMemory> into);

private:
    struct Slot {
        std::uint32_t memory = 0;
        bool is_leaf = false;
        std::uint64_t page = 0;
    };
    void note(Word offset, const Slot& slot);

    const PageTables& tables_;
    Word pool_;
    std::span<const SparseMemory> likely_;
    std::vector<SparseMemory> unders_;
    std::vector<Slot> slots_;
    std::vector<SparseMemory::Pages> changes_;
};

/// The words of a lane that shares nothing and has no scratch, for profiling. Its memories are empty if they are large.
std::vector<Word> lane_to_profile(const Layout& layout, ConstImage image);

} // namespace replay::kernels
