#pragma once

#include "kernels/hot_cold/graph.hpp"
#include "kernels/hot_cold/sizes.hpp"

namespace replay::kernels::hot_cold {

/// The nodes of one function.
struct Block {
    struct Step {
        std::uint32_t node;
        std::optional<Condition> guard; ///< In hot logic, a warp skips it unless this holds.
    };
    bool is_hot = false;
    std::vector<Step> steps;
};

/// In the order in which they run.
std::vector<Block> schedule(const Graph& graph, const HotColdSizes& sizes);

} // namespace replay::kernels::hot_cold
