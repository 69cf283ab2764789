#pragma once

#include "replay/record/run_engine.hpp"
#include "runtime/batches.hpp"
#include "state/write/background_writer.hpp"
#include "state/write/prune.hpp"

namespace replay {

/// Instances that stand at a common cycle in one engine, and the file that records them, if there is one.
class OngoingRun {
public:
    /// With `options.stop` at `never`, the end is left open, and recording may start at any time.
    OngoingRun(const Model& model, const NewRun& run, const RunOptions& options, RunHost& host);
    /// See resume().
    OngoingRun(const Run& run, File file, const RunOptions& options, RunHost& host);

    Engine& engine() { return *engine_; }
    Cycle now() const { return now_; }
    std::uint32_t running() const { return running_; }
    /// Of the instances that no longer run.
    Endings endings();

    /// Stops sooner if all instances end, if the host wants that, or for a failure that summary() then has.
    void run_to(Cycle stop);
    /// Throws Error if run_to() has thrown since the last restart(), which may leave the lanes in mid-cycle.
    void require_whole() const;
    const RunSummary& summary() const { return summary_; }
    /// Ends the recording with a checkpoint, and completes the summary.
    RunSummary finish();

    /// It takes effect, and is logged, as the next cycle starts.
    void assign(Assignment assignment);
    /// All that will do so, in order.
    std::vector<Assignment> waiting() const;
    /// After other images were loaded into the engine, which must not be recorded. Logged inputs still come.
    void restart(Cycle now, std::uint64_t first_instance, std::uint32_t running, std::vector<Assignment> waiting);

    bool is_recorded() const { return writer_.has_value(); }
    /// Starts a file whose first checkpoint is the present. `interval` may be 0 for the default.
    void record_from_here(File file, const RunSetup& setup, std::uint64_t interval);

private:
    using Clock = std::chrono::steady_clock;

    /// Sizes steps so that each takes about a millisecond.
    struct ShortSteps {
        std::uint64_t least;
        std::uint64_t cycles = least;
        void took(Clock::duration time);
    };

    OngoingRun(const Model& model, const RunOptions& options, const Workload& work, bool recorded, RunHost& host,
               Cycle from);
    void start_file(File file, const RunSetup& setup, std::uint64_t interval, std::uint64_t max_size);
    void record_to(std::unique_ptr<RunWriter> writer, std::uint64_t interval);
    void first_checkpoint();
    Stretch begin_stretch();
    bool goes_on() const;
    void step(Cycle stop);
    void apply_assignments();
    void advance_to(Cycle target);
    Cycle furthest_cycle();
    bool is_time_to_change(Clock::duration worked, std::uint64_t ahead);
    void change_engine();
    void keep_budget(bool may_go_on_later);
    bool wants_extra_checkpoint();
    void checkpoint();
    void note_saved(Clock::time_point start);
    void take_live_input();
    void summarise();

    const Model& model_;
    RunOptions options_;
    RunHost& host_;
    RunEngine engine_;
    std::optional<Batches> batches_;
    std::optional<BackgroundWriter> writer_;
    std::optional<SizeBudget> budget_;
    std::uint64_t first_instance_ = 0;
    InputLog known_;                   ///< The inputs that were logged when the run began or was resumed.
    std::vector<Assignment> waiting_;  ///< Those that a testbench has made since the last cycle.
    std::vector<Assignment> unlogged_; ///< And those before, back to the last checkpoint.
    std::size_t unlogged_bytes_ = 0;
    std::uint64_t interval_ = 1;
    std::uint64_t spread_interval_ = 0;    ///< The least for an engine that spreads an instance over a GPU.
    ShortSteps live_steps_{.least = 16};   ///< A debugger waits for each reply.
    ShortSteps waiting_steps_{.least = 1}; ///< Compiled code may be ready at any moment.
    bool changes_ = false;                 ///< Whether it takes over with the next step.
    Cycle now_;                            ///< Of every instance that runs.
    Cycle flipped_until_;                  ///< No later injection has found an instance that runs.
    std::optional<Stretch> settings_if_idle_;
    std::uint64_t cycle_cost_ = std::max<std::uint64_t>(model_.cycle_cost(), 1);
    // Of the last checkpoint.
    Cycle saved_;
    Clock::time_point saved_time_;
    std::uint64_t saved_instance_cycles_ = 0;
    Clock::duration stall_{};

    Clock::time_point start_;
    std::uint32_t running_;
    bool had_ended_ = false;
    bool is_broken_ = false;
    RunSummary summary_;
};

} // namespace replay
