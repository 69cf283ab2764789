#include "replay/bisect/bisect.hpp"

#include "replay/injections.hpp"
#include "replay/timeline.hpp"
#include "replay/verify.hpp"
#include "support/error.hpp"

#include <map>

namespace replay {
namespace {

struct Found : Divergence {
    Guarantee guarantee;
};

/// The side that recorded this cycle, unless its backend is missing here.
std::optional<Side> recording_side(const Run& run, Cycle cycle, Observer& observer) {
    const std::string& backend = run.file().stretch_of(cycle).backend;
    try {
        run.model().make_engine({.backend = backend, .keep_entries = false});
        return Side{.run = &run, .backend = backend};
    } catch (const Error& error) {
        observer.note(
            std::format("{} was recorded on {}, which cannot run here: {}", run.name(), backend, error.what()));
        return std::nullopt;
    }
}

Found divergence_at(Cycle cycle, Guarantee guarantee, Cycle from, const Layout& layout, ConstImage a, ConstImage b) {
    return {
        {.interval_from = from, .cycle = cycle, .instance = instance_of(a), .state = state_differences(layout, a, b)},
        guarantee};
}

std::optional<Found> find_state(const Side& a, const Side& b, const Window& window, Sought sought, Observer& observer) {
    const std::optional<Parting> parting = find_parting(a, b, window, sought, observer);
    if (!parting) return std::nullopt;
    const Guarantee guarantee = sought == Sought::every_cycle ? Guarantee::first_in_interval : Guarantee::edge;
    return divergence_at(parting->cycle, guarantee, window.from, a.run->layout(), parting->a, parting->b);
}

/// For engines that may be at fault: a build that digests every cycle is other code, and can hide a miscompilation.
std::optional<Found> find_fault(const Side& a, const Side& b, const Window& window, Observer& observer) {
    std::optional<Found> found = find_state(a, b, window, Sought::every_cycle, observer);
    return found ? found : find_state(a, b, window, Sought::plain_state, observer);
}

std::optional<Observable> find_observable(const Side& a, const Side& b, const Window& window, Observer& observer) {
    const std::optional<Parting> parting = find_parting(a, b, window, Sought::history, observer);
    if (!parting) return std::nullopt;
    return Observable{.cycle = parting->cycle - 1,
                      .instance = parting->instance,
                      .outputs = output_differences(*a.run, parting->a_before, *b.run, parting->b_before),
                      .rings = ring_differences(a.run->layout(), parting->a, parting->b)};
}

Found without_state(const Observable& observable, Cycle from) {
    return {{.interval_from = from, .cycle = observable.cycle, .instance = observable.instance},
            Guarantee::first_in_interval};
}

std::string join(const std::vector<std::string>& words) {
    std::string text;
    for (const std::string& word : words) text += (text.empty() ? "" : ", ") + word;
    return text;
}

std::string describe_recording(const Run& run) {
    std::vector<std::string> backends;
    for (const Stretch& stretch : run.file().stretches()) {
        if (std::ranges::count(backends, stretch.backend) == 0) backends.push_back(stretch.backend);
    }
    return std::format("{}, recorded on {}", run.name(), join(backends));
}

std::vector<std::string> setup_differences(const Run& a, const Run& b) {
    const RunSetup& of_a = a.file().setup();
    const RunSetup& of_b = b.file().setup();
    std::vector<std::string> lines;
    if (a.model().logic_digest() != b.model().logic_digest()) lines.emplace_back("the designs differ");
    if (of_a.seed != of_b.seed) lines.push_back(std::format("the seed is {} in a and {} in b", of_a.seed, of_b.seed));
    if (of_a.init != of_b.init) lines.push_back(std::format("--init is {} in a and {} in b", of_a.init, of_b.init));
    if (!std::ranges::equal(a.live_input(), b.live_input())) lines.emplace_back("the live input differs");
    for (const auto& [side, ours, theirs] : {std::tuple('a', &a, &b), std::tuple('b', &b, &a)}) {
        for (const Injection& injection : ours->file().inputs().injections) {
            if (std::ranges::count(theirs->file().inputs().injections, injection) == 0)
                lines.push_back(std::format("only {} flips {}", side, describe(injection, a.layout())));
        }
    }
    return lines;
}

Window overlap(const Run& a, const Run& b) {
    const std::uint64_t first = std::max(a.first_instance(), b.first_instance());
    const std::uint64_t end = std::min(a.first_instance() + a.instances(), b.first_instance() + b.instances());
    if (first >= end) throw Error("{} and {} have no instance in common", a.name(), b.name());
    const Window window{.from = std::max(a.file().first_cycle(), b.file().first_cycle()),
                        .to = std::min(a.file().last_cycle(), b.file().last_cycle()),
                        .first_instance = first,
                        .instances = static_cast<std::uint32_t>(end - first)};
    if (window.from > window.to) throw Error("{} and {} have no cycle in common", a.name(), b.name());
    return window;
}

class RunComparison {
public:
    RunComparison(const Run& a, const Run& b, const std::string& backend, Observer& observer)
        : a_{.run = &a, .backend = backend}, b_{.run = &b, .backend = backend}, layout_(a.layout()),
          observer_(observer), report_{.a = describe_recording(a),
                                       .b = describe_recording(b),
                                       .setup = setup_differences(a, b),
                                       .compared = overlap(a, b)} {}

