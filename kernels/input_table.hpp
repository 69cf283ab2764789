#pragma once

#include "design/netlist/netlist.hpp"
#include "kernels/stream_window.hpp"

#include <set>

namespace replay::kernels {

/// The input rings as generated code reads them. An entry is its cycle in two words, then its payload, and entries lie
/// in blocks. For each ring the table starts with the count of its entries and the offset of a list that has each
/// block's offset. Of the live entries it holds only some blocks; the others read as nonsense. For a stream,
/// the offset is that of its window.
class InputTable {
public:
    explicit InputTable(const std::vector<InputRing>& rings);

    static constexpr Word block_bits = 12;
    static constexpr Word block_entries = 1U << block_bits;
    static constexpr Word blocks_word(std::uint32_t ring) { return 2 * ring; }
    static constexpr Word count_word(std::uint32_t ring) { return 2 * ring + 1; }
    static constexpr Word entry_words(std::uint32_t width) { return 2 + static_cast<Word>(words_for(width)); }

    std::span<const Word> words() const { return words_; }
    std::uint64_t presets(std::uint32_t ring) const { return rings_[ring].presets; }

    using Block = std::pair<std::uint32_t, std::uint64_t>; ///< The ring, and the number within it.
    /// Holds these blocks, and all that have preset entries. Returns whether the words have changed.
    bool hold(LiveInput live, std::set<Block> blocks);
    /// The same for the window on a stream, in which lanes stand at these positions.
    StreamWindow::Held hold_stream(LiveInput live, std::uint32_t ring, std::span<const std::uint64_t> positions);
    /// Of a window that holds nothing.
    std::span<Word> spare_entry(std::uint32_t ring);
    /// Of a block that it holds and that has live entries.
    Cycle last_cycle(const Block& block) const;

private:
    struct Ring {
        std::uint32_t width = 0;
        std::uint64_t presets = 0;
        std::size_t offset = 0; ///< Of the blocks that have preset entries alone.
        std::uint64_t count = 0;
        std::optional<StreamWindow> window;
    };
    void lay_out();

    std::vector<Ring> rings_;
    std::vector<Word> words_;
    std::size_t fixed_words_ = 0;
    std::map<Block, std::vector<Word>> held_; ///< All the other blocks.
};

} // namespace replay::kernels
