#include "runtime/paging/paged_engine.hpp"

#include "runtime/paging/parked_images.hpp"
#include "state/image/pages.hpp"

#include <algorithm>
#include <chrono>

namespace replay {
namespace {

using Clock = std::chrono::steady_clock;

/// A cohort's entries wait in memory until the others catch up, so its turn ends after this many.
constexpr std::size_t most_entries_ahead = std::size_t{1} << 22;
/// An interrupted run waits for all cohorts to catch up, so together their turns last about this long...
constexpr std::chrono::milliseconds round_time{2000};
/// ...unless a turn would then be shorter than this many changes of cohort.
constexpr int changes_per_turn = 10;

class PagedEngine final : public Engine {
public:
    PagedEngine(std::unique_ptr<Engine> inner, std::uint32_t lanes)
        : Engine(inner->layout(), lanes), inner_(std::move(inner)), width_(inner_->lanes()),
          parked_(layout()->words(), lanes), parked_memories_(blank_memories(*layout(), lanes)), identities_(lanes),
          stops_(lanes), standings_((lanes - 1) / width_ + 1) {}

    EngineInfo info() const override { return inner_->info(); }
    std::size_t image_bytes() const override { return std::max(inner_->image_bytes(), parked_bytes_); }
    Tables take_tables() override { return inner_->take_tables(); }
    void feed(LiveInput live) override { inner_->feed(live); }

    void set_stops(std::span<const Cycle> stops) override {
        std::ranges::copy(stops, stops_.begin());
        standings_known_ = false;
    }

    std::vector<Identity> identities() override {
        note_resident();
        return identities_;
    }

    BatchResult advance(std::uint32_t cycles, RingEntries& entries) override {
        if (!standings_known_) find_standings();
        if (turn_end_ == Clock::time_point()) turn_end_ = Clock::now() + shortest_turn();
        const auto hindmost = std::ranges::min_element(standings_, {}, &BatchResult::slowest);
        const bool turn_over =
            standings_[resident_].slowest == never || entries_ahead_ > most_entries_ahead || Clock::now() > turn_end_;
        if (turn_over && hindmost->slowest < standings_[resident_].slowest)
            change_to(static_cast<std::uint32_t>(hindmost - standings_.begin()));

        const std::size_t before = entries.size();
        BatchResult result = inner_->advance(cycles, entries);
        entries_ahead_ += entries.size() - before;
        standings_[resident_] = result;
        result = {.cycles = result.cycles, .slowest_at_work = result.slowest};
        for (const BatchResult& standing : standings_) {
            result.running += standing.running;
            result.slowest = std::min(result.slowest, standing.slowest);
        }
        return result;
    }

private:
    std::uint32_t first_of(std::uint32_t cohort) const { return cohort * width_; }
    std::uint32_t size_of(std::uint32_t cohort) const { return std::min(width_, lanes() - first_of(cohort)); }

    Clock::duration shortest_turn() const { return Clock::duration(round_time) / std::ssize(standings_); }

    void note_resident() {
        const std::vector<Identity> resident = inner_->identities();
        std::copy_n(resident.begin(), size_of(resident_), identities_.begin() + first_of(resident_));
    }

    void find_standings() {
        note_resident();
        std::ranges::fill(standings_, BatchResult{});
        for (std::uint32_t lane = 0; lane < lanes(); ++lane) {
            if (status_of(identities_[lane]) != Status::running) continue;
            BatchResult& standing = standings_[lane / width_];
            const Cycle cycle = cycle_of(identities_[lane]);
            ++standing.running;
            if (cycle < stops_[lane]) standing.slowest = std::min(standing.slowest, cycle);
        }
        pass_stops();
        standings_known_ = true;
    }

    void pass_stops() {
        std::vector<Cycle> stops(width_);
        std::copy_n(stops_.begin() + first_of(resident_), size_of(resident_), stops.begin());
        inner_->set_stops(stops);
    }

