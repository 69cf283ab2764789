#include "replay/rerun/intervals.hpp"

#include <algorithm>
#include <cassert>
#include <future>
#include <map>

namespace replay {
namespace {

constexpr std::size_t chunk_bytes = std::size_t{8} << 20;
constexpr std::size_t ahead_bytes = std::size_t{256} << 20;
constexpr std::size_t kept_bytes = std::size_t{512} << 20;

constexpr std::uint64_t divide_up(std::uint64_t a, std::uint64_t b) { return (a + b - 1) / b; }

/// The starts of jobs from all over the work, or of one if that is too short to repay tuning code well.
Images moments_of(const Run& run, const Intervals& intervals) {
    constexpr double long_work = 1 << 18;
    const bool is_long =
        static_cast<double>(intervals.bounds.back() - intervals.bounds[0]) * intervals.instances > long_work;
    const std::uint64_t count =
        images_within(run, std::size_t{256} << 20, std::min<std::uint64_t>(is_long ? 8 : 1, intervals.jobs()));
    std::vector<ImageRange> ranges;
    for (std::uint64_t i = 0; i < count; ++i) {
        const Job job = intervals.job((2 * i + 1) * intervals.jobs() / (2 * count));
        ranges.push_back({.checkpoint = &run.file().checkpoint_before(job.from),
                          .first = static_cast<std::uint32_t>(job.instance - run.first_instance()),
                          .count = 1});
    }
    return run.file().images(run.model().layout(), ranges);
}

EngineOptions with_moments(EngineOptions options, const Run& run, const Intervals& intervals) {
    if (intervals.jobs() > 0) options.moments = [&] { return moments_of(run, intervals); };
    return options;
}

} // namespace

Job Intervals::job(std::uint64_t number) const {
    const std::size_t interval = by_instance ? number % size() : number / instances;
    return {.interval = interval,
            .instance = first_instance + (by_instance ? number / size() : number % instances),
            .from = bounds[interval],
            .to = bounds[std::min(interval + 1, size())]};
}

std::uint64_t Intervals::job_of(Cycle cycle, std::uint64_t instance) const {
    const auto interval = static_cast<std::uint64_t>(std::ranges::upper_bound(bounds, cycle) - bounds.begin() - 1);
    const std::uint64_t index = instance - first_instance;
    return by_instance ? index * size() + interval : interval * instances + index;
}

Workload Intervals::workload(const Run& run) const {
    const std::uint32_t width = cohort_width(run, images_within(run, std::size_t{2} << 30, 1U << 18));
    const double each = static_cast<double>(bounds.back() - bounds.front()) * instances / width;
    return {.lanes = width, .cycles = static_cast<std::uint64_t>(std::min(each, 1e19))};
}

std::uint32_t Intervals::cohort_width(const Run& run, std::uint32_t most) const {
    // A model knows the size of its words, and only a run what its sparse memories have in use.
    if (!run.layout().sparse().empty())
        most = images_within(run, std::size_t{Spilling::is_on() ? 64U : 256U} << 20, most);
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(jobs(), most));
}

Intervals intervals_between(const Run& run, std::size_t first, std::size_t last) {
    Intervals intervals{.first_instance = run.first_instance(), .instances = run.instances()};
    for (std::size_t i = first; i <= last; ++i) intervals.bounds.push_back(run.file().checkpoints()[i].cycle);
    return intervals;
}

/// A window on the file's images, each numbered as the job that starts from it. All in the window are being read.
class Cohorts::Stored {
public:
    Stored(const Run& run, const Intervals& intervals, std::uint64_t first, std::uint64_t end, std::uint64_t window)
        : run_(run), intervals_(intervals), end_(end), chunk_(images_within(run, chunk_bytes, end)),
          window_(divide_up(window + chunk_ - 1, chunk_)) {
        slide(first / chunk_);
    }

