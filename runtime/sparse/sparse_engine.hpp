#pragma once

#include "runtime/compiled_engine.hpp"

namespace replay {

/// Where the lanes of a design with sparse memories lie.
struct LaneHome {
    /// The code for lanes that have about so many words each.
    std::function<kernels::Kernel(std::size_t lane_words)> kernel;
    std::function<std::unique_ptr<CompiledEngine>(kernels::Kernel kernel)> engine;
    std::function<std::uint64_t()> free_bytes;
    std::string name;     ///< For messages.
    bool is_lazy = false; ///< Whether memory is taken only as it is touched.
};

/// A pool is so many times its heap, as the machine takes no step unless it could write three times as much again.
inline constexpr std::uint64_t heap_pool_factor = 5;

/// A compiled engine with a pool for the pages that each lane writes. Whenever a lane runs short, all move to a new
/// engine with larger pools. If there is no room for that, it throws Error.
/// `lane_bytes` is what a lane is expected to take, its image included.
std::unique_ptr<Engine> make_sparse_engine(std::shared_ptr<const Layout> layout, std::uint32_t lanes, LaneHome home,
                                           std::size_t lane_bytes);

} // namespace replay
