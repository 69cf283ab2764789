// A run that a C++ harness takes on, one evaluation at a time. Each that changes an input, or meets a timer, is a
// cycle.
//
// eval() calls the lane's code directly, and does no more than note what the log cannot foresee. The run itself hears
// of those cycles when a checkpoint is due, when the design has printed or ended, and ten times a second.
#pragma once

#include "design/netlist/boundary.hpp"
#include "replay/record/ongoing_run.hpp"
#include "runtime/host/direct_lane.hpp"

#include <atomic>
#include <thread>

namespace replay {

class HarnessRun {
public:
    /// The harness's own, laid out as the design's Boundary says. They must outlive the run.
    struct Blocks {
        Word* inputs = nullptr;
        Word* outputs = nullptr;
    };

    /// The first evaluation, which runs time zero. The model's driver is a harness. `host` and `code` must outlive it.
    /// Times are in units of Boundary::precision.
    HarnessRun(std::shared_ptr<const Model> model, NewRun run, RunHost& host, HostCode& code, Blocks blocks,
               std::uint64_t time);
    HarnessRun(const HarnessRun&) = delete;
    HarnessRun& operator=(const HarnessRun&) = delete;

    void eval(std::uint64_t time);
    /// Turns an input that only the run has, and evaluates. It does nothing if the design lacks that one.
    void turn(std::string_view pin, std::uint64_t time);
    /// It takes effect with the next evaluation.
    void assign(Assignment assignment);

    /// The design then stands still.
    bool has_ended() const { return has_ended_; }
    /// When its next delay is over, if it has any.
    std::optional<std::uint64_t> next_time() const;
    /// Lets `work` have the run and its engine as they now are.
    void visit(const std::function<void(OngoingRun&)>& work);
    /// Ends the recording. Nothing else may follow.
    RunSummary finish();

private:
    class Turn;

    /// Whether the inputs are those of that entry.
    bool has_inputs_of(const Word* entry) const;
    void make_entry(Word* entry, std::uint64_t ticks);
    void catch_up();
    void watch(const std::stop_token& stop);

    std::shared_ptr<const Model> model_;
    const Boundary& boundary_;
    Blocks blocks_;
    std::uint32_t input_words_;
    std::uint32_t output_words_;
    std::size_t outputs_at_ = 0; ///< In the image, as is the next.
    std::size_t timer_at_ = 0;
    std::uint64_t ticks_in_unit_;

    /// The last for even cycles, and for odd ones, as in harness_word.
    std::array<std::vector<Word>, 2> entries_;
    std::uint64_t cycle_ = 0;       ///< The next.
    std::uint64_t entry_cycle_ = 0; ///< Of the last entry.
    bool has_assignments_ = false;
    bool has_ended_ = false;
    DirectLane* lane_ = nullptr;
    std::optional<OngoingRun> run_;

    std::atomic<std::uint64_t> limit_ = 0; ///< The cycle at which the run must hear of the lane.
    std::atomic<bool> is_busy_ = false;    ///< Whether a thread works on the run.
    std::exception_ptr failure_;           ///< Of the watcher.
    std::jthread watcher_;                 ///< Keeps the file close behind, also while the harness waits.
};

} // namespace replay
