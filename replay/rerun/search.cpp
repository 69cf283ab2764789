#include "replay/rerun/search.hpp"

#include "replay/rerun/intervals.hpp"
#include "replay/run/shares.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <tuple>

namespace replay {
namespace {

void require_in_run(const Run& run, const Query& query) {
    run.require_cycle(query.from);
    run.require_cycle(query.to);
    if (query.from > query.to)
        throw Error("the search would start at cycle {} and end before that, at {}", query.from.value, query.to.value);
    if (query.instance) run.require_instance(*query.instance);
}

/// What both searches share. An engine tells the expression's value as each cycle starts, so it cannot tell it at an
/// instance's very last. That comes from the checkpoint that ends the search, as does the cycle at which each instance
/// ended, which a watching engine does not know.
///
/// An expression that looks back N cycles is not known for the first N of an interval. So each lane goes on for N
/// cycles into the next interval, and for one past an instance's last.
class Search {
public:
    Search(const Run& run, const Query& query, bool by_instance, Observer& observer)
        : run_(run), query_(query), observer_(observer), watch_(run.model().probe()->watch(query.expression)) {
        require_in_run(run, query);

        const std::vector<Checkpoint>& checkpoints = run.file().checkpoints();
        const std::uint64_t lag = watch_->looks_back();
        const auto first = std::ranges::upper_bound(checkpoints, std::max(query.from, checkpoints[0].cycle + lag) - lag,
                                                    {}, &Checkpoint::cycle) -
                           1;
        const auto last = std::ranges::lower_bound(first, checkpoints.end() - 1, query.to, {}, &Checkpoint::cycle);
        intervals_ = intervals_between(run, first - checkpoints.begin(), last - checkpoints.begin());
        intervals_.by_instance = by_instance;
        if (query.instance) std::tie(intervals_.first_instance, intervals_.instances) = std::pair(*query.instance, 1);
        read_ends(*last);

        const Cycle stop = std::min(std::ranges::max(ends_), query.to + 1);
        std::erase_if(intervals_.bounds, [&](Cycle bound) { return bound >= stop || stop <= query.from; });
        intervals_.bounds.push_back(stop);
    }

    const Intervals& intervals() const { return intervals_; }

    /// The cycles of a job that are searched: `to` is the one after them.
    Lanes::Leg leg_of(const Job& job) const {
        const std::uint64_t lag = watch_->looks_back();
        const Cycle to =
            std::min({job.to + lag, intervals_.bounds.back(), ends_[job.instance - intervals_.first_instance]});
        return {.from = std::min(std::max(job.from + (job.interval == 0 ? 0 : lag), query_.from), to), .to = to};
    }

    /// The match at an instance's last cycle, if that is one.
    std::optional<Match> match_at_end(std::uint64_t instance) const {
        const Cycle end = ends_[instance - intervals_.first_instance];
        if (!holds_at_end_[instance - intervals_.first_instance] || end < query_.from || end > query_.to) return {};
        return Match{.instance = instance, .first = end, .last = end};
    }

    /// Starts the engine if need be, and returns the number of jobs that it took.
    std::uint32_t load(std::uint64_t first, std::uint32_t most = UINT32_MAX) {
        first_ = first;
        count_ = cohorts().load(first, most);
        return count_;
    }

    Lanes& lanes() { return cohorts().lanes(); }

