#include "runtime/gpu/snapshots.hpp"

#include "kernels/device/pages.hpp"
#include "runtime/gpu/transfers.hpp"
#include "state/image/snapshot.hpp"

#include <utility>

namespace replay {
namespace {

using Handle = GpuDriver::Handle;
using kernels::segment_slots;

static_assert(kernels::left_out == PageRun::left_out && sizeof(PageKey) == 2 * sizeof(kernels::u64));

/// The most that cross at a time.
constexpr std::size_t run_segments = 1024;
constexpr std::uint32_t pack_threads = 256;

template <typename T>
T* items_of(const Handle& memory) {
    return static_cast<T*>(memory.get());
}

} // namespace

/// What the engine's thread fills and a part's reader empties, in turn.
struct GpuSnapshots::Memory {
    /// Pinned room for a PageRun.
    struct Buffer {
        Handle keys;
        Handle marks;
        Handle words;
    };

    Memory(GpuDriver& driver, const LaneMemory& lanes, std::size_t buffer_words)
        : slots(lanes.count * page_count(*lanes.layout)), segments((slots - 1) / segment_slots + 1),
          all_words(lanes.count * lanes.layout->words()),
          segment_words(segment_slots * std::max(page_words, lanes.layout->state_offset())), run_words(buffer_words),
          queue(driver.another_queue()), keys(driver.allocate(slots * sizeof(PageKey))),
          places(driver.allocate(slots * sizeof(Word))), sizes(driver.allocate(segments * sizeof(Word))),
          device_starts(driver.allocate(segments * sizeof(starts[0]))), starts(segments + 1) {}

    kernels::Pages job(const LaneMemory& lanes, std::size_t first_segment, std::size_t end_segment) const {
        return {.state = lanes.state,
                .keys = items_of<kernels::u64>(keys),
                .places = items_of<Word>(places),
                .sizes = items_of<Word>(sizes),
                .starts = items_of<kernels::u64>(device_starts),
                .packed = items_of<Word>(spare),
                .first_slot = slot_at(first_segment),
                .end_slot = slot_at(end_segment),
                .lanes = lanes.count,
                .lane_words = lanes.lane_words,
                .image_words = static_cast<Word>(lanes.layout->words()),
                .head_words = static_cast<Word>(lanes.layout->state_offset()),
                .page_words = page_words,
                .pages = static_cast<Word>(page_count(*lanes.layout))};
    }

    std::size_t slot_at(std::size_t segment) const { return std::min(segment * segment_slots, slots); }

    /// The end of the longest range from `first` that has at most so many words, or else one segment.
    std::size_t end_within(std::size_t first, std::size_t words) const {
        const auto beyond = std::ranges::upper_bound(starts, starts[first] + words);
        return std::max(static_cast<std::size_t>(beyond - starts.begin()) - 1, first + 1);
    }

    std::size_t slots;
    std::size_t segments;
    std::size_t all_words;
    std::size_t segment_words; ///< At most.
    std::size_t run_words;
    std::shared_ptr<GpuDriver> queue; ///< The reader's.
    Handle keys;
    Handle places;
    Handle sizes;
    Handle device_starts;
    std::vector<kernels::u64> starts; ///< With the total at the end.
    Handle spare;
    std::size_t spare_words = 0;
    std::array<Buffer, 2> buffers; ///< Made by the first reader.
};

/// The segments that the spare memory holds.
class GpuSnapshots::Part final : public Snapshot {
public:
    Part(std::shared_ptr<Memory> memory, std::size_t first, std::size_t end, std::promise<void> done)
        : memory_(std::move(memory)), first_(first), end_(end), done_(std::move(done)) {}
    ~Part() override { done_.set_value(); }

    std::size_t bytes() const override { return 0; }

