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
    /// If it is not, it is kept from now on.
    bool is_as_kept(std::size_t slot, std::span<const Word> page);
    void find_changes();

    LaneMemory lanes_;
    std::size_t part_words_;
    std::size_t pages_;
    /// A copy of small images from the last time, since comparing a page is ten times quicker than hashing it.
    std::vector<Word> kept_;
    // For each slot.
    std::vector<PageKey> keys_;
    std::vector<std::uint32_t> places_; ///< PageRun::left_out, or where its words start in its part.
};

} // namespace replay
