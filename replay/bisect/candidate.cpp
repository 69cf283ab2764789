#include "replay/bisect/bisect.hpp"
#include "replay/fork.hpp"
#include "replay/injections.hpp"
#include "replay/lanes.hpp"
#include "replay/recorder.hpp"
#include "support/error.hpp"

#include <algorithm>

namespace replay {
namespace {

/// Passes on what a recording has to say, and drops what it prints.
class QuietHost : public RunHost {
public:
    explicit QuietHost(Observer& observer) : observer_(observer) {}
    void note(const std::string& line) override { observer_.note(line); }
    void chose_backend(const std::string& backend) override { observer_.chose_backend(backend); }
    void progress(std::string_view task, double done, double total) override { observer_.progress(task, done, total); }

private:
    Observer& observer_;
};

NewRun setup_of(const Run& run, const Model& model, const std::filesystem::path& file) {
    const RunSetup& setup = run.file().setup();
    const auto* const init = std::ranges::find(init_names, setup.init);
    if (init == init_names.end()) throw Error("{} has an unknown --init", run.name());
    NewRun like{.file = file,
                .first_instance = setup.first_instance,
                .instances = setup.instances,
                .seed = setup.seed,
                .init = static_cast<Init>(init - init_names.begin())};
    std::ranges::copy_if(run.file().inputs().injections, std::back_inserter(like.injections),
                         [&](const Injection& injection) { return fits(injection, *model.layout()); });
    const std::vector<std::string> theirs = run.model().input_rings();
    const std::vector<std::string> ours = model.input_rings();
    for (const LiveEntry& live : run.file().inputs().live) {
        const auto ring = static_cast<std::uint32_t>(std::ranges::find(ours, theirs[live.ring]) - ours.begin());
        if (ring < ours.size()) like.live.push_back({.ring = ring, .entry = live.entry});
    }
    return like;
}

} // namespace

BisectReport bisect(const Run& a, const Candidate& candidate, const BisectOptions& options, Observer& observer,
                    std::unique_ptr<Run>& b) {
    const Cycle first = a.file().first_cycle();
    const Cycle last = a.file().last_cycle();
    QuietHost host(observer);
    RunOptions stretch{.backend = resolve_backend(*candidate.model, options.backend,
                                                  {.lanes = a.instances(), .cycles = last - first}, observer),
                       .interval = a.file().stretches().back().interval};
    if (a.file().setup().forks.empty()) {
        require_rows(*candidate.model, a.first_instance(), a.instances());
        record(*candidate.model, setup_of(a, *candidate.model, candidate.file), stretch, host);
    } else {
        fork_run(a, {.file = candidate.file, .at = first, .model = candidate.model, .backend = options.backend},
                 observer);
    }

    // Each try compares from the start again, so they grow quickly.
    constexpr std::uint64_t growth = 16;
    for (std::uint64_t intervals = options.ring_content ? UINT64_MAX : growth;; intervals *= growth) {
        const bool is_last = intervals >= (last - first) / stretch.interval;
        stretch.stop = is_last ? last : first + intervals * stretch.interval;
        b.reset();
        File file = File::open_to_write(candidate.file);
        const Run so_far(file.duplicate(), candidate.model);
        resume(so_far, std::move(file), stretch, host);
        b = std::make_unique<Run>(File::open_to_read(candidate.file), candidate.model);
        b->rename(candidate.name);
        BisectReport report = bisect(a, *b, options, observer);
        report.b = std::format("{}, run on {} as a was", candidate.name, stretch.backend);
        if (!report.divergence && is_last && !a.file().torn_tail().empty())
            throw Error("{} is cut short at cycle {}, and nothing differs up to there; `replay resume` completes it",
                        a.name(), last.value);
        if (is_last || report.observable || b->has_ended()) return report;
    }
}

} // namespace replay