    /// The images from `keep` on stay in memory.
    void visit(std::uint64_t first, std::uint64_t end, std::uint64_t keep, const Visit& visit) {
        for (std::uint64_t at = first; at < end;) {
            slide(std::min(at, keep) / chunk_);
            const Images& chunk = chunks_.at(at / chunk_).get();
            const std::size_t skipped = at % chunk_;
            const std::size_t count = std::min(chunk.size() - skipped, end - at);
            const auto lane = static_cast<std::uint32_t>(at - first);
            if (count == chunk.size())
                visit(lane, chunk);
            else
                visit(lane, chunk.part(skipped, count));
            at += count;
        }
        slide(std::min(end, keep) / chunk_);
    }

private:
    void slide(std::uint64_t first) {
        const std::uint64_t end = std::min(first + window_, divide_up(end_, chunk_));
        std::erase_if(chunks_, [&](const auto& held) { return held.first < first || held.first >= end; });
        for (std::uint64_t chunk = first; chunk < end; ++chunk) {
            if (!chunks_.contains(chunk))
                chunks_[chunk] = std::async(std::launch::async, [this, chunk] { return read(chunk * chunk_); });
        }
    }

    Images read(std::uint64_t first) const {
        const std::uint64_t count = std::min(chunk_, end_ - first);
        std::vector<ImageRange> ranges;
        for (std::uint64_t number = first; number < first + count; ++number) {
            const Job job = intervals_.job(number);
            const auto index = static_cast<std::uint32_t>(job.instance - run_.first_instance());
            if (ranges.empty() || ranges.back().checkpoint->cycle != job.from) {
                ranges.push_back({.checkpoint = &run_.file().checkpoint_before(job.from), .first = index});
                assert(ranges.back().checkpoint->cycle == job.from);
            }
            ++ranges.back().count;
        }
        return run_.file().images(run_.model().layout(), ranges);
    }

    const Run& run_;
    const Intervals& intervals_;
    std::uint64_t end_;
    std::uint64_t chunk_;  ///< In images.
    std::uint64_t window_; ///< In chunks.
    std::map<std::uint64_t, std::shared_future<Images>> chunks_;
};

Cohorts::Cohorts(const Run& run, Intervals intervals, const Options& options)
    : intervals_(std::move(intervals)),
      ends_are_starts_(options.with_ends && std::uint64_t{options.engine.lanes} + intervals_.instances <=
                                                images_within(run, kept_bytes, UINT32_MAX)),
      lanes_(start_reading(run, options), with_moments(options.engine, run, intervals_), options.model) {}

Cohorts::~Cohorts() = default;

const Run& Cohorts::start_reading(const Run& run, const Options& options) {
    assert(!options.with_ends || !intervals_.by_instance);
    const std::uint64_t ahead = images_within(run, ahead_bytes, options.engine.lanes);
    const std::uint64_t jobs = intervals_.jobs();
    const std::uint32_t instances = intervals_.instances;
    if (ends_are_starts_) {
        const std::uint64_t window = ahead + options.engine.lanes + instances;
        starts_ = ends_ = std::make_shared<Stored>(run, intervals_, 0, jobs + instances, window);
        return run;
    }
    starts_ = std::make_shared<Stored>(run, intervals_, 0, jobs, ahead);
    if (options.with_ends) ends_ = std::make_shared<Stored>(run, intervals_, instances, jobs + instances, ahead);
    return run;
}

std::uint32_t Cohorts::load(std::uint64_t first, std::uint32_t most) {
    first_ = first;
    count_ = static_cast<std::uint32_t>(std::min<std::uint64_t>({intervals_.jobs() - first, engine().lanes(), most}));
    starts_->visit(first, first + count_, ends_are_starts_ ? first + intervals_.instances : UINT64_MAX,
                   [&](std::uint32_t lane, const Images& images) { lanes_.load(images, Lane{lane}); });
    return count_;
}

void Cohorts::advance(const Lanes::OnBatch& on_batch) {
    std::vector<Lanes::Leg> legs(count_);
    for (std::uint32_t lane = 0; lane < count_; ++lane) {
        const Job job = intervals_.job(first_ + lane);
        legs[lane] = {.from = job.from, .to = job.to};
    }
    lanes_.advance(std::move(legs), on_batch);
}

void Cohorts::for_each_end(const Visit& visit) {
    const std::uint64_t first = first_ + intervals_.instances;
    ends_->visit(first, first + count_, ends_are_starts_ ? first_ + count_ : UINT64_MAX, visit);
}

} // namespace replay
