#include "replay/bisect/lockstep.hpp"

#include "replay/rerun/intervals.hpp"
#include "replay/rerun/timeline.hpp"

#include <algorithm>

namespace replay {
namespace {

EngineOptions engine_options(const Pairing& pairing, int side, const std::string& backend, Sought sought,
                             const Workload& work, Observer& observer) {
    EngineOptions options{.backend = resolve_backend(pairing.run(side).model(), backend, work, observer),
                          .lanes = work.lanes,
                          .keep_entries = false};
    if (sought == Sought::every_cycle) pairing.track(side, options);
    if (sought == Sought::history) pairing.observe(side, options);
    return options;
}

EngineOptions lockstep_options(const Pairing& pairing, const Sides& sides, int side, Sought sought,
                               const Window& window, Observer& observer) {
    const Workload work{.lanes = comparison_width(pairing, std::max(window.instances, sides.at(side).lanes)),
                        .cycles = window.to - window.from,
                        .recorded_on = pairing.run(side).file().stretch_of(window.from).backend};
    EngineOptions options = engine_options(pairing, side, sides.at(side).backend, sought, work, observer);
    options.keep_entries = sought == Sought::history;
    options.moments = [&run = pairing.run(side), window] {
        return run.images(run.file().checkpoint_before(window.from),
                          std::max(window.first_instance, run.first_instance()), 1);
    };
    return options;
}

Images one_of(const Run& run, ConstImage image) { return {run.model().layout(), 1, image}; }

/// The running digest of one side over all its instances, from its own intervals as lanes. The digest is a sum, so
/// the two sides need not have the same intervals.
class Sums {
public:
    Sums(const Pairing& pairing, int side, const std::string& backend, Sought sought, const Window& window,
         Observer& observer)
        : run_(pairing.run(side)), observer_(observer),
          intervals_{.first_instance = window.first_instance, .instances = window.instances} {
        for (const Checkpoint& checkpoint : run_.file().checkpoints()) {
            if (checkpoint.cycle >= window.from && checkpoint.cycle < window.to)
                intervals_.bounds.push_back(checkpoint.cycle);
        }
        intervals_.bounds.push_back(window.to);
        sums_.resize(intervals_.size());
        Workload work = intervals_.workload(run_);
        work.recorded_on = run_.file().stretch_of(window.from).backend;
        options_ = engine_options(pairing, side, backend, sought, work, observer);
        const std::uint32_t most = run_.model().executor().filling_lanes(options_.backend);
        options_.lanes = intervals_.cohort_width(run_, images_within(run_, std::size_t{1} << 30, most));
    }

    /// Since the last call, up to one of the bounds.
    std::array<Word, 2> take_until(Cycle cycle) {
        std::array<Word, 2> sum{};
        for (; intervals_.bounds[taken_] < cycle; ++taken_) {
            while (done_ < (taken_ + 1) * intervals_.instances) run_cohort();
            for (const int half : {0, 1}) sum.at(half) += sums_[taken_].at(half);
        }
        return sum;
    }

    /// Frees the engine until it is needed again.
    void rest() { cohorts_.reset(); }

private:
    void run_cohort() {
        if (!cohorts_) cohorts_.emplace(run_, intervals_, Cohorts::Options{.engine = options_});
        const std::uint32_t count = cohorts_->load(done_);
        add_digests(count, ~Word{0});
        cohorts_->advance([&](std::uint64_t cycles, const RingEntries&) {
            cycles_ += static_cast<double>(cycles);
            observer_.progress("comparing every cycle", cycles_,
                               static_cast<double>(intervals_.bounds.back() - intervals_.bounds[0]) *
                                   intervals_.instances);
        });
        add_digests(count, 1);
        done_ += count;
        if (Spilling::is_on()) cohorts_->engine().rest();
    }

    void add_digests(std::uint32_t count, Word sign) {
        std::vector<Word> digests(2 * std::size_t{count});
        cohorts_->engine().read_words({}, image_word::outputs_digest, 2, digests);
        for (std::size_t lane = 0; lane < count; ++lane) {
            const Job job = intervals_.job(done_ + lane);
            // An odd weight of its own, so that two instances cannot trade their values unseen.
            const Word weight = sign * (static_cast<Word>(Digest::of(std::to_string(job.instance)).low) | 1U);
            for (const int half : {0, 1}) sums_[job.interval].at(half) += weight * digests[2 * lane + half];
        }
    }