    /// Takes each job of the cohort to the end of its leg, or to `limit(job)`. After each batch, `report(lane, cycle,
    /// holds)` gets what the engine has told, in order for each lane, and then `pause()` may shorten lanes.
    template <typename Limit, typename Report, typename Pause>
    void advance(const Limit& limit, const Report& report, const Pause& pause) {
        std::vector<Lanes::Leg> approaches;
        std::vector<Lanes::Leg> legs;
        for (std::uint64_t number = first_; number < first_ + count_; ++number) {
            const Job job = intervals_.job(number);
            Lanes::Leg leg = leg_of(job);
            leg.to = std::min(leg.to, limit(job));
            approaches.push_back({.from = job.from, .to = leg.from < leg.to ? leg.from : job.from});
            legs.push_back(leg.from < leg.to ? leg : Lanes::Leg{.from = job.from, .to = job.from});
        }
        const std::uint64_t lag = watch_->looks_back();
        const Lanes::BeforeSetting remember = [&](std::uint32_t first, Images images) {
            watch_->remember(images, run_.live_input());
            lanes().engine().load(images, Lane{first});
        };
        lanes().advance(
            std::move(approaches), [&](std::uint64_t cycles, const RingEntries&) { progress(cycles); },
            lag == 0 ? nullptr : remember);
        // The state at a cycle is the one from before a testbench sets any, which the engine never sees.
        std::vector<Cycle> told(count_, never);
        const auto before_setting = [&](std::uint32_t first, const Images& images) {
            const std::vector<bool> holds = watch_->holds(images, run_.live_input());
            for (std::uint32_t i = 0; i < holds.size(); ++i) {
                told[first + i] = cycle_of(images[i]);
                report(first + i, told[first + i], holds[i]);
            }
            if (lag > 0) remember(first, images);
        };
        const auto on_batch = [&](std::uint64_t cycles, const RingEntries& entries) {
            for (std::size_t i = 0; i < entries.size(); ++i) {
                const RingEntry entry = entries[i];
                const Cycle started = std::max(entry.cycle, intervals_.bounds[0] + lag) - lag;
                const auto lane = static_cast<std::uint32_t>(intervals_.job_of(started, entry.instance) - first_);
                if (entry.cycle != told[lane]) report(lane, entry.cycle, entry.payload[0] != 0);
            }
            pause();
            progress(cycles);
        };
        lanes().advance(std::move(legs), on_batch, before_setting);
        if (lag > 0) report_ended(report);
    }

private:
    /// A testbench is not cut down to what the expression depends on, so it still ends its lanes. They then tell
    /// nothing of their last cycle.
    template <typename Report>
    void report_ended(const Report& report) {
        const std::vector<Identity> identities = lanes().engine().identities();
        for (std::uint32_t lane = 0; lane < count_; ++lane) {
            const Lanes::Leg leg = leg_of(intervals_.job(first_ + lane));
            const Cycle cycle = cycle_of(identities[lane]);
            if (status_of(identities[lane]) == Status::running || cycle < leg.from || cycle >= leg.to) continue;
            report(lane, cycle, watch_->holds(lanes().engine().capture(Lane{lane}, 1), run_.live_input())[0]);
        }
    }

    void read_ends(const Checkpoint& last) {
        for_each_chunk(run_, intervals_.instances, [&](std::uint32_t first, std::uint32_t count) {
            const Images images = run_.images(last, intervals_.first_instance + first, count);
            const bool runs_on = watch_->looks_back() > 0;
            const std::vector<bool> holds =
                runs_on ? std::vector<bool>(count) : watch_->holds(images, run_.live_input());
            holds_at_end_.insert(holds_at_end_.end(), holds.begin(), holds.end());
            for (std::uint32_t i = 0; i < count; ++i) ends_.push_back(cycle_of(images[i]) + (runs_on ? 1 : 0));
        });
    }

    Cohorts& cohorts() {
        if (cohorts_) return *cohorts_;
        const Model& model = watch_->model();
        const std::string backend = resolve_backend(model, query_.backend, intervals_.workload(run_), observer_);
        const std::uint32_t width =
            intervals_.cohort_width(run_, std::min(model.executor().filling_lanes(backend), query_.most_lanes));
        return cohorts_.emplace(run_, intervals_,
                                Cohorts::Options{.engine = {.backend = backend, .lanes = width}, .model = &model});
    }

    void progress(std::uint64_t cycles) {
        done_ += static_cast<double>(cycles);
        const auto each = static_cast<double>(intervals_.bounds.back() - intervals_.bounds.front());
        observer_.progress("searching", done_, std::max(done_, each * intervals_.instances));
    }

    const Run& run_;
    const Query& query_;
    Observer& observer_;
    std::unique_ptr<Watch> watch_;
    Intervals intervals_;
    std::vector<Cycle> ends_; ///< By instance.
    std::vector<bool> holds_at_end_;
    std::optional<Cohorts> cohorts_;
    std::uint64_t first_ = 0;
    std::uint32_t count_ = 0;
    double done_ = 0;
};

/// Lanes run side by side, and their matches must come out in order. So the first lane's go out at once, and the others
/// wait. When too many wait, the later lanes are given up, to start again in narrower cohorts.
class Listing {
public:
    Listing(const Run& run, const Query& query, Observer& observer, const std::function<void(const Match&)>& found)
        : search_(run, query, true, observer), intervals_(search_.intervals()), most_held_(query.most_held),
          found_(found) {}

