#pragma once

#include "kernels/activity/graph.hpp"

namespace replay::kernels {

/// Nodes that run together or not at all.
struct Block {
    /// Where a block can sleep, it has a bit that says that it is awake. Running clears it.
    enum class Waking : std::uint8_t {
        never_sleeps,
        on_reads,  ///< When a guard changes, or a signal that one of its nodes watches.
        on_guards, ///< When a guard changes, and in the next cycle whenever it has run.
    };
    std::vector<std::uint32_t> nodes; ///< In the order of their section.
    std::optional<Ref> domain;
    Waking waking = Waking::never_sleeps;
    std::vector<Condition> guards; ///< It runs only if they all hold.
    Samples awake;                 ///< As the profile has it.
    Samples runs;
    double work = 0; ///< In machine instructions, roughly.
    double cost = 0; ///< The same in an average sample, with its tests.
};

/// Divides each section into blocks of up to `most_nodes`, so that the profiled cycles would have cost little, and
/// lists them in the order in which to run them.
std::vector<std::vector<Block>> find_blocks(const Graph& graph, std::uint32_t most_nodes);

/// Whether a block is awake so seldom that it should lie out of the way, with others of its kind.
bool is_cold(const Block& block);

} // namespace replay::kernels
