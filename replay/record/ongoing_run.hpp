#pragma once

#include "replay/record/checkpointer.hpp"
#include "replay/record/run_engine.hpp"
#include "replay/record/run_files.hpp"
#include "replay/record/run_host_code.hpp"

namespace replay {

/// Instances that stand at a common cycle in one engine. It takes them on step by step, between the engine, the player
/// of their inputs, their host, and the file that records them if there is one.
class OngoingRun {
public:
    OngoingRun(const Model& model, const NewRun& run, const RunOptions& options, RunHost& host);
    /// See resume().
    OngoingRun(const Run& run, File file, const RunOptions& options, RunHost& host);

    Engine& engine() { return *engine_; }
    LiveInput live_input() const { return engine_.live(); }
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

    /// For a harness, which takes the lane on by itself: see Engine::direct_lane(). It then calls run_to() with the
    /// cycle that it has started last, plus one, which must not lie beyond this.
    Cycle next_checkpoint() const { return file_ ? file_->next_due(now_) : never; }
    /// Where it adds the entries that it has given the lane.
    StreamTail& harness_inputs() { return host_code_.inputs; }
    /// Gives the host, early, what the lane has printed.
    void show_early() { host_code_.link()->show_entries(); }
    /// In the child of a fork(), which must leave the file alone.
    void abandon_file() { std::ignore = file_.release(); }
    /// Lets what was assigned take effect now.
    void play_assignments();

    /// It takes effect, and is logged, as the next cycle starts.
    void assign(Assignment assignment);
    /// All that will do so, in order.
    std::vector<Assignment> waiting() const;
    /// After other images were loaded into the engine, which must not be recorded. Logged inputs still come.
    void restart(Cycle now, std::uint64_t first_instance, std::uint32_t running, std::vector<Assignment> waiting);

    bool is_recorded() const { return file_ != nullptr; }
    /// Starts a file whose first checkpoint is the present. `interval` may be 0 for the default.
    void record_from_here(File file, const RunSetup& setup, std::uint64_t interval);
    /// Between steps: takes an extra checkpoint if one is due. It does not call the host.
    void save_if_behind();
    /// Between steps: returns when the file holds the present. It does not call the host.
    void commit();

private:
    using Clock = std::chrono::steady_clock;

    OngoingRun(const Model& model, const RunOptions& options, const Workload& work, bool recorded, RunHost& host,
               Cycle from);
    void begin();
    bool goes_on() const;
    void step(Cycle stop);
    Cycle idle_until();
    void warn_past_dump();
    Cycle step_limit(Cycle stop) const;
    void take_live_input();
    void take_file_input();
    void log_host_code();
    std::size_t count_entries();
    bool has_written_files();
    bool must_stop_for_files() const { return files_.awaits_commit() || !files_.failure().empty(); }
    Cycle simulate(Cycle stop);
    void advance_to(Cycle target);
    void report_progress() const;
    bool is_time_to_change(std::uint64_t cycles, std::uint64_t ahead);
    bool has_unsaved() const { return file_ && !is_broken_ && file_->last_saved() < now_; }
    void keep_within_size();
    void summarise(RunSummary& summary);

    const Model& model_;
    RunOptions options_;
    RunHost& host_;
    RunFiles files_;
    RunHostCode host_code_;
    RunEngine engine_;
    std::unique_ptr<Checkpointer> file_;
    std::uint64_t first_instance_ = 0;
    InputLog known_; ///< The inputs that were logged when the run began or was resumed.
    InputPlayer player_{model_, known_};
    std::vector<Assignment> waiting_; ///< Those that a testbench has made since the last cycle.
    BatchSizer live_steps_{std::chrono::milliseconds(1), 16, 16}; ///< A debugger waits for each reply.
    Clock::duration step_time_{};                                 ///< Of the last step's simulation.
    bool changes_engine_ = false;                                 ///< Before the next step.

    Cycle now_;           ///< Of every instance that runs.
    Cycle flipped_until_; ///< No later injection has found an instance that runs.
    std::uint32_t running_;
    bool had_ended_ = false; ///< From the start.
    bool is_broken_ = false;
    bool saved_between_steps_ = false;
    bool is_past_dump_ = false;
    Clock::time_point start_;
    RunSummary summary_;
};

} // namespace replay
