#pragma once

#include "runtime/gpu/driver.hpp"
#include "runtime/lane_memory.hpp"

#include <future>

namespace replay {

/// Engine::snapshot() on a device. While the lanes stand still it hashes their pages and packs those that changed into
/// spare memory. Only copies are left to run beside the next batch, since that may fill the device and keep any other
/// kernel waiting. If the spare memory cannot hold them all, the lanes wait until the last part is packed.
class GpuSnapshots {
public:
    /// About `buffer_words` cross at a time, to two pinned buffers in turn.
    GpuSnapshots(std::shared_ptr<GpuDriver> driver, LaneMemory lanes, std::size_t buffer_words = 1 << 22);

    void take(const Engine::TakeSnapshot& take);

private:
    struct Memory;
    class Part;
    void find_changes();
    void make_room();
    void pack(std::size_t first_segment, std::size_t end_segment);

    std::shared_ptr<GpuDriver> driver_;
    LaneMemory lanes_;
    GpuDriver::Handle hash_;
    GpuDriver::Handle place_;
    GpuDriver::Handle pack_;
    std::shared_ptr<Memory> memory_;
    std::future<void> part_done_; ///< Ready once the last part no longer needs that memory.
};

} // namespace replay
