#include "design/netlist/contents.hpp"

#include <algorithm>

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

} // namespace replay
