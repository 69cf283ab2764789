#include "design/passes/sparse_memories.hpp"

#include "design/netlist/contents.hpp"
#include "state/image/sparse_memory.hpp"
#include "support/text/numbers.hpp"

#include "design/netlist/reserved_names.hpp"
#include <algorithm>
#include <utility>

namespace replay {
namespace {

bool has_far_pieces(const Memory& memory) {
    constexpr std::uint64_t near_words = 1 << 20;
    std::uint64_t given = 0;
    for (const MemoryPiece& piece : memory.pieces) given += piece.initial.size();
    return given != 0 && memory.pieces.back().first_word > near_words + 4 * given;
}

void join_pieces(Memory& memory) {
    for (MemoryPiece& piece : std::exchange(memory.pieces, {})) {
        for (auto [whole, part] :
             {std::pair(&memory.initial, &piece.initial), std::pair(&memory.defined, &piece.defined)}) {
            whole->resize(piece.first_word);
            whole->insert(whole->end(), part->begin(), part->end());
        }
    }
    memory.is_cleared = false;
}

/// Once every bit has been given a value, as by a loop that clears them, zeros need not be kept.
void drop_zeros(Memory& memory) {
    std::uint64_t defined = 0;
    for (const MemoryPiece& piece : memory.pieces) {
        for (const Word word : piece.defined) defined += std::popcount(word);
    }
    memory.is_cleared =
        memory.is_cleared || (memory.writes.empty() && !memory.is_variable) || defined == memory.depth * memory.width;
    std::erase_if(memory.pieces, [&](const MemoryPiece& piece) {
        return memory.is_cleared && std::ranges::count(piece.initial, 0) == std::ssize(piece.initial);
    });
}

} // namespace

std::uint64_t most_dense_bytes() {
    static const std::uint64_t bytes = bytes_from_environment("REPLAY_DENSE_BYTES").value_or(1 << 20);
    return bytes;
}

bool is_worth_paging(std::uint32_t width, std::uint64_t depth) {
    // Up to here, two more loads for each access cost more than the room is worth.
    return width <= Paging::widest_entry && depth > most_dense_bytes() / (entry_stride(width) / 8);
}

void choose_if_sparse(Memory& memory) {
    memory.is_sparse =
        memory.name == machine_heap || (memory.name != machine_memory && is_worth_paging(memory.width, memory.depth) &&
                                        (memory.is_variable || !memory.writes.empty() || has_far_pieces(memory)));
    if (memory.is_sparse)
        drop_zeros(memory);
    else
        join_pieces(memory);
}

void choose_sparse_memories(Netlist& netlist) { std::ranges::for_each(netlist.memories, choose_if_sparse); }

void make_state(Memory& memory) {
    memory.is_variable = true;
    memory.is_sparse = memory.is_cleared = is_worth_paging(memory.width, memory.depth);
    for (std::size_t i = 0; i < memory.initial.size(); ++i)
        memory.initial[i] &= i < memory.defined.size() ? memory.defined[i] : 0;
    if (!memory.is_sparse) memory.initial.resize(words_for(memory.depth * entry_stride(memory.width)));
    memory.defined.resize(memory.initial.size());
    for (std::size_t i = 0; i < memory.defined.size(); ++i)
        memory.defined[i] = used_bits(memory.width, memory.depth, i);
}

} // namespace replay
