#pragma once

#include "runtime/gpu/driver.hpp"
#include "runtime/lane_memory.hpp"

#include <condition_variable>
#include <mutex>

namespace replay {

/// One of kernels::fixed_kernels(), for lanes in groups of this size, or else of the driver's own.
GpuDriver::Handle load_fixed_kernel(GpuDriver& driver, const char* name, std::uint32_t group = 0);

/// Copies images between the host's order and a device's lanes. Each thread that calls gets a pinned buffer and a queue
/// of its own, so one fills its buffer while another's crosses. A call returns when its copy is complete.
class GpuTransfers {
public:
    GpuTransfers(std::shared_ptr<GpuDriver> driver, LaneMemory lanes, std::size_t buffer_words = 1 << 19,
                 unsigned most_channels = 16);

    /// `images` has `words` words, from `offset` on, of each lane from `first` on.
    void write(std::uint32_t first, std::span<const std::byte> images, std::size_t words, std::size_t offset = 0);
    void read(std::uint32_t first, std::span<std::byte> images, std::size_t words, std::size_t offset = 0);

private:
    struct Channel {
        Word* staging = nullptr;
        std::shared_ptr<GpuDriver> queue; ///< Made on first use, as is the next.
        GpuDriver::Handle pinned;
    };
    struct Piece;
    template <typename Move>
    void for_each_piece(std::uint32_t first, std::size_t bytes, std::size_t words, std::size_t offset,
                        const Move& move);
    void transpose(const Channel& channel, const Piece& piece, bool to_state) const;
    std::shared_ptr<Channel> borrow();

    std::shared_ptr<GpuDriver> driver_;
    LaneMemory lanes_;
    std::size_t channel_words_;
    GpuDriver::Handle transpose_;
    GpuDriver::Handle staging_; ///< Of all channels.
    std::vector<Channel> channels_;
    std::mutex mutex_;
    std::condition_variable returned_;
    std::vector<Channel*> idle_;
};

} // namespace replay
