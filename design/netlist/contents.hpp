// The initial contents of memories.
#pragma once

#include "design/netlist/netlist.hpp"

#include <functional>

namespace replay {

/// One word of them.
struct GivenWord {
    Word value = 0; ///< Zero where it is not defined.
    Word defined = 0;
};
GivenWord given_word(const Memory& memory, std::uint64_t word);

/// Visits the rising ranges of words outside which nothing is given.
void for_each_given_range(const Memory& memory,
                          const std::function<void(std::uint64_t first, std::uint64_t end)>& visit);

/// How generated code holds a memory that is not state. It does not depend on the contents unless they are folded.
struct ReadOnlyForm {
    std::uint64_t depth = 0; ///< The entries after these were not given.
    bool is_folded = false;  ///< Whether something reads it at a constant address, and so gets a constant.
};
/// For each memory. Those that are state have none of either.
std::vector<ReadOnlyForm> read_only_forms(const Netlist& netlist);

} // namespace replay
