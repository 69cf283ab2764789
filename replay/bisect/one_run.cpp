// A recording against its re-execution: what differs is the backend, the device or the build.
#include "replay/bisect/comparison.hpp"
#include "replay/rerun/verify.hpp"
#include "support/error.hpp"
#include "support/text/stored_paths.hpp"

#include <algorithm>

namespace replay {
namespace {

/// Enough for an engine to use its code for many lanes.
constexpr std::uint32_t many_lanes = 64;

/// Re-executes one of a run's intervals on one side, any number of times.
class Execution {
public:
    Execution(const Run& run, const Window& interval, const Side& side)
        : run_(run), interval_(interval),
          lanes_(run, {.backend = side.backend,
                       .lanes = images_within(run, std::size_t{64} << 20, std::max(interval.instances, side.lanes)),
                       .keep_entries = false}) {}

    EngineInfo info() { return lanes_.engine().info(); }
    Digest computed() {
        return digest_of(interval_.from, [&](const Images& images) {
            return lanes_.advance(images, {.from = interval_.from, .to = interval_.to});
        });
    }
    Digest recorded() { return digest_of(interval_.to, std::identity()); }

private:
    Digest digest_of(Cycle start, const std::function<Images(const Images&)>& finish) {
        ImageDigests digests;
        const std::uint32_t width = lanes_.engine().lanes();
        for (std::uint32_t done = 0; done < interval_.instances; done += width) {
            const Images images =
                finish(run_.images(run_.file().checkpoint_before(start), interval_.first_instance + done,
                                   std::min(width, interval_.instances - done)));
            for (std::size_t i = 0; i < images.size(); ++i) digests.add(run_.layout(), images[i]);
        }
        return digests.image;
    }

