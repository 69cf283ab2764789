#include "runtime/sparse/sparse_engine.hpp"

#include "runtime/paging/parked_images.hpp"
#include "runtime/paging/room.hpp"
#include "runtime/sparse/pooled_lanes.hpp"
#include "state/image/snapshot.hpp"
#include "support/error.hpp"

#include "design/netlist/reserved_names.hpp"
#include <algorithm>
#include <atomic>
#include <mutex>
#include <numeric>
#include <shared_mutex>
#include <utility>

namespace replay {
namespace {

using kernels::PageTables;

constexpr std::uint64_t slot_bytes = PageTables::slot_words * sizeof(Word);

class SparseEngine final : public Engine {
public:
    SparseEngine(std::shared_ptr<const Layout> layout, std::uint32_t lanes, LaneHome home, std::size_t lane_bytes)
        : Engine(std::move(layout), lanes), home_(std::move(home)), tables_(*this->layout()), stops_(lanes),
          lanes_(make_lanes(first_capacity(lane_bytes), blank_memories(*this->layout(), 1))) {}

    EngineInfo info() const override { return inner().info(); }
    std::vector<Identity> identities() override { return inner().identities(); }
    void forget_snapshots() override { inner().forget_snapshots(); }
    DirectLane* direct_lane() override { return inner().direct_lane(); }
    void feed(LiveInput live) override { inner().feed(live); }
    void read_words(Lane first, std::size_t offset, std::size_t words, std::span<Word> values) override {
        inner().read_words(first, offset, words, values);
    }
    void write_words(Lane first, std::size_t offset, std::size_t words, std::span<const Word> values) override {
        inner().write_words(first, offset, words, values);
    }
    void read_lanes(std::uint32_t first, std::span<Word> images) override { inner().read_lanes(first, images); }
    void read_memories(std::uint32_t first, std::span<SparseMemory> memories) override {
        lanes_->read(first, memories);
    }

    void set_stops(std::span<const Cycle> stops) override {
        stops_.assign(stops.begin(), stops.end());
        inner().set_stops(stops);
    }

    void set_stop(Cycle stop) override {
        stops_.assign(1, stop);
        inner().set_stop(stop);
    }

    Tables take_tables() override {
        counted_.add(inner().take_tables());
        return counted_.take();
    }

    std::size_t image_bytes() const override {
        if (!most_slots_) most_slots_ = std::ranges::max(lanes_->slots_in_use(0, lanes()));
        std::size_t bytes = layout()->image_bytes() + *most_slots_ * slot_bytes;
        for (const SparseMemory& memory : lanes_->shared())
            bytes += memory.pages()->size() * sizeof(SparseMemory::NumberedPage);
        return bytes;
    }

    void write_lanes(std::uint32_t first, std::span<const Word> images) override {
        const std::shared_lock lock(writing_);
        has_new_lanes_ = true;
        inner().write_lanes(first, images);
        const std::scoped_lock counting(counting_);
        loaded_ = std::max(loaded_, static_cast<std::uint32_t>(first + images.size() / layout()->words()));
    }

    bool transfers_in_parallel() const override { return true; }

    void write_memories(std::uint32_t first, std::span<const SparseMemory> memories, bool starts_over) override {
        if (const std::shared_lock lock(writing_);
            is_loaded_ && !starts_over && write_if_they_fit(first, memories) == 0)
            return;
        const std::scoped_lock lock(writing_);
        std::vector<SparseMemory> of_first(memories.begin(), memories.begin() + std::ssize(layout()->sparse()));
        // The machine works on its heap's pages as they lie in the pool, so nothing may be under them.
        if (heap_ != nullptr) of_first[heap_->sparse_index] = {of_first[heap_->sparse_index].paging(), {}};
        if (!std::exchange(is_loaded_, true) || (starts_over && is_far_from_shared(of_first)))
            lanes_->share(std::move(of_first));
        while (const std::size_t slots = write_if_they_fit(first, memories)) grow(slots);
    }

    void rest() override {
        lanes_->rest();
        most_slots_.reset();
    }

    void snapshot(const TakeSnapshot& take) override {
        const std::uint32_t step = images_within(*this, std::size_t{64} << 20, lanes());
        for (std::uint32_t first = 0; first < lanes(); first += step) {
            std::vector<SparseMemory> memories(std::min(step, lanes() - first) * layout()->sparse().size());
            lanes_->read(first, memories);
            take(snapshot_of(std::move(memories)));
        }
        inner().snapshot(take);
    }

    BatchResult advance(std::uint32_t cycles, RingEntries& entries) override {
        most_slots_.reset();
        if (has_new_lanes_.exchange(false)) running_.reset();
        BatchResult result = inner().advance(cycles, entries);
        // A lane that pauses counts as one that has ended.
        if (result.running != running_.value_or(lanes()) && resume_paused(result)) grow_for_a_cycle();
        running_ = result.running;
        return result;
    }

private:
    CompiledEngine& inner() const { return lanes_->engine(); }