    BisectReport compare() {
        scan();
        std::optional<Found> found;
        report_.observed_to = report_.compared.to;
        if (history_) report_.observable = locate_observable(*history_);
        if (!history_) report_.observable = compare_last_outputs();

        // State may differ and heal in an interval whose end shows it in history alone.
        if (history_ && history_->from < history_->to && (!state_ || history_->from < state_->from))
            found = find_state(a_, b_, *history_, Sought::every_cycle, observer_);
        if (!found && state_) found = locate_state(*state_);
        if (!found && report_.observable)
            found = without_state(*report_.observable, history_ ? history_->from : report_.compared.to);
        if (!found && history_) found = first_differing(*history_, history_differs);
        if (history_ && !report_.observable) report_.observed_to = history_->from;
        if (found) std::tie(report_.divergence, report_.guarantee) = std::pair(*found, found->guarantee);
        return std::move(report_);
    }

private:
    struct Differs {
        bool state = false;
        bool history = false;
    };

    /// The checkpoints that both runs have (true), the ends of the overlap, and each injection, which may heal at once.
    std::map<Cycle, bool> points() const {
        const Window& all = report_.compared;
        std::map<Cycle, bool> points{{all.from, true}, {all.to, true}};
        for (const Checkpoint& checkpoint : a_.run->file().checkpoints()) {
            if (checkpoint.cycle > all.from && checkpoint.cycle < all.to &&
                checkpoint_at(b_, checkpoint.cycle) != nullptr)
                points[checkpoint.cycle] = true;
        }
        for (const Side* side : {&a_, &b_}) {
            for (const Injection& injection : side->run->file().inputs().injections) {
                if (injection.cycle > all.from && injection.cycle < all.to) points.emplace(injection.cycle, false);
            }
        }
        return points;
    }

    static const Checkpoint* checkpoint_at(const Side& side, Cycle cycle) {
        const Checkpoint& checkpoint = side.run->file().checkpoint_before(cycle);
        return checkpoint.cycle == cycle ? &checkpoint : nullptr;
    }

    /// Finds the first interval at whose end state differs, and the first at whose end history does.
    void scan() {
        Window window = report_.compared;
        for (const auto& [cycle, is_shared] : points()) {
            if (state_ && !is_shared) continue;
            window.to = cycle;
            const Differs differs = compare_at(cycle);
            if (!state_ && !history_) ++report_.points;
            if (differs.state && !state_) state_ = window;
            if (differs.history && !history_) history_ = window;
            if (state_ && history_) return;
            if (is_shared) window.from = cycle;
        }
    }

    Differs compare_at(Cycle cycle) {
        const Checkpoint* of_a = checkpoint_at(a_, cycle);
        const Checkpoint* of_b = checkpoint_at(b_, cycle);
        const std::uint32_t instances = report_.compared.instances;
        if (of_a != nullptr && of_b != nullptr && a_.run->instances() == instances && b_.run->instances() == instances)
            return {.state = of_a->digests.state != of_b->digests.state,
                    .history = of_a->digests.history != of_b->digests.history};
        Differs differs;
        any_instance(cycle, [&](ConstImage a, ConstImage b) {
            differs.state = differs.state || state_differs(layout_, a, b);
            differs.history = differs.history || history_differs(layout_, a, b);
            return differs.state && differs.history;
        });
        return differs;
    }

    /// Visits both sides' images of each instance in turn, until the visitor returns true.
    void any_instance(Cycle cycle, const std::function<bool(ConstImage, ConstImage)>& visit) {
        const Window& all = report_.compared;
        const std::uint32_t width = comparison_width(layout_, all.instances);
        for (std::uint32_t done = 0; done < all.instances; done += width) {
            const std::uint32_t count = std::min(width, all.instances - done);
            const Images a = seek(*a_.run, cycle, all.first_instance + done, count, a_.backend, observer_);
            const Images b = seek(*b_.run, cycle, all.first_instance + done, count, b_.backend, observer_);
            for (std::uint32_t i = 0; i < count; ++i) {
                if (visit(a[i], b[i])) return;
            }
        }
    }