    void read(const std::function<void(const PageRun&)>& visit) override {
        std::size_t next = first_;
        PageRun arriving = fetch(next, memory_->buffers[0]);
        for (std::size_t turn = 1; !arriving.keys.empty(); ++turn) {
            memory_->queue->synchronize();
            const PageRun arrived = std::exchange(arriving, fetch(next, memory_->buffers[turn % 2]));
            visit(arrived);
        }
    }

private:
    /// Queues the copies of a run, and moves `next` past it.
    PageRun fetch(std::size_t& next, Memory::Buffer& buffer) {
        if (next == end_) return {};
        Memory& from = *memory_;
        if (!buffer.words) {
            buffer = {.keys = from.queue->allocate_pinned(from.slot_at(run_segments) * sizeof(PageKey)),
                      .marks = from.queue->allocate_pinned(from.slot_at(run_segments) * sizeof(Word)),
                      .words = from.queue->allocate_pinned(
                          std::min(from.all_words, std::max(from.run_words, from.segment_words)) * sizeof(Word))};
        }
        const std::size_t first =
            std::exchange(next, std::min({end_, next + run_segments, from.end_within(next, from.run_words)}));
        const std::size_t slot = from.slot_at(first);
        const std::size_t slots = from.slot_at(next) - slot;
        return {.keys = download<PageKey>(buffer.keys, from.keys, slot, slots),
                .marks = download<Word>(buffer.marks, from.places, slot, slots),
                .words = download<Word>(buffer.words, from.spare, from.starts[first] - from.starts[first_],
                                        from.starts[next] - from.starts[first])};
    }

    template <typename T>
    std::span<const T> download(const Handle& to, const Handle& from, std::size_t first, std::size_t count) {
        if (count > 0) memory_->queue->download(to.get(), items_of<T>(from) + first, count * sizeof(T));
        return {items_of<T>(to), count};
    }

    std::shared_ptr<Memory> memory_;
    std::size_t first_;
    std::size_t end_;
    std::promise<void> done_;
};

GpuSnapshots::GpuSnapshots(std::shared_ptr<GpuDriver> driver, LaneMemory lanes, std::size_t buffer_words)
    : driver_(std::move(driver)), lanes_(std::move(lanes)),
      hash_(load_fixed_kernel(*driver_, "replay_hash_pages", lanes_.group)),
      place_(load_fixed_kernel(*driver_, "replay_place_pages", lanes_.group)),
      pack_(load_fixed_kernel(*driver_, "replay_pack_pages", lanes_.group)),
      memory_(std::make_shared<Memory>(*driver_, lanes_, buffer_words)) {}

void GpuSnapshots::take(const Engine::TakeSnapshot& take) {
    for (std::size_t first = 0; first < memory_->segments;) {
        if (part_done_.valid()) part_done_.get();
        if (first == 0) {
            find_changes();
            make_room();
        }
        const std::size_t end = memory_->end_within(first, memory_->spare_words);
        pack(first, end);
        std::promise<void> done;
        part_done_ = done.get_future();
        take(std::make_unique<Part>(memory_, std::exchange(first, end), end, std::move(done)));
    }
}

void GpuSnapshots::find_changes() {
    Memory& memory = *memory_;
    kernels::Pages job = memory.job(lanes_, 0, memory.segments);
    driver_->launch_for_each(hash_, lanes_.groups_between(0, lanes_.count - 1) * job.pages * lanes_.group, &job);
    driver_->launch_for_each(place_, memory.segments, &job);
    std::vector<Word> sizes(memory.segments);
    driver_->download(sizes.data(), memory.sizes.get(), sizes.size() * sizeof(Word));
    driver_->synchronize();
    for (std::size_t i = 0; i < sizes.size(); ++i) memory.starts[i + 1] = memory.starts[i] + sizes[i];
    driver_->upload(memory.device_starts.get(), memory.starts.data(), sizes.size() * sizeof(memory.starts[0]));
}

/// The spare memory doubles, so it is seldom replaced. It leaves a quarter of what is free, but holds any one segment.
void GpuSnapshots::make_room() {
    Memory& memory = *memory_;
    const std::size_t needed = memory.starts.back();
    if (needed <= memory.spare_words) return;
    const std::size_t affordable = (driver_->free_memory() / sizeof(Word) + memory.spare_words) / 4 * 3;
    const std::size_t words = std::min({2 * needed, memory.all_words, std::max(affordable, memory.segment_words)});
    if (words <= memory.spare_words) return;
    memory.spare.reset();
    memory.spare_words = 0;
    memory.spare = driver_->allocate(words * sizeof(Word));
    memory.spare_words = words;
}

void GpuSnapshots::pack(std::size_t first_segment, std::size_t end_segment) {
    kernels::Pages job = memory_->job(lanes_, first_segment, end_segment);
    const std::size_t groups = lanes_.groups_between(job.first_slot / job.pages, (job.end_slot - 1) / job.pages);
    driver_->launch(pack_, static_cast<std::uint32_t>(groups * job.pages), pack_threads, &job);
    driver_->synchronize();
}

} // namespace replay