    /// Returns 0, or else the slots that a lane needs.
    std::size_t write_if_they_fit(std::uint32_t first, std::span<const SparseMemory> memories) {
        const std::vector<kernels::PoolWriter> plans = lanes_->plan(memories);
        const std::size_t slots = std::ranges::max_element(plans, {}, &kernels::PoolWriter::slots)->slots();
        if (slots > lanes_->capacity()) return slots;
        lanes_->write(first, plans);
        const std::scoped_lock lock(counting_);
        if (most_slots_) most_slots_ = std::max(*most_slots_, slots);
        return 0;
    }

    /// Address space is free, and a device has much. Either way, few runs then ever need more.
    std::uint64_t first_capacity(std::size_t lane_bytes) const {
        const std::uint64_t least = heap_ != nullptr ? 8 : 4;
        const std::uint64_t expected = lane_bytes - std::min(lane_bytes, layout()->image_bytes());
        const std::uint64_t room = room_for_lanes(home_.free_bytes());
        if (heap_ != nullptr && layout()->sparse().size() == 1 && !home_.is_lazy) {
            // Growing moves whole lanes, so the larger they are, the more a heap that is in use gets beforehand.
            const std::uint64_t dense = layout()->image_bytes();
            const std::uint64_t spare = room / lanes() - std::min(room / lanes(), dense);
            const std::uint64_t ahead = expected == 0 ? 0 : std::min({dense, spare / 2, std::uint64_t{1} << 20});
            return std::max(least, std::max(std::min(heap_pool_factor * expected, spare), ahead) / slot_bytes);
        }
        const std::uint64_t each =
            home_.is_lazy ? std::min<std::uint64_t>(std::min<std::uint64_t>(room / 2, 1 << 29) / lanes(), 1 << 26)
                          : std::min<std::uint64_t>(room / 6 / lanes(), 1 << 20);
        // A single lane has its first pages as the shared ones.
        return std::max({least, each / slot_bytes, lanes() == 1 ? 0 : expected / slot_bytes});
    }

    std::unique_ptr<PooledLanes> make_lanes(std::uint64_t capacity, std::vector<SparseMemory> shared) {
        // The machine asks for room for the worst case of a step, which can be more than its whole heap.
        if (heap_ == nullptr) capacity = std::min(capacity, tables_.most_slots);
        kernels::Kernel kernel = home_.kernel(tables_.end + capacity * PageTables::slot_words);
        const std::uint64_t words = (capacity + kernel.slots_per_cycle) * PageTables::slot_words;
        if (kernel.lane_words + words > UINT32_MAX) throw Error("compiled code reaches at most 16 GiB in an instance");
        kernel.pool_words = static_cast<Word>(words);
        auto made = std::make_unique<PooledLanes>(home_.engine(std::move(kernel)), home_.is_lazy, std::move(shared));
        made->engine().lane_to_profile = [this](std::uint32_t lane) {
            constexpr std::size_t most_bytes = 64 << 20;
            Images image(layout(), 1);
            read_lanes(lane, image.words());
            if (image_bytes() <= most_bytes) read_memories(lane, image.memories());
            return kernels::lane_to_profile(*layout(), image[0]);
        };
        return made;
    }

    /// Each page that differs is loaded, and captured, again and again.
    bool is_far_from_shared(std::span<const SparseMemory> memories) const {
        constexpr std::size_t few = 64;
        const std::size_t listed = bytes_in_use(memories) / slot_bytes;
        return lanes_->plan(memories)[0].slots() > few + lanes_->copied_pages() / 8 + listed / 128;
    }

    /// Returns whether there were any, and adds them to the result.
    bool resume_paused(BatchResult& result) {
        const std::vector<Identity> all = inner().identities();
        std::vector<Word> statuses;
        const std::uint32_t before = result.running;
        for (std::uint32_t lane = 0; lane < lanes(); ++lane) {
            const bool is_paused = all[lane][image_word::status] == PageTables::paused;
            statuses.push_back(is_paused ? 0 : all[lane][image_word::status]);
            if (!is_paused) continue;
            ++result.running;
            if (const Cycle cycle = cycle_of(all[lane]); cycle < stops_[stops_.size() == 1 ? 0 : lane])
                result.slowest = std::min(result.slowest, cycle);
        }
        if (result.running != before) inner().write_span(0, image_word::status, 1, statuses);
        return result.running != before;
    }

    /// What the lanes that are to grow take and need.
    struct Need {
        std::uint64_t least = 0; ///< Slots.
        std::uint64_t wanted = 0;
        std::uint64_t most_used = 0;
        std::uint64_t fixed_bytes = 0;
        double full_lanes = 0;