    /// What differs at the window's end, with no search within it.
    std::optional<Found> first_differing(const Window& window, decltype(&state_differs) differs) {
        const Guarantee guarantee = window.from == window.to ? Guarantee::first_in_interval : Guarantee::interval;
        std::optional<Found> found;
        any_instance(window.to, [&](ConstImage a, ConstImage b) {
            if (differs(layout_, a, b)) found = divergence_at(window.to, guarantee, window.from, layout_, a, b);
            return found.has_value();
        });
        return found;
    }

    /// When one backend shows no difference, it may be the recordings' own backends that disagree.
    std::optional<std::pair<Side, Side>> recording_sides(const Window& window) {
        const std::optional<Side> a = recording_side(*a_.run, window.to - 1, observer_);
        const std::optional<Side> b = recording_side(*b_.run, window.to - 1, observer_);
        if (!a || !b) return std::nullopt;
        return std::pair(*a, *b);
    }

    std::optional<Found> locate_state(const Window& window) {
        std::optional<Found> found;
        if (window.from < window.to) {
            found = find_state(a_, b_, window, Sought::every_cycle, observer_);
            if (const auto sides = found ? std::nullopt : recording_sides(window))
                found = find_fault(sides->first, sides->second, window, observer_);
        }
        return found ? found : first_differing(window, state_differs);
    }

    std::optional<Observable> locate_observable(const Window& window) {
        if (window.from == window.to) return std::nullopt; // They differed before the overlap.
        if (std::optional<Observable> found = find_observable(a_, b_, window, observer_)) return found;
        const auto sides = recording_sides(window);
        if (!sides) return std::nullopt;
        std::tie(a_, b_) = *sides;
        return find_observable(a_, b_, window, observer_);
    }

    /// History does not yet cover the outputs of the last cycle.
    std::optional<Observable> compare_last_outputs() {
        const bool same_logic = a_.run->model().logic_digest() == b_.run->model().logic_digest();
        std::optional<Observable> found;
        if (same_logic && !state_) return found;
        any_instance(report_.compared.to, [&](ConstImage a, ConstImage b) {
            if (same_logic && !state_differs(layout_, a, b)) return false;
            std::vector<Difference> outputs = output_differences(*a_.run, a, *b_.run, b);
            if (outputs.empty()) return false;
            found = Observable{.cycle = report_.compared.to, .instance = instance_of(a), .outputs = std::move(outputs)};
            return true;
        });
        return found;
    }

    Side a_;
    Side b_;
    const Layout& layout_;
    Observer& observer_;
    BisectReport report_;
    std::optional<Window> state_;
    std::optional<Window> history_;
};

} // namespace

BisectReport bisect(const Run& run, const std::string& backend, Observer& observer) {
    if (run.file().checkpoints().size() == 1) throw Error("{} holds no cycle to re-execute", run.name());
    const Verification result = verify(run, {.backend = backend, .second_opinion = true}, observer);
    BisectReport report{.a = describe_recording(run),
                        .b = "its re-execution on " + join(result.backends),
                        .compared = overlap(run, run),
                        .points = result.intervals + (result.mismatch ? 1 : 0),
                        .observed_to = run.file().last_cycle()};
    if (!result.mismatch) return report;

    const Mismatch& mismatch = *result.mismatch;
    std::optional<Found> found;
    Window window = report.compared;
    window.from = report.observed_to = mismatch.from;
    window.to = mismatch.to;
    if (const std::optional<Side> a = recording_side(run, mismatch.from, observer)) {
        const Side b{.run = &run, .backend = mismatch.backend};
        found = find_fault(*a, b, window, observer);
        if (found) {
            // Past the interval there are no checkpoints of side b to compare, so the search has to end somewhere.
            const std::uint64_t reach =
                std::max<std::uint64_t>(4 * (window.to - window.from), (1U << 20) / window.instances);
            window.to = window.to + std::min(reach, run.file().last_cycle() - window.to);
        }
        report.observable = find_observable(*a, b, window, observer);
        if (found) report.observed_to = window.to;
        if (!found && report.observable) found = without_state(*report.observable, window.from);
    }
    if (!found)
        found = divergence_at(mismatch.to, Guarantee::interval, mismatch.from, run.layout(), mismatch.recorded,
                              mismatch.computed);
    std::tie(report.divergence, report.guarantee) = std::pair(*found, found->guarantee);
    return report;
}

BisectReport bisect(const Run& a, const Run& b, const std::string& backend, Observer& observer) {
    try {
        a.layout().require_fit(b.layout());
    } catch (const Error& error) {
        throw Error("cannot compare the design in {} with an image in {}: {}", a.name(), b.name(), error.what());
    }
    return RunComparison(a, b, backend, observer).compare();
}

} // namespace replay