    const Run& run_;
    Observer& observer_;
    Intervals intervals_;
    EngineOptions options_;
    std::optional<Cohorts> cohorts_;
    std::vector<std::array<Word, 2>> sums_; ///< By interval.
    std::uint64_t done_ = 0;                ///< Jobs.
    std::size_t taken_ = 0;                 ///< Intervals.
    double cycles_ = 0;
};

} // namespace

std::uint32_t comparison_width(const Pairing& pairing, std::uint32_t wanted) {
    constexpr std::size_t bytes = std::size_t{64} << 20;
    return images_within(pairing.run(0), bytes, images_within(pairing.run(1), bytes, wanted));
}

void clear_history(Images& images) {
    for (std::size_t i = 0; i < images.size(); ++i)
        std::ranges::fill(images[i].first(images.layout().state_offset()).subspan(image_word::outputs_digest), 0);
}

Lockstep::Lockstep(const Pairing& pairing, const Sides& sides, Sought sought, const Window& typical, Observer& observer)
    : pairing_(pairing), sides_(sides), sought_(sought), observer_(observer),
      width_(comparison_width(pairing, typical.instances)),
      options_{lockstep_options(pairing, sides, 0, sought, typical, observer),
               lockstep_options(pairing, sides, 1, sought, typical, observer)} {}

Images Lockstep::run_leg(int side, const Images& images, Lanes::Leg leg, const Lanes::OnBatch& on_batch) {
    std::unique_ptr<Lanes>& lanes = lanes_.at(side);
    if (!lanes) lanes = std::make_unique<Lanes>(pairing_.run(side), options_.at(side));
    Images reached = lanes->advance(images, leg, on_batch);
    if (Spilling::is_on()) lanes->engine().rest(); // The sides take turns with the memory.
    return reached;
}

std::optional<Parting> Lockstep::find(const Window& window, bool is_expected) {
    if (sought_ != Sought::history || pairing_.same_logic()) return search_all(window, is_expected);
    const std::optional<InstanceCycle> stored = first_stored_difference(pairing_, pairing_.rings(), window);
    if (!stored) return search_all(window, is_expected);
    Window shorter = window;
    shorter.to = stored->cycle + 1;
    std::optional<Parting> other = search_all(shorter, is_expected);
    if (other && InstanceCycle{other->cycle - 1, other->instance} <= *stored) return other;
    const Point before = start_of({.from = stored->cycle, .first_instance = stored->instance});
    Parting parting = parting_of(before, advance(before, shorter.to), 0);
    parting.rings = differing_rings(before, 0);
    // If only the files differ, a backend is at fault.
    return parting.rings.empty() ? other : parting;
}

std::optional<Parting> Lockstep::search_all(Window window, bool is_expected) {
    const std::uint64_t end = window.first_instance + window.instances;
    std::optional<Parting> earliest;
    for (; window.first_instance < end && window.from < window.to; window.first_instance += width_) {
        window.instances = static_cast<std::uint32_t>(std::min<std::uint64_t>(width_, end - window.first_instance));
        if (std::optional<Parting> parting = search(window, is_expected && !earliest)) {
            window.to = parting->cycle - 1;
            earliest = std::move(parting);
        }
    }
    return earliest;
}

Lockstep::Point Lockstep::start_of(const Window& window) const {
    const auto start = [&](int side) {
        return seek(pairing_.run(side), window.from, window.first_instance, window.instances, options_.at(side).backend,
                    observer_);
    };
    return {.cycle = window.from, .images = {start(0), start(1)}};
}

std::uint64_t Lockstep::tries_for(std::uint64_t instance_cycles) const {
    constexpr std::uint64_t cost_to_try = 1 << 26;
    const Model& model = pairing_.run(0).model();
    if (!model.traits().backends_may_differ) return 1;
    return std::clamp<std::uint64_t>(cost_to_try / model.traits().cycle_cost / instance_cycles, 4, 64);
}

std::optional<Parting> Lockstep::search(const Window& window, bool is_expected) {
    const std::uint64_t tries = tries_for((window.to - window.from) * window.instances);
    bool is_lost = false;
    std::optional<Parting> parting = halve(window, 1, is_lost);
    if (!parting && tries > 1 && (is_lost || is_expected)) parting = halve(window, tries, is_lost);
    if (is_lost && !nondeterministic_side_) nondeterministic_side_ = 0;
    return parting;
}

std::optional<Parting> Lockstep::halve(const Window& window, std::uint64_t tries, bool& is_lost) {
    Point equal = start_of(window);
    while (true) {
        for (Images& images : equal.images) clear_history(images);
        std::optional<Point> differing = gallop(equal, window, tries);
        if (!differing) return std::nullopt;
        bool is_one_step = true;
        while (differing->cycle - equal.cycle > 1) {
            Point middle = try_to_differ(equal, equal.cycle + (differing->cycle - equal.cycle) / 2, tries);
            is_one_step = has_differed(middle);
            (is_one_step ? *differing : equal) = std::move(middle);
        }
        if (!is_one_step && pairing_.run(0).model().traits().backends_may_differ) {
            differing = try_to_differ(equal, differing->cycle, tries);
            if (!has_differed(*differing)) {
                is_lost = true;
                return std::nullopt;
            }
        }
        if (std::optional<Parting> parting = confirm(equal, *differing)) return parting;
        // Only digests differ: an injection has undone a difference in the cycle that made it, an entry that is
        // filtered out was written, or two statements print the same text.
        equal = std::move(*differing);
    }
}

Lockstep::Point Lockstep::advance(const Point& from, Cycle to) {
    const Lanes::Leg leg{.from = from.cycle, .to = to};
    return {.cycle = to, .images = {run_leg(0, from.images[0], leg), run_leg(1, from.images[1], leg)}};
}

Lockstep::Point Lockstep::try_to_differ(const Point& from, Cycle to, std::uint64_t tries) {
    Point point = advance(from, to);
    for (; tries > 1 && !has_differed(point); --tries) {
        Point again = advance(from, to);
        for (const int side : {0, 1}) {
            if (!nondeterministic_side_ && again.images.at(side) != point.images.at(side))
                nondeterministic_side_ = side;
        }
        point = std::move(again);
    }
    return point;
}

/// Moves `equal` on until a step ends in a difference. No step passes an injection, since a flip may heal before the
/// next digest sees it.
std::optional<Lockstep::Point> Lockstep::gallop(Point& equal, const Window& window, std::uint64_t tries) {
    const std::uint64_t longest_step = sought_ == Sought::each_state ? 1 : 1 << 22; // Keeps progress moving.
    for (std::uint64_t step = 1; equal.cycle < window.to; step = std::min(2 * step, longest_step)) {
        Cycle to = equal.cycle + std::min(step, window.to - equal.cycle);
        for (const int side : {0, 1}) to = std::min(to, pairing_.run(side).player().next_injection(equal.cycle));
        Point next = try_to_differ(equal, to, tries);
        if (has_differed(next)) return next;
        equal = std::move(next);
        observer_.progress(sought_ == Sought::history ? "comparing outputs" : "comparing state",
                           static_cast<double>(equal.cycle - window.from) * window.instances,
                           static_cast<double>(window.to - window.from) * window.instances);
    }
    return std::nullopt;
}

bool Lockstep::has_differed(const Point& point) const {
    for (std::size_t i = 0; i < point.images[0].size(); ++i) {
        const ConstImage a = point.images[0][i];
        const ConstImage b = point.images[1][i];
        const bool digests_state = sought_ == Sought::every_cycle && pairing_.has_state();
        if (digests_state && read64(a, image_word::outputs_digest) != read64(b, image_word::outputs_digest))
            return true;
        if (sought_ == Sought::history ? pairing_.history_differs(a, b) : pairing_.state_differs(a, b)) return true;
    }
    return false;
}

std::optional<Parting> Lockstep::confirm(const Point& before, const Point& point) {
    for (std::size_t i = 0; i < point.images[0].size(); ++i) {
        const ConstImage a = point.images[0][i];
        const ConstImage b = point.images[1][i];
        if (!(sought_ == Sought::history ? pairing_.history_differs(a, b) : pairing_.state_differs(a, b))) continue;
        Parting parting = parting_of(before, point, i);
        if (sought_ == Sought::history) {
            for (std::uint64_t tries = tries_for(1); tries > 0 && parting.rings.empty(); --tries)
                parting.rings = differing_rings(before, i);
            const bool outputs_differ = read64(a, image_word::outputs_digest) != read64(b, image_word::outputs_digest);
            const bool ends_alike = status_of(a) == status_of(b) && cycle_of(a) == cycle_of(b);
            if (parting.rings.empty() && ends_alike && !(outputs_differ && pairing_.has_outputs())) continue;
        }
        return parting;
    }
    return std::nullopt;
}

Parting Lockstep::parting_of(const Point& before, const Point& point, std::size_t index) {
    Parting parting{.cycle = point.cycle, .instance = instance_of(point.images[0][index])};
    for (const int side : {0, 1}) {
        parting.images.at(side) = OwnedImage(point.images.at(side)[index]);
        parting.before.at(side) = OwnedImage(before.images.at(side)[index]);
    }
    return parting;
}

std::vector<RingDifference> Lockstep::differing_rings(const Point& before, std::size_t index) {
    std::array<RingEntries, 2> made;
    for (const int side : {0, 1}) {
        const auto keep = [&](std::uint64_t, const RingEntries& entries) {
            for (std::size_t i = 0; i < entries.size(); ++i) made.at(side).append(entries[i]);
        };
        run_leg(side, one_of(pairing_.run(side), before.images.at(side)[index]),
                {.from = before.cycle, .to = before.cycle + 1}, keep);
    }
    return ring_differences(pairing_, made);
}

/// For a point of one instance.
Lockstep::Point Lockstep::jump(const Point& from, Cycle to, std::uint64_t instance) {
    const auto arrive = [&](int side) {
        const Run& run = pairing_.run(side);
        const Checkpoint& checkpoint = run.file().checkpoint_before(to);
        if (!sides_.at(side).is_recorded || checkpoint.cycle <= from.cycle)
            return run_leg(side, from.images.at(side), {.from = from.cycle, .to = to});
        Images stored = run.images(checkpoint, instance, 1);
        if (checkpoint.cycle == to) return stored;
        return run_leg(side, stored, {.from = checkpoint.cycle, .to = to});
    };
    return {.cycle = to, .images = {arrive(0), arrive(1)}};
}

Healing Lockstep::find_healing(const Parting& parting, Cycle limit) {
    constexpr std::uint64_t single_steps = 64;
    Point differing{.cycle = parting.cycle,
                    .images = {one_of(pairing_.run(0), parting.images[0]), one_of(pairing_.run(1), parting.images[1])}};
    const auto is_equal = [&](const Point& point) {
        return !pairing_.state_differs(point.images[0][0], point.images[1][0]);
    };
    const auto near = [&](Cycle cycle) {
        const Cycle checkpoint = pairing_.run(0).file().checkpoint_before(cycle).cycle;
        return checkpoint > differing.cycle && cycle < limit ? checkpoint : cycle;
    };
    Healing healing{.looked_to = limit};
    while (differing.cycle < limit && !healing.cycle) {
        const std::uint64_t distance = differing.cycle - parting.cycle;
        const std::uint64_t step = std::min(distance < single_steps ? 1 : distance, limit - differing.cycle);
        Point next = jump(differing, near(differing.cycle + step), parting.instance);
        if (!is_equal(next)) {
            differing = std::move(next);
            continue;
        }
        healing.cycle = next.cycle;
        healing.equal_at_end = next.cycle == limit || is_equal(jump(next, limit, parting.instance));
    }
    while (healing.cycle && *healing.cycle - differing.cycle > 1) {
        Point middle =
            jump(differing, near(differing.cycle + (*healing.cycle - differing.cycle) / 2), parting.instance);
        if (is_equal(middle))
            healing.cycle = middle.cycle;
        else
            differing = std::move(middle);
    }
    return healing;
}

void Lockstep::follow(const Parting& start, Cycle wanted, Cycle limit, const VisitPoint& visit) {
    constexpr std::uint64_t even_samples = 32;
    Point point{.cycle = start.cycle,
                .images = {one_of(pairing_.run(0), start.images[0]), one_of(pairing_.run(1), start.images[1])}};
    while (true) {
        visit(point.cycle, point.images[0][0], point.images[1][0]);
        if (point.cycle >= limit) return;
        const std::uint64_t step = 1 + std::min((point.cycle - start.cycle) / 2, (limit - start.cycle) / even_samples);
        const Cycle bound = point.cycle < wanted ? wanted : limit;
        const Cycle next = point.cycle + std::min(step, bound - point.cycle);
        const Cycle checkpoint = pairing_.run(0).file().checkpoint_before(next).cycle;
        point = jump(point, next < bound && checkpoint > point.cycle + step / 2 ? checkpoint : next, start.instance);
        observer_.progress("following the error", static_cast<double>(point.cycle - start.cycle),
                           static_cast<double>(limit - start.cycle));
    }
}

void sweep(const Pairing& pairing, const Sides& sides, Sought sought, const Window& instances,
           std::span<const Cycle> points, Observer& observer, const std::function<bool(const Window&)>& visit) {
    Window window = instances;
    window.from = points.front();
    window.to = points.back();
    Sums a(pairing, 0, sides[0].backend, sought, window, observer);
    Sums b(pairing, 1, sides[1].backend, sought, window, observer);
    for (const Cycle point : points.subspan(1)) {
        window.to = point;
        if (a.take_until(point) != b.take_until(point)) {
            if (Spilling::is_on()) { // The visitor has engines of its own.
                a.rest();
                b.rest();
            }
            if (visit(window)) return;
        }
        window.from = point;
    }
}

} // namespace replay
