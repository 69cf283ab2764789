// Gives each block a compact tile of repeats, and decides how many cycles pass between their meetings.
#pragma once

#include "kernels/intra/repeats.hpp"
#include "kernels/intra/room.hpp"

namespace replay::kernels {

/// Threads that have one shape. On hardware with wider warps, two shapes may share one and take turns.
inline constexpr std::uint32_t row_threads = 32;

struct Tiling {
    Team team;
    std::uint32_t stride = 1;               ///< See kernels/device/repeats.inc.
    std::vector<std::uint32_t> per_thread;  ///< For each shape, how many of its repeats a thread runs.
    std::vector<std::uint32_t> owners;      ///< For each repeat, its block.
    std::vector<std::vector<Word>> members; ///< For each block, in order: the repeats that it owns or borrows.
};

/// The fastest with one of these numbers of blocks, which are powers of two in rising order. Nothing if none fits.
std::optional<Tiling> find_tiling(const Repeats& repeats, const Room& room, std::span<const std::uint32_t> team_sizes);

} // namespace replay::kernels
