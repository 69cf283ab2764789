#pragma once

#include "runtime/engine.hpp"
#include "runtime/lane_memory.hpp"
#include "state/image/snapshot.hpp"

namespace replay {

/// Engine::snapshot() on the host. All cores hash the pages where they lie, and then copy those that changed.
class CpuSnapshots {
public:
    explicit CpuSnapshots(LaneMemory lanes, std::size_t part_words = 1 << 22);

    void take(const Engine::TakeSnapshot& take);

private:
    template <typename Visit>
    void for_each_page(std::size_t first, std::size_t end, std::size_t words, const Visit& visit) const;
    void find_changes();

    LaneMemory lanes_;
    std::size_t part_words_;
    std::size_t pages_;
    // For each slot.
    std::vector<PageKey> keys_;
    std::vector<std::uint32_t> places_; ///< PageRun::left_out, or where its words start in its part.
};

} // namespace replay
