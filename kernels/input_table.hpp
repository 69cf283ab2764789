#pragma once

#include "design/netlist/netlist.hpp"

namespace replay::kernels {

/// The input rings as generated code reads them. For each ring the table starts with the offset and the count of its
/// entries. An entry is its cycle in two words, then its payload.
class InputTable {
public:
    explicit InputTable(const std::vector<InputRing>& rings);

    void append(std::uint32_t ring, std::span<const InputEntry> entries);
    std::span<const Word> words() const { return words_; }

    static constexpr Word offset_word(std::uint32_t ring) { return 2 * ring; }
    static constexpr Word count_word(std::uint32_t ring) { return 2 * ring + 1; }
    static constexpr Word entry_words(std::uint32_t width) { return 2 + static_cast<Word>(words_for(width)); }

private:
    std::vector<std::uint32_t> widths_;
    std::vector<Word> words_;
};

} // namespace replay::kernels