    const Run& run_;
    Window interval_;
    Lanes lanes_;
};

std::string engine_text(const std::string& backend, const std::string& device, const std::string& build) {
    const std::string details = device + (device.empty() || build.empty() ? "" : "; ") + build;
    return details.empty() ? backend : std::format("{} ({})", backend, details);
}

std::string other_backend(const Run& run, const Window& interval, const std::string& avoided) {
    return run.model().executor().choose_backend(
        {.lanes = interval.instances, .cycles = interval.to - interval.from, .other_than = avoided});
}

/// Side b of an interval, as "auto" chooses it for a second opinion.
Side re_execution(const Run& run, const Window& interval, const std::string& backend) {
    const std::string& recorder = run.file().stretch_of(interval.from).backend;
    return {.backend = backend == automatic_backend ? other_backend(run, interval, recorder) : backend,
            .is_recorded = false};
}

Window interval_from(const Run& run, Cycle from) {
    const std::vector<Checkpoint>& checkpoints = run.file().checkpoints();
    const auto end = std::ranges::upper_bound(checkpoints, from, {}, &Checkpoint::cycle);
    if (end == checkpoints.begin() || end == checkpoints.end() || std::prev(end)->cycle != from)
        throw Error("no interval of {} starts at cycle {}; `replay info` lists its checkpoints", run.name(),
                    from.value);
    return {.from = from, .to = end->cycle, .first_instance = run.first_instance(), .instances = run.instances()};
}

/// The side that gives again, twice, what verify() got from it. That had other intervals in the lanes beside it.
std::variant<Side, Obstacle> find_verifying_side(const Run& run, const Mismatch& mismatch) {
    ImageDigests expected;
    expected.add(run.layout(), mismatch.computed);
    const Window interval{.from = mismatch.from, .to = mismatch.to, .first_instance = mismatch.instance};
    EngineInfo info;
    for (const std::uint32_t lanes : {run.instances(), many_lanes, 1U}) {
        const Side side{.backend = mismatch.backend, .lanes = lanes, .is_recorded = false};
        Execution execution(run, interval, side);
        info = execution.info();
        if (execution.computed() == expected.image && execution.computed() == expected.image) return side;
    }
    return Obstacle{.kind = Obstacle::Kind::not_reproducible,
                    .side = 'b',
                    .run = run.name(),
                    .engine = engine_text(info.backend, info.device, info.build),
                    .from = mismatch.from,
                    .backends_may_differ = run.model().traits().backends_may_differ};
}

/// Past the interval there are no checkpoints of side b to compare, so a search has to end somewhere.
Cycle reach_of(const Run& run, const Window& interval) {
    const std::uint64_t reach =
        run.model().traits().backends_may_differ
            ? interval.to - interval.from
            : std::max<std::uint64_t>(4 * (interval.to - interval.from), (1U << 20) / interval.instances);
    return interval.to + std::min(reach, run.file().last_cycle() - interval.to);
}

/// Returns how far it has looked.
Cycle search_interval(Comparison& comparison, const Sides& sides, Window window) {
    comparison.suspect(sides);
    const bool state_differs = comparison.report.divergence || comparison.find_state(window);
    comparison.report.observed_to = window.from;
    if (state_differs) comparison.report.observed_to = window.to = reach_of(comparison.pairing().run(0), window);
    comparison.find_observable(window);
    return window.to;
}

bool is_here(const Run& run, const Stretch& stretch) {
    try {
        const EngineInfo info =
            run.model().executor().make_engine({.backend = stretch.backend, .keep_entries = false})->info();
        return info.device == stretch.device && without_folders(info.build) == without_folders(stretch.build);
    } catch (const Error&) {
        return false;
    }
}

/// Compares every cycle up to a checkpoint, each stretch on the backend that recorded it. Returns whether it could.
bool search_every_cycle(Comparison& comparison, const BisectOptions& options, Cycle to) {
    const Run& run = comparison.pairing().run(0);
    const std::vector<Checkpoint>& checkpoints = run.file().checkpoints();
    for (auto first = checkpoints.begin(); first->cycle < to && !comparison.report.divergence;) {
        const Stretch& stretch = run.file().stretch_of(first->cycle);
        std::vector<Cycle> points{first->cycle};
        while (first->cycle < to && &run.file().stretch_of(first->cycle) == &stretch)
            points.push_back((++first)->cycle);
        const Side recorder{.backend = stretch.backend};
        if (!is_here(run, stretch)) {
            comparison.report.notes.push_back(std::format("From cycle {} on, --exhaustive needs {}, which is not here.",
                                                          points[0].value,
                                                          engine_text(stretch.backend, stretch.device, stretch.build)));
            return false;
        }
        Window window = comparison.report.compared;
        window.from = points.front();
        window.to = points.back();
        comparison.suspect({recorder, re_execution(run, window, options.backend)});
        comparison.find_first(Sought::every_cycle, points);
    }
    return true;
}

void require_design(const Run& run) {
    if (run.model().traits().backends_may_differ)
        throw Error("a trail is for designs; bisect {} on the machine that recorded it, against the cpu there",
                    run.name());
}

void require_one_run_options(const BisectOptions& options) {
    if (options.tolerance) throw Error("a tolerance needs a second run; a re-execution must agree in everything");
    if (!options.filter.empty() || options.ring_content)
        throw Error("--only, --ignore and --ring-content need a second run; a re-execution must agree in everything");
}

} // namespace

bool repeats(const Run& run, const Window& interval, const Side& side) {
    Execution execution(run, interval, side);
    return execution.computed() == execution.recorded();
}

std::variant<Side, Obstacle> find_recording_side(const Run& run, const Window& interval, const std::string& other,
                                                 BisectReport& report) {
    const Stretch& stretch = run.file().stretch_of(interval.from);
    Obstacle obstacle{.kind = Obstacle::Kind::elsewhere,
                      .run = run.name(),
                      .engine = engine_text(stretch.backend, stretch.device, stretch.build),
                      .from = interval.from,
                      .backends_may_differ = run.model().traits().backends_may_differ};
    const auto attempt = [&](const Side& side) -> std::optional<Execution> {
        try {
            return std::optional<Execution>(std::in_place, run, interval, side);
        } catch (const Error&) {
            return std::nullopt;
        }
    };
    const Side recorder{.backend = stretch.backend, .lanes = std::min(run.instances(), many_lanes)};
    if (std::optional<Execution> execution = attempt(recorder)) {
        const Digest first = execution->computed();
        const bool is_repeatable = execution->computed() == first;
        if (is_repeatable && first == execution->recorded()) return recorder;
        if (!is_repeatable || is_here(run, stretch)) {
            obstacle.kind = Obstacle::Kind::not_reproducible;
            return obstacle;
        }
    }
    // If the fault is the other side's, then any sound backend gives what was recorded.
    for (const std::string_view backend : host_backends) {
        if (backend == other || backend == stretch.backend) continue;
        const Side side{.backend = std::string(backend)};
        std::optional<Execution> execution = attempt(side);
        if (!execution || execution->computed() != execution->recorded()) continue;
        report.notes.push_back(std::format("{} stands in for {}, whose result it repeats.", backend, obstacle.engine));
        return side;
    }
    return obstacle;
}

BisectReport bisect(const Run& run, const BisectOptions& options, Observer& observer) {
    require_one_run_options(options);
    if (run.file().checkpoints().size() == 1) throw Error("{} holds no cycle to re-execute", run.name());
    const Spilling spilling(run.state_bytes());
    const Verification result = verify(run, {.backend = options.backend, .second_opinion = true}, observer);
    Comparison comparison(run, run, options, {}, observer);
    BisectReport& report = comparison.report;
    report.b = "its re-execution on ";
    for (const std::string& backend : result.backends)
        report.b += (&backend == result.backends.data() ? "" : ", ") + backend;
    report.points = result.intervals + (result.mismatch ? 1 : 0);

    const Cycle clear_to = result.mismatch ? result.mismatch->from : report.compared.to;
    const bool is_exhaustive = options.exhaustive && search_every_cycle(comparison, options, clear_to);
    Cycle limit = report.divergence ? reach_of(run, interval_from(run, report.divergence->interval_from)) : clear_to;
    if (const std::optional<Mismatch>& mismatch = result.mismatch) {
        const Window interval = interval_from(run, mismatch->from);
        const std::array found{find_recording_side(run, interval, mismatch->backend, report),
                               find_verifying_side(run, *mismatch)};
        for (const std::variant<Side, Obstacle>& side : found) {
            if (const auto* obstacle = std::get_if<Obstacle>(&side)) report.obstacle = *obstacle;
        }
        report.observed_to = interval.from;
        // Launch by launch, even a side that does not repeat itself shows where it fails to.
        const bool is_elsewhere = std::holds_alternative<Obstacle>(found[0]) &&
                                  std::get<Obstacle>(found[0]).kind == Obstacle::Kind::elsewhere;
        if (!report.obstacle || (report.obstacle->backends_may_differ && !is_elsewhere)) {
            Sides sides{Side{.backend = run.file().stretch_of(interval.from).backend},
                        Side{.backend = mismatch->backend, .is_recorded = false}};
            for (const int side : {0, 1}) {
                if (const auto* repeatable = std::get_if<Side>(&found.at(side))) sides.at(side) = *repeatable;
            }
            const Cycle looked_to = search_interval(comparison, sides, interval);
            if (limit == clear_to) limit = looked_to;
        }
        if (!report.divergence && !report.observable)
            comparison.take_state(interval, mismatch->recorded, mismatch->computed);
        if (mismatch->recorded == mismatch->computed)
            report.notes.emplace_back(
                "The ring entries that the file holds for that interval are not those of its history.");
    }
    BisectReport finished = comparison.finish(limit);
    if (is_exhaustive && finished.guarantee != Guarantee::edge && finished.guarantee != Guarantee::interval)
        finished.guarantee = Guarantee::every_cycle;
    if (options.exhaustive && !is_exhaustive && !finished.divergence)
        finished.doubt = "not every cycle could be compared, as --exhaustive asks";
    return finished;
}

Trail make_trail(const Run& run, Cycle from, const BisectOptions& options, Observer& observer) {
    require_design(run);
    require_one_run_options(options);
    const Window interval = interval_from(run, from);
    Comparison comparison(run, run, options, {}, observer);
    Trail trail{.from = from, .recorded = run.file().checkpoint_before(interval.to).digests.image.hex()};
    Side reference = re_execution(run, interval, options.backend);
    trail.reference = Execution(run, interval, reference).computed().hex();
    if (trail.reference == trail.recorded && reference.backend != reference_backend) {
        reference.backend = reference_backend;
        trail.reference = Execution(run, interval, reference).computed().hex();
    }
    if (trail.reference == trail.recorded)
        throw Error("the interval of {} from cycle {} is as the interpreter computes it, so there is no fault to find "
                    "in what recorded it",
                    run.name(), from.value);

    const std::variant<Side, Obstacle> recorder =
        find_recording_side(run, interval, reference.backend, comparison.report);
    const auto* obstacle = std::get_if<Obstacle>(&recorder);
    if (obstacle != nullptr && obstacle->kind == Obstacle::Kind::elsewhere)
        throw Error("this machine does not have {}, which recorded {} from cycle {}", obstacle->engine, run.name(),
                    from.value);
    Cycle limit = from;
    if (obstacle != nullptr)
        comparison.report.obstacle = *obstacle;
    else
        limit = search_interval(comparison, {std::get<Side>(recorder), reference}, interval);
    comparison.report.b = reference.backend;
    trail.report = comparison.finish(limit);
    return trail;
}

BisectReport bisect(const Run& run, const Trail& trail, const BisectOptions& options, Observer& observer) {
    require_design(run);
    require_one_run_options(options);
    const Window interval = interval_from(run, trail.from);
    const Checkpoint& end = run.file().checkpoint_before(interval.to);
    if (end.digests.image.hex() != trail.recorded)
        throw Error("the trail is of another run than {}, which holds other state at cycle {}", run.name(),
                    interval.to.value);
    const Side here = re_execution(run, interval, options.backend);
    Comparison comparison(run, run, options, {Side{.backend = std::string(reference_backend)}, here}, observer);
    BisectReport& report = comparison.report;
    report.b = "its re-execution on " + here.backend;
    report.compared.from = interval.from;
    report.compared.to = interval.to;
    report.points = 1;
    report.observed_to = interval.from;
    const std::string computed = Execution(run, interval, here).computed().hex();
    if (computed == trail.recorded)
        throw Error("{} gives what {} holds at cycle {}, so there is no hunt to complete", here.backend, run.name(),
                    interval.to.value);

    const std::optional<Divergence>& theirs = trail.report.divergence;
    if (!theirs) {
        report.obstacle = trail.report.obstacle;
        Lanes lanes(run, {.backend = here.backend, .keep_entries = false});
        for (std::uint64_t instance = interval.first_instance; !report.divergence; ++instance) {
            const Images recorded = run.images(end, instance, 1);
            const Images ours = lanes.advance(run.images(run.file().checkpoint_before(interval.from), instance, 1),
                                              {.from = interval.from, .to = interval.to});
            if (recorded != ours || instance + 1 == interval.first_instance + interval.instances)
                comparison.take_state(interval, recorded[0], ours[0]);
        }
        return comparison.finish(interval.to);
    }
    if (computed != trail.reference) {
        // Up to the trail's cycle the recording is right, so the interpreter stands in for it.
        Window earlier = interval;
        earlier.to = std::max(theirs->cycle - 1, interval.from);
        comparison.suspect(comparison.sides());
        report.notes.push_back(
            std::format("Both are at fault: {} here does not give what {} gave there.", here.backend, trail.report.b));
        if (comparison.find_state(earlier)) return comparison.finish(earlier.to);
    }
    report.notes.push_back(
        std::format("The cycle and the values are from the trail, where {} took the place of b.", trail.report.b));
    report.guarantee = trail.report.guarantee;
    report.divergence = theirs;
    report.observable = trail.report.observable;
    report.observed_to = trail.report.observed_to;
    return std::move(report);
}

} // namespace replay