        std::uint64_t affordable(std::uint64_t free_bytes) const {
            const std::uint64_t room = room_for_lanes(free_bytes);
            return static_cast<std::uint64_t>(static_cast<double>(room - std::min(room, fixed_bytes)) / full_lanes /
                                              slot_bytes);
        }
    };

    /// A device has memory for whole groups of lanes.
    std::uint64_t places() const {
        const std::uint64_t group = home_.is_lazy ? 1 : inner().kernel().group;
        return (lanes() + group - 1) / group * group;
    }

    Need need_for(std::uint64_t least, std::uint64_t wanted) const {
        const kernels::Kernel& kernel = inner().kernel();
        const std::vector<Word> used = lanes_->slots_in_use(0, lanes());
        const std::uint64_t most_used = std::max<std::uint64_t>(std::ranges::max(used), 1);
        // Where memory is lazy, the lanes are taken to grow in proportion.
        const double shares =
            std::max(std::reduce(used.begin(), used.end(), 0.0) / static_cast<double>(most_used), 1.0);
        return {.least = std::max(least, most_used + most_used / 16),
                .wanted = std::max({least, wanted, 2 * most_used}),
                .most_used = most_used,
                .fixed_bytes =
                    (kernel.lane_words + (home_.is_lazy ? 0 : kernel.slots_per_cycle * PageTables::slot_words)) *
                    sizeof(Word) * places(),
                .full_lanes = home_.is_lazy ? shares : static_cast<double>(places())};
    }

    [[noreturn]] void fail_for_room(const Need& need, std::uint64_t affordable, std::string why = {}) const {
        if (why.empty()) why = std::format("{} has room for {} MiB each", home_.name, affordable * slot_bytes >> 20);
        throw Error("out of room for the pages that {} written, {} MiB in the fullest: {}. A recording is whole up to "
                    "its last checkpoint; resume it with more memory, or on another backend",
                    lanes() == 1 ? "the instance has" : std::format("{} instances have", lanes()),
                    (need.most_used * slot_bytes >> 20) + 1, why);
    }

    /// Doubles the pools if there is room, and otherwise takes what there is.
    std::unique_ptr<PooledLanes> make_larger_lanes(const Need& need, std::uint64_t affordable,
                                                   const std::vector<SparseMemory>& shared) {
        std::string why;
        for (std::uint64_t capacity = std::min(need.wanted, affordable); capacity >= need.least;
             capacity = capacity == need.least ? 0 : need.least) {
            try {
                return make_lanes(capacity, shared);
            } catch (const Error& error) {
                why = error.what();
            }
        }
        fail_for_room(need, affordable, why);
    }

    /// On the host, larger lanes may have other code, and their pools start elsewhere.
    void move_through_images(PooledLanes& larger) {
        const std::uint32_t step = images_within(*this, std::size_t{64} << 20, lanes());
        for (std::uint32_t first = 0; first < lanes(); first += step) {
            const Images images = capture(Lane{first}, std::min(step, lanes() - first));
            if (first + step >= lanes()) lanes_.reset(); // A single lane is then never there three times.
            larger.engine().write_lanes(first, images.words());
            larger.write(first, larger.plan(images.memories()));
        }
    }

    /// For lanes that fill so much of a device that larger ones do not fit beside them. They wait on the host, and come
    /// back as they were if no larger ones can be made. Then it gives the reason.
    std::exception_ptr move_through_host(const Need& need, std::uint64_t affordable) {
        ParkedImages words(layout()->words(), lanes());
        std::vector<SparseMemory> memories;
        for_each_chunk(*this, loaded_, [&](std::uint32_t first, std::uint32_t count) {
            const Images images = capture(Lane{first}, count);
            words.write(first, images.words());
            std::ranges::copy(images.memories(), std::back_inserter(memories));
        });
        const std::uint64_t capacity = lanes_->capacity();
        const std::vector<SparseMemory> shared = lanes_->shared();
        lanes_.reset();
        std::exception_ptr failure;
        try {
            lanes_ = make_larger_lanes(need, affordable, shared);
        } catch (const Error&) {
            failure = std::current_exception();
            lanes_ = make_lanes(capacity, shared);
        }
        for_each_chunk(*layout(), loaded_, [&](std::uint32_t first, std::uint32_t count) {
            std::vector<Word> images(count * layout()->words());
            words.read(first, images);
            inner().write_lanes(first, images);
            lanes_->write(first,
                          lanes_->plan(std::span(memories).subspan(first * shared.size(), count * shared.size())));
        });
        return failure;
    }

    /// The machine asks for room that it may not use, so what is in use does not tell how much it wants.
    void grow_for_a_cycle() {
        const std::uint64_t capacity = lanes_->capacity();
        heap_ != nullptr ? grow(capacity + capacity / 4, 2 * capacity) : grow(capacity + 1);
    }

