// How large a netlist may be. A few bytes of a design file can ask for any size, so these keep arithmetic on sizes from
// wrapping, and refuse at once what could never run. docs/reference/design-file.md lists them.
#pragma once

#include "design/netlist/netlist.hpp"
#include "support/error.hpp"

namespace replay {

inline constexpr std::uint32_t max_net_width = 1U << 24;
/// For what costs the square of its width: products, quotients and decimal digits.
inline constexpr std::uint32_t max_product_width = 1U << 16;
/// Of all nets and registers, and again of each use of a net other than by a cell. So any of them can be joined into
/// one value, whose width has 32 bits.
inline constexpr std::uint64_t max_total_width = std::uint64_t{1} << 32;

inline constexpr std::uint64_t max_memory_depth = std::uint64_t{1} << 40;
/// A terabyte. Its directory of pages then takes up to 2 MiB of each lane.
inline constexpr std::uint64_t max_memory_bits = std::uint64_t{1} << 43;
inline constexpr std::uint64_t max_total_memory_bits = std::uint64_t{1} << 45;
/// Of those that are not sparse.
inline constexpr std::uint64_t max_dense_memory_bits = std::uint64_t{1} << 40;
inline constexpr std::int64_t max_memory_base = std::int64_t{1} << 60;

/// For half periods and phases.
inline constexpr std::uint64_t max_clock_ticks = std::uint64_t{1} << 56;
/// How often one clock may change in a cycle.
inline constexpr std::uint64_t max_edges_per_cycle = 1U << 20;

/// For each of clocks, rings, input rings, tables, live links and names of files to read.
inline constexpr std::size_t max_streams = 1U << 14;
inline constexpr std::size_t max_folders = 16;
inline constexpr std::size_t max_name_bytes = 1U << 16;
inline constexpr std::size_t max_path_bytes = 4096;
/// The widths and decimals of one format, added up.
inline constexpr std::uint64_t max_padding = 1U << 24;

/// Of the operands and scopes that instructions name and the registers of variables, each counted at every use.
inline constexpr std::uint64_t max_machine_references = 1U << 28;

class TooLarge : public Error {
public:
    using Error::Error;
};

/// Throws TooLarge. It takes any netlist, valid or not, and leaves formats and the times of clocks to validate().
void check_limits(const Netlist& netlist);

} // namespace replay
