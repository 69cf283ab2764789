#include "runtime/gpu/transfers.hpp"

#include "kernels/device/launch.hpp"
#include "kernels/emit/kernel.hpp"
#include "support/parallel.hpp"

#include <algorithm>
#include <cstring>

namespace replay {
namespace {

constexpr std::uint32_t transpose_threads = 256;

} // namespace

GpuDriver::Handle load_fixed_kernel(GpuDriver& driver, const char* name, std::uint32_t group) {
    kernels::Target target = driver.target();
    if (group != 0) target.group = group;
    return driver.load_kernel(std::array{kernels::fixed_kernels(target, name)}, name);
}

/// What fits a channel: some words of each of some lanes.
struct GpuTransfers::Piece {
    std::size_t first_lane;
    std::size_t lanes;
    std::size_t first_word;
    std::size_t words;
    std::size_t offset; ///< In the host's bytes.

    std::size_t bytes() const { return lanes * words * sizeof(Word); }
};

GpuTransfers::GpuTransfers(std::shared_ptr<GpuDriver> driver, LaneMemory lanes, std::size_t buffer_words,
                           unsigned most_channels)
    : driver_(std::move(driver)), lanes_(std::move(lanes)),
      channel_words_(std::min({std::size_t{lanes_.count} * lanes_.lane_words, buffer_words,
                               driver_->limits().buffer_bytes / sizeof(Word) / 4 / most_channels})),
      transpose_(load_fixed_kernel(*driver_, "replay_transpose", lanes_.group)) {
    channels_.resize(std::min<std::size_t>(std::size_t{lanes_.count} * lanes_.lane_words / channel_words_,
                                           std::min(usable_cores(), most_channels)));
    staging_ = driver_->allocate(channels_.size() * channel_words_ * sizeof(Word));
    for (Channel& channel : channels_) {
        channel.staging = static_cast<Word*>(staging_.get()) + idle_.size() * channel_words_;
        idle_.push_back(&channel);
    }
    driver_->synchronize(); // Or the zeroing of the staging memory could overtake a channel's first copy.
}

void GpuTransfers::write(std::uint32_t first, std::span<const std::byte> images, std::size_t words,
                         std::size_t offset) {
    for_each_piece(first, images.size(), words, offset, [&](const Channel& channel, const Piece& piece) {
        std::memcpy(channel.pinned.get(), &images[piece.offset], piece.bytes());
        channel.queue->upload(channel.staging, channel.pinned.get(), piece.bytes());
        transpose(channel, piece, true);
        channel.queue->synchronize();
    });
}

void GpuTransfers::read(std::uint32_t first, std::span<std::byte> images, std::size_t words, std::size_t offset) {
    for_each_piece(first, images.size(), words, offset, [&](const Channel& channel, const Piece& piece) {
        transpose(channel, piece, false);
        channel.queue->download(channel.pinned.get(), channel.staging, piece.bytes());
        channel.queue->synchronize();
        std::memcpy(&images[piece.offset], channel.pinned.get(), piece.bytes());
    });
}

template <typename Move>
void GpuTransfers::for_each_piece(std::uint32_t first, std::size_t bytes, std::size_t words, std::size_t offset,
                                  const Move& move) {
    const std::shared_ptr<Channel> channel = borrow();
    if (!channel->queue) channel->queue = driver_->another_queue();
    if (!channel->pinned) channel->pinned = channel->queue->allocate_pinned(channel_words_ * sizeof(Word));
    const std::size_t count = bytes / sizeof(Word) / words;
    const std::size_t step = std::max<std::size_t>(channel_words_ / words, 1);
    for (std::size_t lane = 0; lane < count; lane += step) {
        for (std::size_t word = 0; word < words; word += channel_words_) {
            move(*channel, {.first_lane = first + lane,
                            .lanes = std::min(step, count - lane),
                            .first_word = offset + word,
                            .words = std::min(channel_words_, words - word),
                            .offset = (lane * words + word) * sizeof(Word)});
        }
    }
}

void GpuTransfers::transpose(const Channel& channel, const Piece& piece, bool to_state) const {
    kernels::Transpose job{.state = lanes_.state + piece.first_word * lanes_.group,
                           .images = channel.staging,
                           .to_state = to_state ? 1U : 0U,
                           .first = static_cast<std::uint32_t>(piece.first_lane),
                           .count = static_cast<std::uint32_t>(piece.lanes),
                           .image_words = static_cast<std::uint32_t>(piece.words),
                           .lane_words = lanes_.lane_words};
    const std::size_t blocks = lanes_.groups_between(piece.first_lane, piece.first_lane + piece.lanes - 1) *
                               ((piece.words - 1) / kernels::transpose_tile_words + 1);
    channel.queue->launch(transpose_, static_cast<std::uint32_t>(blocks), transpose_threads, &job);
}

std::shared_ptr<GpuTransfers::Channel> GpuTransfers::borrow() {
    std::unique_lock lock(mutex_);
    returned_.wait(lock, [&] { return !idle_.empty(); });
    Channel* channel = idle_.back();
    idle_.pop_back();
    lock.unlock();
    return {channel, [this](Channel* done) {
                const std::scoped_lock returning(mutex_);
                idle_.push_back(done);
                returned_.notify_one();
            }};
}

} // namespace replay
