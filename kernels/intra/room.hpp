// What a GPU offers to one lane, and what its parts cost. The times are an H100's, and only rank plans.
#pragma once

#include <cstdint>
#include <vector>

namespace replay::kernels {

struct Room {
    std::uint32_t processors = 1;
    std::uint32_t shared_bytes = 0;   ///< For one block.
    std::uint32_t cluster_blocks = 1; ///< The most that have a barrier in hardware.
    bool cooperative = false;         ///< Whether a block on each processor may wait for the others.
    std::uint32_t most_threads = 1024;
    std::uint32_t lanes = 1; ///< That share the processors.

    /// The powers of two that can wait for each other.
    std::vector<std::uint32_t> team_sizes() const {
        std::vector<std::uint32_t> sizes{1};
        while (2 * sizes.back() <= (cooperative ? processors : cluster_blocks)) sizes.push_back(2 * sizes.back());
        return sizes;
    }

    bool is_cluster(std::uint32_t blocks) const { return blocks > 1 && blocks <= cluster_blocks; }

    double barrier_nanoseconds(std::uint32_t blocks) const {
        return blocks == 1 ? 40 : is_cluster(blocks) ? 550 : 1000;
    }

    /// How many times the teams take new lanes.
    std::uint32_t turns(std::uint32_t blocks) const { return (lanes - 1) / (processors / blocks) + 1; }
};

/// For a word that another processor wrote.
inline constexpr double fetch_nanoseconds = 200;

/// The blocks that run one lane.
struct Team {
    std::uint32_t blocks = 1;
    std::uint32_t threads = 0;
    std::uint32_t shared_bytes = 0;
    double nanoseconds = 0; ///< For a cycle of all lanes.
};

} // namespace replay::kernels
