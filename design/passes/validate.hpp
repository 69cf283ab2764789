#pragma once

#include "design/netlist.hpp"

namespace replay {

inline constexpr std::uint32_t max_net_width = 1U << 24;
inline constexpr std::uint64_t max_memory_bits = std::uint64_t{1} << 38;
/// For half periods and phases.
inline constexpr std::uint64_t max_clock_ticks = std::uint64_t{1} << 56;
/// How often one clock may change in a cycle.
inline constexpr std::uint64_t max_edges_per_cycle = 1U << 20;

/// Throws Error unless the netlist is finished, keeps every rule of netlist.hpp, and is within the limits above.
void validate(const Netlist& netlist);

} // namespace replay
