// A run that a C++ harness takes on, one evaluation at a time. Each that changes an input, or meets a timer, is a
// cycle.
//
// eval() calls the lane's code directly, and does no more than note what the log cannot foresee. The run itself hears
// of those cycles when a checkpoint is due, when the design has ended, and a hundred times a second.
#pragma once

#include "design/netlist/boundary.hpp"
#include "hosts/harness/biased_lock.hpp"
#include "replay/record/ongoing_run.hpp"
#include "runtime/host/direct_lane.hpp"

#include <atomic>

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

    /// Returns false only if the run's host has heard nothing, and the design has not ended.
    bool eval(std::uint64_t time);
    /// Turns an input that only the run has, and evaluates. It does nothing if the design lacks that one.
    void turn(std::string_view pin, std::uint64_t time);
    /// It takes effect with the next evaluation.
    void assign(Assignment assignment);
    /// For the run's host: it has had an entry early that is not for printing, which the run must not keep waiting.
    void hurry() { limit_.store(0, std::memory_order_relaxed); }

    /// The design then stands still.
    bool has_ended() const { return has_ended_; }
    /// Whether the harness is within eval(), as its DPI code and its signal handlers may be.
    bool is_evaluating() const { return lock_.is_locked(); }
    /// When its next delay is over, if it has any.
    std::optional<std::uint64_t> next_time() const;
    /// They may lie elsewhere after an evaluation.
    std::span<const Word> words() const { return {image_, model_->layout()->words()}; }
    void read(const Element& element, std::uint64_t word, std::span<Word> values);

    // Any thread may call these.

    /// Keeps the file close behind, also while the harness waits. It is for calling ten times a second.
    void attend();
    /// Ends the recording, and returns what has gone wrong with it, if anything. The run may go on. If it `freezes`,
    /// the harness waits for ever in its next evaluation.
    std::string finish(bool freezes = false);

    // Round a fork(). The child has none of the threads that write the file, so it goes on without one.
    void before_fork();
    void after_fork(bool is_child);

private:
    bool has_inputs_of(const Word* entry) const;
    void add_entry(std::uint64_t ticks);
    void make_entry(std::uint64_t ticks);
    void complete(DirectLane::Outcome outcome);
    void catch_up();
    void take_lane();
    bool take_over(std::chrono::milliseconds patience);

    // For even cycles and for odd ones: the last entry, and the time that it gives the next such cycle.
    std::array<std::vector<Word>, 2> entries_;
    std::array<std::uint64_t, 2> expected_{};
    std::uint64_t cycle_ = 0;              ///< The next.
    std::atomic<std::uint64_t> limit_ = 0; ///< The cycle at which the run must hear of the lane.
    BiasedLock lock_;                      ///< On the run. The harness owns it.
    std::atomic<bool> is_wanted_ = false;  ///< By another thread.
    bool has_assignments_ = false;
    bool has_ended_ = false;
    bool needs_entry_ = false;
    bool holds_for_fork_ = false;
    DirectLane* lane_ = nullptr;
    const Word* image_ = nullptr;
    Blocks blocks_;
    std::shared_ptr<const Model> model_;
    const Boundary& boundary_;
    std::uint32_t input_words_;
    std::uint32_t output_words_;
    std::size_t outputs_at_ = 0; ///< In the image, as is the next.
    std::size_t timer_at_ = 0;
    std::uint64_t ticks_in_unit_;

    std::uint64_t entry_cycle_ = 0; ///< Of the last entry.
    std::uint32_t prints_ = 0;      ///< Since the run has last heard of the lane.
    BatchSizer batches_{std::chrono::milliseconds(10), 64};
    std::chrono::steady_clock::time_point batch_start_;
    std::optional<OngoingRun> run_;
    std::exception_ptr failure_; ///< Of another thread.
};

} // namespace replay