    void change_to(std::uint32_t cohort) {
        const Clock::time_point start = Clock::now();
        note_resident();
        parked_bytes_ = image_bytes();
        for_each_chunk(*inner_, size_of(resident_), [&](std::uint32_t first, std::uint32_t count) {
            const Images images = inner_->capture(Lane{first}, count);
            parked_.write(first_of(resident_) + first, images.words());
            std::ranges::copy(images.memories(), memories_from(first_of(resident_) + first));
        });
        resident_ = cohort;
        for_each_chunk(*layout(), width_, [&](std::uint32_t first, std::uint32_t count) {
            Images images(layout(), count);
            const std::uint32_t present = std::clamp(size_of(cohort), first, first + count) - first;
            if (present > 0) parked_.read(first_of(cohort) + first, images.words().first(present * layout()->words()));
            if (present > 0)
                std::copy_n(memories_from(first_of(cohort) + first), present * layout()->sparse().size(),
                            images.memories().begin());
            // The last cohort may be short, and its spare lanes must not count as running.
            for (std::uint32_t i = present; i < count; ++i)
                images[i][image_word::status] = static_cast<Word>(Status::finished);
            inner_->load(images, Lane{first});
        });
        pass_stops();
        entries_ahead_ = 0;
        const Clock::time_point now = Clock::now();
        turn_end_ = now + std::max(changes_per_turn * (now - start), shortest_turn());
    }

    SparseMemory* memories_from(std::uint32_t lane) {
        return parked_memories_.data() + lane * layout()->sparse().size();
    }

    /// Calls `visit(cohort, lane, share)` for each cohort's share of the items of some consecutive lanes.
    template <typename Items, typename Visit>
    void for_each_share(std::uint32_t lane, Items items, std::size_t each, const Visit& visit) {
        while (!items.empty()) {
            const std::size_t count = std::min<std::size_t>(width_ - lane % width_, items.size() / each);
            visit(lane / width_, lane, items.first(count * each));
            items = items.subspan(count * each);
            lane += static_cast<std::uint32_t>(count);
        }
    }

    void write_lanes(std::uint32_t first, std::span<const Word> images) override {
        standings_known_ = false;
        for_each_share(first, images, layout()->words(),
                       [&](std::uint32_t cohort, std::uint32_t lane, std::span<const Word> share) {
                           const std::size_t count = share.size() / layout()->words();
                           for (std::size_t i = 0; i < count; ++i)
                               std::copy_n(&share[i * layout()->words()], Identity().size(),
                                           identities_[lane + i].begin());
                           if (cohort == resident_)
                               inner_->write_lanes(lane % width_, share);
                           else
                               parked_.write(lane, share);
                       });
    }

    void read_lanes(std::uint32_t first, std::span<Word> images) override {
        for_each_share(first, images, layout()->words(),
                       [&](std::uint32_t cohort, std::uint32_t lane, std::span<Word> share) {
                           if (cohort == resident_)
                               inner_->read_lanes(lane % width_, share);
                           else
                               parked_.read(lane, share);
                       });
    }

    void write_memories(std::uint32_t first, std::span<const SparseMemory> memories, bool starts_over) override {
        for_each_share(first, memories, layout()->sparse().size(),
                       [&](std::uint32_t cohort, std::uint32_t lane, auto share) {
                           if (cohort == resident_)
                               inner_->write_memories(lane % width_, share, starts_over);
                           else
                               std::ranges::copy(share, memories_from(lane));
                       });
    }

    void read_memories(std::uint32_t first, std::span<SparseMemory> memories) override {
        for_each_share(first, memories, layout()->sparse().size(),
                       [&](std::uint32_t cohort, std::uint32_t lane, auto share) {
                           if (cohort == resident_)
                               inner_->read_memories(lane % width_, share);
                           else
                               std::copy_n(memories_from(lane), share.size(), share.begin());
                       });
    }

    std::unique_ptr<Engine> inner_;
    std::uint32_t width_;
    ParkedImages parked_;
    std::vector<SparseMemory> parked_memories_; ///< These stay on the host.
    std::size_t parked_bytes_ = 0;
    std::vector<Identity> identities_; ///< Out of date for the resident cohort.
    std::vector<Cycle> stops_;
    std::vector<BatchResult> standings_; ///< Of each cohort: its running lanes and its slowest.
    bool standings_known_ = false;
    std::uint32_t resident_ = 0;
    std::size_t entries_ahead_ = 0;
    Clock::time_point turn_end_;
};

} // namespace

std::unique_ptr<Engine> make_paged_engine(std::unique_ptr<Engine> inner, std::uint32_t lanes) {
    return std::make_unique<PagedEngine>(std::move(inner), lanes);
}

} // namespace replay
