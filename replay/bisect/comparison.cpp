#include "replay/bisect/comparison.hpp"

#include "replay/edit/state_transfer.hpp"
#include "replay/rerun/timeline.hpp"
#include "replay/run/injections.hpp"
#include "state/image/signals.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <utility>

namespace replay {
namespace {

bool has_arrays(const Layout& layout) {
    return std::ranges::any_of(layout.elements(), [](const Element& one) { return one.numeric != Numeric::bits; });
}

} // namespace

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

bool also_flips(const Run& run, const Injection& injection, const Run& owner) {
    const std::optional<Injection> moved = carry(injection, owner.layout(), run.layout());
    return moved && std::ranges::count(run.file().inputs().injections, *moved) > 0;
}

std::string describe_recording(const Run& run) {
    std::vector<std::string> backends;
    for (const Stretch& stretch : run.file().stretches()) {
        if (std::ranges::count(backends, stretch.backend) == 0) backends.push_back(stretch.backend);
    }
    std::string text = run.name() + ", recorded on ";
    for (const std::string& backend : backends) text += (&backend == backends.data() ? "" : ", ") + backend;
    return text;
}

Comparison::Comparison(const Run& a, const Run& b, const BisectOptions& options, const Sides& sides, Observer& observer)
    : report{.a = describe_recording(a),
             .b = describe_recording(b),
             .compared = overlap(a, b),
             .tolerance = options.tolerance},
      pairing_(a, b, options.filter, options.tolerance), sides_(sides), observer_(observer),
      exhaustive_(options.exhaustive), follows_error_(options.follows_error) {
    report.matching = pairing_.matching();
    report.observed_to = report.compared.to;
    if (const Explainer* explainer = a.model().explainer()) report.clock = explainer->clock();
}

void Comparison::suspect(const Sides& sides) {
    sides_ = sides;
    suspects_backends_ = true;
    for (std::optional<Lockstep>& lockstep : locksteps_) lockstep.reset();
}

/// Each engine holds the state once more.
void Comparison::rest_all_but(const std::optional<Lockstep>* kept) {
    for (std::optional<Lockstep>& other : locksteps_) {
        if (other && &other != kept && pairing_.run(0).image_bytes() >= Spilling::least_bytes) other->rest();
    }
}

Lockstep& Comparison::lockstep(Sought sought, const Window& window) {
    std::optional<Lockstep>& kept = locksteps_.at(static_cast<std::size_t>(sought));
    rest_all_but(&kept);
    if (!kept) kept.emplace(pairing_, sides_, sought, window, observer_);
    engines_ = {kept->options(0), kept->options(1)};
    return *kept;
}

std::optional<Parting> Comparison::search(Sought sought, const Window& window, bool is_expected) {
    Lockstep& sides = lockstep(sought, window);
    std::optional<Parting> parting = sides.find(window, is_expected || report.obstacle.has_value());
    if (const std::optional<int> side = sides.nondeterministic_side())
        take_nondeterministic(*side, engines_.at(*side).backend, window.from);
    return parting;
}

void Comparison::take_nondeterministic(int side, const std::string& engine, Cycle from) {
    if (report.obstacle) return;
    report.obstacle = {.kind = Obstacle::Kind::not_reproducible,
                       .side = side == 0 ? 'a' : 'b',
                       .run = pairing_.run(side).name(),
                       .engine = engine,
                       .from = from,
                       .backends_may_differ = true};
}

void Comparison::take(Parting parting, Cycle from, Guarantee guarantee) {
    state_effects_.clear();
    report.guarantee = guarantee;
    report.divergence = {.interval_from = from,
                         .cycle = parting.cycle,
                         .instance = parting.instance,
                         .state = pairing_.state_differences(parting.images[0], parting.images[1], &state_effects_)};
    if (from < parting.cycle)
        report.divergence->last_equal = guarantee == Guarantee::interval ? from : parting.cycle - 1;
    if (report.divergence->state.status_a != report.divergence->state.status_b)
        state_effects_.push_back({.kind = Explainer::Effect::Kind::ending});
    state_ = std::move(parting);
}

bool Comparison::find_state(const Window& window, bool is_expected) {
    if (window.from == window.to) return false;
    if (pairing_.tolerance() || (exhaustive_ && pairing_.has_undigested_state())) {
        constexpr std::size_t most_bytes_to_step = 4 << 20;
        const bool steps = exhaustive_ || pairing_.run(0).image_bytes() <= most_bytes_to_step;
        std::optional<Parting> parting = search(steps ? Sought::each_state : Sought::plain_state, window, is_expected);
        if (parting) take(std::move(*parting), window.from, steps ? Guarantee::first_in_interval : Guarantee::edge);
        return parting.has_value();
    }
    for (const Sought sought : {Sought::every_cycle, Sought::plain_state}) {
        if (std::optional<Parting> parting = search(sought, window, is_expected)) {
            if (pairing_.has_undigested_state() && pairing_.run(0).model().traits().has_threads &&
                sought == Sought::every_cycle)
                return step_up_to(*parting, window);
            const bool saw_all = sought == Sought::every_cycle && !pairing_.has_undigested_state();
            take(std::move(*parting), window.from, saw_all ? Guarantee::first_in_interval : Guarantee::edge);
            return true;
        }
        // A build that digests every cycle is other code, and can hide a miscompilation.
        if (!suspects_backends_) break;
    }
    return false;
}

/// What no digest covers may have differed and healed before a parting, so this looks at each of the cycles near it.
bool Comparison::step_up_to(Parting& parting, Window window) {
    constexpr std::uint64_t most_steps = 1 << 13;
    constexpr std::uint64_t most_bytes = 1 << 29;
    const std::uint64_t steps = std::min(most_steps, most_bytes / pairing_.run(0).image_bytes()) / window.instances;
    const Cycle first = window.from;
    window.to = parting.cycle - 1;
    window.from = window.to - std::min(steps, window.to - first);
    if (std::optional<Parting> earlier = search(Sought::each_state, window, false)) parting = std::move(*earlier);
    if (window.from > first && pairing_.state_differs(parting.before[0], parting.before[1])) {
        window.to = std::exchange(window.from, first);
        return find_state(window, true);
    }
    take(std::move(parting), window.from, Guarantee::first_in_interval);
    return true;
}

bool Comparison::find_observable(const Window& window, bool is_expected) {
    const bool has_history = pairing_.run(0).model().traits().can_end || !pairing_.rings().empty();
    if (window.from == window.to || !has_history) return false;
    std::optional<Parting> parting = search(Sought::history, window, is_expected);
    if (!parting) return false;
    Observable observable{.cycle = parting->cycle - 1,
                          .instance = parting->instance,
                          .rings = parting->rings,
                          .status_a = status_of(parting->images[0]),
                          .status_b = status_of(parting->images[1])};
    observed_effects_ = pairing_.output_differences(parting->before[0], parting->before[1], true);
    for (const Explainer::Effect& effect : observed_effects_) observable.outputs.push_back(effect.difference);
    for (const RingDifference& ring : observable.rings)
        observed_effects_.push_back({.kind = Explainer::Effect::Kind::ring, .difference = {.name = ring.ring}});
    if (observable.status_a != observable.status_b)
        observed_effects_.push_back({.kind = Explainer::Effect::Kind::ending});
    if (observed_effects_.empty()) observed_effects_.push_back({.kind = Explainer::Effect::Kind::outputs_digest});
    report.observable = std::move(observable);
    observed_ = std::move(parting);
    observed_from_ = window.from;
    return true;
}

bool Comparison::find_first(Sought sought, std::span<const Cycle> points) {
    if (points.size() < 2) return false;
    bool found = false;
    const auto look = [&](const Window& window) {
        found = sought == Sought::history ? find_observable(window) : find_state(window);
        if (!found) rest_all_but(nullptr);
        return found;
    };
    // The first window need not start at a checkpoint, and is the likeliest by far.
    Window first = report.compared;
    first.from = points[0];
    first.to = points[1];
    if (look(first) || points.size() <= 2) return found;
    sweep(pairing_, sides_, sought, report.compared, points.subspan(1), observer_, look);
    return found;
}

void Comparison::take_state(const Window& window, ConstImage a, ConstImage b) {
    take({.cycle = window.to, .instance = instance_of(a), .images = {OwnedImage(a), OwnedImage(b)}}, window.from,
         window.from == window.to ? Guarantee::first_in_interval : Guarantee::interval);
}

bool Comparison::take_outputs(Cycle cycle, ConstImage a, ConstImage b) {
    const Pairing::Effects effects = pairing_.output_differences(a, b, false);
    if (effects.empty()) return false;
    report.observable = {
        .cycle = cycle, .instance = instance_of(a), .status_a = status_of(a), .status_b = status_of(b)};
    for (const Explainer::Effect& effect : effects) report.observable->outputs.push_back(effect.difference);
    observed_effects_ = effects;
    observed_ = {.cycle = cycle + 1, .before = {OwnedImage(a), OwnedImage(b)}};
    observed_from_ = cycle;
    return true;
}

std::optional<Cause> Comparison::explain(const Parting& parting, const Pairing::Effects& effects) const {
    const Explainer* a = pairing_.run(0).model().explainer();
    const Explainer* b = pairing_.run(1).model().explainer();
    if (a == nullptr || b == nullptr || effects.empty()) return std::nullopt;
    if (parting.before[0].empty()) return explain_time_zero(pairing_, {parting.images[0], parting.images[1]}, effects);
    const std::array images{pairing_.run(0).leaving(parting.before[0]), pairing_.run(1).leaving(parting.before[1])};
    const Explainer::Start start{.image = images[0], .live = pairing_.run(0).live_input()};
    std::optional<Cause> cause =
        a->explain(start, *b, {.image = images[1], .live = pairing_.run(1).live_input()}, pairing_.matches(), effects);
    // Cycle 0 prints what time zero has left for it.
    if (!cause) cause = explain_time_zero(pairing_, {parting.before[0], parting.before[1]}, effects);
    if (cause && cause->threads_differed) follow_threads_back(pairing_, sides_, parting.before, *cause, observer_);
    if (cause || !suspects_backends_ || !pairing_.same_layout()) return cause;
    // A thread may only have passed on what logic got wrong.
    const std::size_t tries = pairing_.run(0).model().traits().has_threads ? effects.size() : 1;
    for (std::size_t i = 0; i < tries && !cause; ++i)
        cause = a->explain(start, engines_, pairing_.matches(), effects[i]);
    return cause;
}

/// An output that shows a register differs as its cycle starts, because of what happened in the cycle before.
std::optional<Cause> Comparison::explain_observable() const {
    std::optional<Cause> cause = explain(*observed_, observed_effects_);
    const Cycle cycle = report.observable->cycle;
    if (!cause || cause->kind != Cause::Kind::state || suspects_backends_ ||
        cycle <= overlap(pairing_.run(0), pairing_.run(1)).from)
        return cause;
    Parting earlier;
    for (const int side : {0, 1}) {
        const Images images =
            seek(pairing_.run(side), cycle - 1, report.observable->instance, 1, sides_.at(side).backend, observer_);
        earlier.before.at(side) = OwnedImage(images[0]);
    }
    Pairing::Effects effects = observed_effects_;
    std::erase_if(effects, [](const auto& effect) { return effect.kind != Explainer::Effect::Kind::output; });
    for (Explainer::Effect& effect : effects) effect.kind = Explainer::Effect::Kind::state;
    const std::optional<Cause> deeper = explain(earlier, effects);
    return deeper ? deeper : cause;
}

std::optional<Cause> Comparison::explain_flip() const {
    const Divergence& divergence = *report.divergence;
    for (const int side : {0, 1}) {
        const Run& run = pairing_.run(side);
        for (const Injection& injection : run.file().inputs().injections) {
            if (injection.cycle != divergence.cycle || also_flips(pairing_.run(1 - side), injection, run)) continue;
            const std::string name = entry_name(*run.layout().find(injection.element), injection.entry);
            const auto flipped = std::ranges::find(divergence.state.listed, name, &Difference::name);
            if (flipped == divergence.state.listed.end()) continue;
            return Cause{.kind = Cause::Kind::flip,
                         .chain = {*flipped},
                         .source = flipped->source,
                         .source_b = flipped->source_b,
                         .detail =
                             std::format("only {} flips {}", side == 0 ? 'a' : 'b', describe(injection, run.layout())),
                         .time = divergence.time};
        }
    }
    return std::nullopt;
}

void Comparison::find_launch() {
    if (pairing_.run(0).model().stepping() == nullptr) return;
    rest_all_but(nullptr);
    const Parting& parting = state_ ? *state_ : *observed_;
    std::array<Stepping::Start, 2> starts;
    for (const int side : {0, 1}) {
        const Run& run = pairing_.run(side);
        starts.at(side) = {.backend = engines_.at(side).backend, .image = parting.before.at(side)};
        if (!parting.before[0].empty()) continue;
        const std::string& recorder = run.file().stretches().front().backend;
        if (parting.cycle != Cycle{} || !run.file().setup().forks.empty() ||
            run.model().executor().choose_backend({.recorded_on = recorder}) != recorder)
            return;
        starts.at(side) = {recorder, parting.images.at(side), run.init()};
    }
    // A cycle that parted the sides with no flip has a launch that does so, if only now and then.
    std::optional<LaunchCause>& launch = report.divergence->launch;
    for (int tries = report.divergence->cause ? 1 : 8; tries > 0 && !launch; --tries) {
        launch = replay::find_launch({pairing_.run(0).model(), starts[0]}, {pairing_.run(1).model(), starts[1]},
                                     {.takes =
                                          [&](const std::string& name) {
                                              return pairing_.filter().takes(name) ||
                                                     pairing_.run(0).layout().find(name) == nullptr;
                                          },
                                      .tolerance = pairing_.tolerance()});
    }
    if (launch && launch->kind == LaunchCause::Kind::itself && launch->backends[0] == launch->backends[1])
        take_nondeterministic(launch->side - 'a', launch->backends[0], report.divergence->interval_from);
}

void Comparison::follow_error(Cycle limit) {
    Divergence& divergence = *report.divergence;
    // Under a tolerance, the error has grown before the divergence too.
    Parting start{.cycle = pairing_.tolerance() ? report.compared.from : divergence.cycle,
                  .instance = divergence.instance,
                  .images = {divergence.image_a, divergence.image_b}};
    for (const int side : {0, 1}) {
        if (start.cycle == divergence.cycle) break;
        const Images images =
            seek(pairing_.run(side), start.cycle, start.instance, 1, sides_.at(side).backend, observer_);
        start.images.at(side) = OwnedImage(images[0]);
    }
    lockstep(Sought::plain_state, {.from = start.cycle, .to = limit})
        .follow(start, divergence.cycle, limit, [&](Cycle cycle, ConstImage a, ConstImage b) {
            if (!divergence.growth.empty()) {
                for (ArrayDifference& array : divergence.growth.back().arrays) array.map = {};
            }
            divergence.growth.push_back({cycle, pairing_.array_differences(a, b, true)});
        });
}

std::string Comparison::time_of(Cycle cycle) const {
    const Explainer* explainer = pairing_.run(0).model().explainer();
    return explainer == nullptr ? "" : explainer->time_of(cycle);
}

BisectReport Comparison::finish(Cycle limit) {
    note_faster_clocks(pairing_.run(0).model(), report);
    if (state_) {
        Divergence& divergence = *report.divergence;
        divergence.time = time_of(divergence.cycle);
        divergence.cause = explain(*state_, state_effects_);
        if (!divergence.cause) divergence.cause = explain_flip();
        divergence.arrays = pairing_.array_differences(state_->images[0], state_->images[1], false);
        find_launch();
        // That may have found an obstacle.
        const bool is_unrepeatable = report.obstacle && pairing_.run(0).model().traits().backends_may_differ;
        if (is_unrepeatable && report.guarantee != Guarantee::interval &&
            divergence.cycle - divergence.interval_from > 1)
            report.notes.push_back(std::format("The cycle and the guarantee are of a re-execution. What was recorded "
                                               "may have parted in any cycle after {}.",
                                               divergence.interval_from.value));
        const bool can_retrace = report.guarantee != Guarantee::interval && !is_unrepeatable;
        if (can_retrace && !pairing_.tolerance() && divergence.cycle < limit) {
            // Any engines that are there will do, but for those that hide the fault.
            const auto has = [&](Sought sought) { return locksteps_.at(static_cast<std::size_t>(sought)).has_value(); };
            // Those that digest every cycle are several times slower.
            const bool has_quicker =
                has(Sought::history) && !suspects_backends_ && &pairing_.run(0) != &pairing_.run(1);
            const bool tracks = has(Sought::every_cycle) && report.guarantee != Guarantee::edge && !has_quicker;
            const Sought sought = tracks                 ? Sought::every_cycle
                                  : has(Sought::history) ? Sought::history
                                                         : Sought::plain_state;
            const Cycle interval_end =
                divergence.cycle +
                std::min(limit - divergence.cycle, pairing_.run(0).file().stretch_of(divergence.cycle).interval);
            divergence.healing =
                lockstep(sought, {.from = divergence.cycle, .to = interval_end}).find_healing(*state_, limit);
        }
        divergence.image_a = std::move(state_->images[0]);
        divergence.image_b = std::move(state_->images[1]);
        if (follows_error_ && has_arrays(pairing_.run(0).layout()) && report.guarantee != Guarantee::interval)
            follow_error(limit);
    }
    if (!observed_ && !state_ && report.obstacle) report.doubt = "a side cannot be re-executed as it was recorded";
    if (!observed_) return std::move(report);

    Observable& observable = *report.observable;
    observable.time = time_of(observable.cycle);
    const bool is_consequence = state_ && report.divergence->cause && state_->cycle <= observed_->cycle;
    if (!is_consequence) observable.cause = explain_observable();
    if (!state_) {
        report.guarantee = Guarantee::first_in_interval;
        report.divergence = {.interval_from = observed_from_,
                             .cycle = observable.cycle,
                             .instance = observable.instance,
                             .time = observable.time,
                             .cause = std::exchange(observable.cause, std::nullopt),
                             .image_a = observed_->before[0],
                             .image_b = observed_->before[1]};
        find_launch();
        if (observable.cycle > report.compared.from) report.divergence->last_equal = observable.cycle - 1;
    }
    return std::move(report);
}

} // namespace replay
