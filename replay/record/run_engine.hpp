#pragma once

#include "replay/record/recorder.hpp"
#include "runtime/batches.hpp"
#include "support/background.hpp"

namespace replay {

/// The engine of a run. With the automatic backend it may be the interpreter at first, while another thread chooses a
/// backend, and generates and compiles the code for it.
class RunEngine {
public:
    /// `work` needs only its lanes and cycles.
    RunEngine(const Model& model, const RunOptions& options, Workload work, bool recorded, RunHost& host,
              FetchFile fetch_file, HostLink* link);

    Engine* operator->() const { return engine_.get(); }
    Engine& operator*() const { return *engine_; }

    /// Calls RunHost::prepare(), unless that has been done.
    void prepare_host();
    /// Appends live entries to their rings, for this engine and the next.
    void feed(const Log<LiveEntry>& entries);

    LiveInput live() const { return live_; }

    Batches::Step run_batch() { return batches_->step(); }
    /// Drops the entries that a failed batch has left behind.
    void forget_batches() { batches_.emplace(*engine_, batch_); }

    /// The most cycles to go without asking is_time_to_change(), since compiled code may be ready at any moment.
    std::uint64_t cycles_between_checks() const { return background_ ? checks_.cycles() : UINT64_MAX; }
    /// Hears that `cycles` have taken `time`. A stretch starts at a checkpoint, so a change waits for one that is near:
    /// `ahead` is the distance to the next. Throws if the other engine could not be made.
    bool is_time_to_change(std::uint64_t cycles, BatchSizer::Duration time, std::uint64_t ahead);
    /// Moves the lanes, which all stand at `now`. Trace tables stay behind.
    void change(Cycle now);

private:
    struct Made {
        std::string backend;
        std::unique_ptr<Engine> engine; ///< None for the interpreter.
    };
    std::unique_ptr<Engine> make_first(const RunOptions& options, Workload work, const EngineOptions& wanted);
    void take_choice();

    const Model& model_;
    RunHost& host_;
    std::uint32_t batch_;
    bool prepared_ = false;
    std::vector<Log<LiveEntry>> live_ = std::vector<Log<LiveEntry>>(model_.inputs().rings.size()); ///< By ring.
    std::unique_ptr<Engine> engine_;
    std::optional<Batches> batches_;
    BatchSizer checks_{std::chrono::milliseconds(1), 1};
    std::shared_ptr<Made> next_;
    std::optional<Background> background_;
};

} // namespace replay
