#include "replay/bisect/bisect.hpp"
#include "replay/bisect/comparison.hpp"
#include "replay/edit/fork.hpp"
#include "replay/edit/state_transfer.hpp"
#include "replay/record/recorder.hpp"
#include "replay/rerun/lanes.hpp"
#include "replay/run/assignments.hpp"
#include "replay/run/injections.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <format>

namespace replay {
namespace {

/// Passes on what a recording has to say, and drops what it prints.
class QuietHost : public RunHost {
public:
    explicit QuietHost(Observer& observer) : observer_(observer) {}
    void note(const std::string& line) override { observer_.note(line); }
    void warn(const std::string& line) override { observer_.warn(line); }
    void chose_backend(const std::string& backend) override { observer_.chose_backend(backend); }
    void progress(std::string_view task, double done, double total) override { observer_.progress(task, done, total); }

private:
    Observer& observer_;
};

NewRun setup_of(const Run& run, const Model& model, const std::filesystem::path& file) {
    const RunSetup& setup = run.file().setup();
    NewRun like{.file = file,
                .first_instance = setup.first_instance,
                .instances = setup.instances,
                .seed = setup.seed,
                .init = run.init()};
    const auto carry_all = [&](const auto& all, auto& into) {
        for (const auto& one : all) {
            if (auto moved = carry(one, run.layout(), *model.layout())) into.push_back(std::move(*moved));
        }
    };
    carry_all(run.file().inputs().injections, like.injections);
    carry_all(run.assignments(), like.assignments);
    for (const LiveEntry& live : run.file().inputs().live) {
        if (const auto ring = model.inputs().find_ring(run.model().inputs().rings[live.ring].name))
            like.live.push_back({.ring = *ring, .entry = live.entry});
    }
    return like;
}

/// Why b may differ from a by a cycle even if its design is as good. Empty if it got all that a did.
std::string handicap(const Run& a, const Run& b, const BisectReport& report) {
    const Cycle first = a.file().first_cycle();
    const Cycle cycle = std::min(report.divergence->cycle, report.observable ? report.observable->cycle : never);
    if (first > Cycle{} && StateTransfer(a.layout(), b.layout()).leaves_state())
        return std::format("b has state that a lacks, and so starts cycle {} with its initial value", first.value);
    const auto is_resized = [&](const Matching::Resized& one) { return b.layout().find(one.name) != nullptr; };
    if (first > Cycle{} && std::ranges::any_of(report.matching.resized, is_resized))
        return std::format("b starts cycle {} with state that was resized", first.value);
    for (const Injection& injection : a.file().inputs().injections) {
        if (injection.cycle >= first && injection.cycle <= cycle && !also_flips(b, injection, a))
            return std::format("b has no such bit for the injection {}", describe(injection, a.layout()));
    }
    for (const Assignment& assignment : a.assignments()) {
        if (assignment.cycle >= first && assignment.cycle <= cycle && !carry(assignment, a.layout(), b.layout()))
            return std::format("b cannot take what the testbench set {} to at cycle {}",
                               target_of(assignment, a.model()), assignment.cycle.value);
    }
    const std::vector<ModelInputs::Ring>& rings = a.model().inputs().rings;
    for (std::size_t ring = 0; ring < a.model().inputs().received_rings(); ++ring) {
        if (!a.live_input()[ring].empty() && !b.model().inputs().find_ring(rings[ring].name))
            return std::format("b has no ring {} for the live input", rings[ring].name);
    }
    return {};
}

} // namespace

BisectReport bisect(const Run& a, const Candidate& candidate, const BisectOptions& options, Observer& observer,
                    std::unique_ptr<Run>& b) {
    const Cycle first = a.file().first_cycle();
    const Cycle last = a.file().last_cycle();
    QuietHost host(observer);
    RunOptions stretch{
        .backend = resolve_backend(
            *candidate.model, options.backend,
            {.lanes = a.instances(), .cycles = last - first, .recorded_on = a.file().stretches().front().backend},
            observer),
        .interval = a.file().stretches().back().interval};
    std::vector<std::string> changes;
    if (a.file().setup().forks.empty()) {
        require_rows(*candidate.model, a.first_instance(), a.instances());
        record(*candidate.model, setup_of(a, *candidate.model, candidate.file), stretch, host);
    } else {
        changes = fork_run(a,
                           {.file = candidate.file,
                            .at = first,
                            .model = candidate.model,
                            .backend = options.backend,
                            .keeps_later_calls = true},
                           observer)
                      .changes;
    }

    const ModelTraits& traits = a.model().traits();
    BisectOptions of_both = options;
    if (traits.backends_may_differ) of_both.backend = automatic_backend; // Each side is then re-executed on its own.

    // Each try compares from the start again, so they grow quickly.
    constexpr std::uint64_t growth = 16;
    const Cycle from = std::clamp(options.from, first, last);
    for (std::uint64_t intervals = options.ring_content ? UINT64_MAX : growth;; intervals *= growth) {
        const bool is_last = intervals >= (last - from) / stretch.interval;
        stretch.stop = is_last ? last : from + intervals * stretch.interval;
        b.reset();
        File file = File::open_to_write(candidate.file);
        const Run so_far(file.duplicate(), candidate.model);
        resume(so_far, std::move(file), stretch, host);
        b = std::make_unique<Run>(File::open_to_read(candidate.file), candidate.model);
        b->rename(candidate.name);
        BisectReport report = bisect(a, *b, of_both, observer);
        report.b = std::format("{}, run on {} as a was", candidate.name, stretch.backend);
        for (const std::string& change : changes) report.setup.push_back("in carrying a's state into b: " + change);
        if (report.divergence) report.doubt = handicap(a, *b, report);
        if (!report.divergence && is_last && !a.file().torn_tail().empty())
            throw Error("{} is cut short at cycle {}, and nothing differs up to there; `replay resume` completes it",
                        a.name(), last.value);
        if (is_last || report.observable || (traits.backends_may_differ && report.divergence) || b->has_ended())
            return report;
    }
}

} // namespace replay