    void list() {
        for (std::uint32_t i = 0; intervals_.size() == 0 && i < intervals_.instances; ++i)
            end_instance(intervals_.first_instance + i);
        std::uint32_t most = UINT32_MAX;
        for (std::uint64_t job = 0; job < intervals_.jobs(); job += turns_.size()) {
            const std::uint32_t loaded = search_.load(job, most);
            list_cohort(job, loaded);
            if (turns_.size() < loaded) most = static_cast<std::uint32_t>(turns_.size());
            if (turns_.size() == most && held_ < most_held_ / 2) most += std::min(most, UINT32_MAX - most);
        }
    }

private:
    void list_cohort(std::uint64_t first, std::uint32_t count) {
        turns_.assign(count, {});
        held_ = 0;
        search_.advance([](const Job&) { return never; },
                        [&](std::uint32_t lane, Cycle cycle, bool holds) {
                            if (lane >= turns_.size() || holds == (turns_[lane].size() % 2 == 1)) return;
                            turns_[lane].push_back(cycle);
                            if (lane > 0) ++held_;
                        },
                        [&] {
                            release(turns_[0], intervals_.job(first).instance);
                            if (held_ > most_held_) give_up_lanes();
                        });
        for (std::uint32_t lane = 0; lane < turns_.size(); ++lane) {
            const Job job = intervals_.job(first + lane);
            const Cycle stop = search_.leg_of(job).to;
            if (turns_[lane].size() % 2 == 1) turns_[lane].push_back(stop);
            release(turns_[lane], job.instance);
            if (job.interval + 1 == intervals_.size()) end_instance(job.instance);
            if (open_ && open_->last + 1 < stop) close();
        }
    }

    void give_up_lanes() {
        while (held_ > most_held_ / 2) {
            held_ -= turns_.back().size();
            turns_.pop_back();
            search_.lanes().shorten(static_cast<std::uint32_t>(turns_.size()), Cycle{});
        }
    }

    /// Takes the whole matches out of a lane's turns.
    void release(std::vector<Cycle>& turns, std::uint64_t instance) {
        std::ptrdiff_t at = 0;
        for (; at + 1 < std::ssize(turns); at += 2)
            add({.instance = instance, .first = turns[at], .last = turns[at + 1] - 1});
        turns.erase(turns.begin(), turns.begin() + at);
    }

    void end_instance(std::uint64_t instance) {
        if (const std::optional<Match> match = search_.match_at_end(instance)) add(*match);
        close();
    }

    void add(const Match& match) {
        if (open_ && open_->last + 1 == match.first) {
            open_->last = match.last;
            return;
        }
        close();
        open_ = match;
    }

    void close() {
        if (open_) found_(*open_);
        open_.reset();
    }

    Search search_;
    const Intervals& intervals_;
    std::size_t most_held_;
    const std::function<void(const Match&)>& found_;
    /// For each lane, the cycles at which the expression starts and ceases to hold, in turn.
    std::vector<std::vector<Cycle>> turns_;
    std::size_t held_ = 0;      ///< In all lanes but the first.
    std::optional<Match> open_; ///< The next lane may continue it.
};

} // namespace

std::optional<Query> narrow_to_shard(const Run& run, Query query, Shard shard) {
    require_in_run(run, query);
    std::vector<Cycle> bounds{query.from};
    for (const Checkpoint& checkpoint : run.file().checkpoints()) {
        if (checkpoint.cycle > query.from && checkpoint.cycle < query.to) bounds.push_back(checkpoint.cycle);
    }
    const Share share = share_of(bounds.size(), shard);
    if (share.first == share.end) return std::nullopt;
    query.from = bounds[share.first];
    if (share.end < bounds.size()) query.to = bounds[share.end] - 1;
    return query;
}

std::optional<Match> find_first(const Run& run, const Query& query, Observer& observer) {
    Search search(run, query, false, observer);
    const Intervals& intervals = search.intervals();
    std::optional<Match> best;
    bool improved = false;
    // The first cycle of a job at which a match would come too late.
    const auto limit = [&](const Job& job) {
        return best ? best->first + (job.instance < best->instance ? 1 : 0) : never;
    };
    const auto offer = [&](std::uint64_t instance, Cycle cycle) {
        if (cycle >= limit({.instance = instance})) return;
        best = Match{.instance = instance, .first = cycle, .last = cycle};
        improved = true;
    };
    for (std::uint32_t i = 0; i < intervals.instances; ++i) {
        if (const auto match = search.match_at_end(intervals.first_instance + i)) offer(match->instance, match->first);
    }
    for (std::uint64_t first = 0; first < intervals.jobs();) {
        if (const Job next = intervals.job(first); best && std::max(next.from, query.from) > best->first) break;
        const std::uint32_t count = search.load(first);
        search.advance(
            limit,
            [&](std::uint32_t lane, Cycle cycle, bool holds) {
                if (holds) offer(intervals.job(first + lane).instance, cycle);
            },
            [&] {
                for (std::uint32_t lane = 0; improved && lane < count; ++lane)
                    search.lanes().shorten(lane, limit(intervals.job(first + lane)));
                improved = false;
            });
        first += count;
    }
    return best;
}

void find_all(const Run& run, const Query& query, Observer& observer, const std::function<void(const Match&)>& found) {
    Listing(run, query, observer, found).list();
}

} // namespace replay
