#pragma once

#include "design/netlist/netlist.hpp"

namespace replay {

/// 1 MiB, or REPLAY_DENSE_BYTES.
std::uint64_t most_dense_bytes();

/// Whether a memory that is written is larger than that.
bool is_worth_paging(std::uint32_t width, std::uint64_t depth);

/// Makes such memories sparse, and also those that are never written if their contents lie far apart. The choice is
/// stored with the design, since it decides the digests of its runs. It takes any memory with all its contents in
/// `pieces`.
void choose_sparse_memories(Netlist& netlist);
void choose_if_sparse(Memory& memory);

/// For a read-only memory that something outside the design may write. Its undefined bits stay 0.
void make_state(Memory& memory);

} // namespace replay
