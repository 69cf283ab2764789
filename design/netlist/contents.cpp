#include "design/netlist/contents.hpp"

#include <algorithm>
#include <bit>

namespace replay {

GivenWord given_word(const Memory& memory, std::uint64_t word) {
    const auto word_in = [&](const auto& contents, std::uint64_t index) {
        const Word defined = index < contents.defined.size() ? contents.defined[index] : 0;
        return GivenWord{.value = index < contents.initial.size() ? contents.initial[index] & defined : 0,
                         .defined = memory.is_cleared ? ~Word{0} : (index < contents.initial.size() ? defined : 0)};
    };
    const auto after = std::ranges::upper_bound(memory.pieces, word, {}, &MemoryPiece::first_word);
    return after == memory.pieces.begin() ? word_in(memory, word) : word_in(after[-1], word - after[-1].first_word);
}

void for_each_given_range(const Memory& memory,
                          const std::function<void(std::uint64_t first, std::uint64_t end)>& visit) {
    if (!memory.initial.empty()) visit(0, memory.initial.size());
    for (const MemoryPiece& piece : memory.pieces) visit(piece.first_word, piece.first_word + piece.initial.size());
}

std::vector<ReadOnlyForm> read_only_forms(const Netlist& netlist) {
    constexpr std::uint64_t least_bits = 8 << 20; // Firmware of any size up to here shares one form.
    std::vector<ReadOnlyForm> forms;
    for (const Memory& memory : netlist.memories) {
        const std::uint64_t given = memory.is_state() ? 0 : std::min(memory.initial.size(), memory.defined.size());
        const std::uint64_t bits = given == 0 ? 0 : std::bit_ceil(std::max(given * word_bits, least_bits));
        const std::uint64_t stride = entry_stride(memory.width);
        forms.push_back({.depth = std::min(memory.depth, (bits + stride - 1) / stride)});
    }
    for (const Cell& cell : netlist.cells)
        if (cell.op == Op::read && forms[cell.index].depth != 0 && netlist.cell(cell.args[0]).op == Op::constant)
            forms[cell.index].is_folded = true;
    return forms;
}

} // namespace replay