    void grow(std::uint64_t least, std::uint64_t wanted = 0) {
        const Need need = need_for(least, wanted);
        const std::uint64_t free = home_.free_bytes();
        const bool fits_beside = home_.is_lazy || need.affordable(free) >= need.least;
        const std::uint64_t held = std::uint64_t{inner().kernel().stride()} * sizeof(Word) * places();
        const std::uint64_t affordable = need.affordable(fits_beside ? free : free + held);
        if (affordable < need.least) fail_for_room(need, affordable);
        std::unique_ptr<PooledLanes> larger =
            fits_beside ? make_larger_lanes(need, affordable, lanes_->shared()) : nullptr;

        const LiveInput live = inner().live();
        counted_.add(inner().take_tables());
        most_slots_.reset();
        std::vector<Word> kept(std::size_t{inner().kernel().kept_words} * lanes());
        if (!kept.empty()) inner().read_span(0, tables_.end, kept.size() / lanes(), kept);
        std::exception_ptr failure;
        if (!larger)
            failure = move_through_host(need, affordable);
        else if (home_.is_lazy)
            move_through_images(*larger);
        else
            larger->take_over(*lanes_, loaded_);
        if (larger) lanes_ = std::move(larger);
        inner().feed(live);
        if (!kept.empty()) inner().write_span(0, tables_.end, kept.size() / lanes(), kept);
        if (stops_.size() == 1)
            inner().set_stop(stops_[0]);
        else
            inner().set_stops(stops_);
        if (failure) std::rethrow_exception(failure);
    }

    /// On a device, each page of each lane takes several round trips.
    bool is_quicker_by_words(std::size_t lanes) const { return home_.is_lazy || lanes <= 8; }

    /// Calls `visit(lane, word, offset in the values, count)` for each lane's share of each page.
    void for_each_share(Lane first, const Element& element, std::uint64_t word, std::size_t words, std::size_t values,
                        const auto& visit) const {
        const std::size_t size = tables_.places[element.sparse_index].paging.words();
        for (std::size_t done = 0; done < values;) {
            const std::uint64_t at = word + done % words;
            const std::size_t count = std::min(size - at % size, words - done % words);
            visit(static_cast<std::uint32_t>(static_cast<std::size_t>(first) + done / words), at, done, count);
            done += count;
        }
    }

    void read_sparse(Lane first, const Element& element, std::uint64_t word, std::size_t words,
                     std::span<Word> values) override {
        if (!is_quicker_by_words(values.size() / words))
            return Engine::read_sparse(first, element, word, words, values);
        for_each_share(first, element, word, words, values.size(),
                       [&](std::uint32_t lane, std::uint64_t at, std::size_t done, std::size_t count) {
                           lanes_->read_words(lane, element, at, values.subspan(done, count));
                       });
    }

    void write_sparse(Lane first, const Element& element, std::uint64_t word, std::size_t words,
                      std::span<const Word> values) override {
        if (!is_quicker_by_words(values.size() / words))
            return Engine::write_sparse(first, element, word, words, values);
        most_slots_.reset();
        for_each_share(first, element, word, words, values.size(),
                       [&](std::uint32_t lane, std::uint64_t at, std::size_t done, std::size_t count) {
                           Word status = 0;
                           inner().read_span(lane, image_word::status, 1, {&status, 1});
                           while (status == 0 && !lanes_->write_words(lane, element, at, values.subspan(done, count)))
                               grow(lanes_->capacity() + 2);
                       });
    }

    const Element* heap_ = layout()->find(machine_heap);
    LaneHome home_;
    std::shared_mutex writing_; ///< Writing memories may replace the lanes.
    std::mutex counting_;       ///< For `loaded_` and `most_slots_`, among those who share that.
    std::uint32_t loaded_ = 0;  ///< The lanes from here on have never been written.
    std::atomic<bool> has_new_lanes_ = false;
    PageTables tables_;
    std::vector<Cycle> stops_; ///< One for each lane, or one for all.
    std::unique_ptr<PooledLanes> lanes_;
    TableSum counted_; ///< By the engines that went before.
    bool is_loaded_ = false;
    std::optional<std::uint32_t> running_;          ///< After the last batch, unless a lane was loaded since.
    mutable std::optional<std::size_t> most_slots_; ///< Of any lane, if it is known.
};

} // namespace

std::unique_ptr<Engine> make_sparse_engine(std::shared_ptr<const Layout> layout, std::uint32_t lanes, LaneHome home,
                                           std::size_t lane_bytes) {
    return std::make_unique<SparseEngine>(std::move(layout), lanes, std::move(home), lane_bytes);
}

} // namespace replay
