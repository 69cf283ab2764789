#pragma once

#include "state/image/layout.hpp"

#include <memory>

namespace replay {

/// Where a compiled engine keeps its lanes: as [group][word][lane], with each lane's image before its scratch.
struct LaneMemory {
    Word* state = nullptr; ///< On the host or on a device.
    std::shared_ptr<const Layout> layout;
    std::uint32_t count = 0;
    std::uint32_t group = 1;
    std::uint32_t lane_words = 0;

    /// How many groups have a lane from `first` to `last`.
    std::size_t groups_between(std::size_t first, std::size_t last) const { return last / group - first / group + 1; }
};

} // namespace replay
