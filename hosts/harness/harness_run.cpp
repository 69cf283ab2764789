#include "hosts/harness/harness_run.hpp"

#include "design/netlist/reserved_names.hpp"
#include "design/process/ir.hpp"
#include "models/rtl/design_model.hpp"

#include <mutex>

namespace replay {

HarnessRun::HarnessRun(std::shared_ptr<const Model> model, NewRun run, RunHost& host, HostCode& code, Blocks blocks,
                       std::uint64_t time)
    : blocks_(blocks), model_(std::move(model)), boundary_(*netlist_of(*model_)->boundary),
      input_words_(block_words(boundary_.setup.inputs)), output_words_(block_words(boundary_.outputs)),
      ticks_in_unit_(process::power_of_ten(boundary_.precision) / netlist_of(*model_)->tick_femtoseconds) {
    if (const Element* outputs = model_->layout()->find(harness_outputs)) outputs_at_ = outputs->offset;
    if (netlist_of(*model_)->runs_processes())
        timer_at_ = model_->layout()->find(machine_memory)->offset + machine::word::timer;
    entries_.fill(std::vector<Word>(harness_word::inputs + input_words_));
    make_entry(time * ticks_in_unit_);
    log_words(run.live, *model_->inputs().host.inputs_ring, {}, 0, entries_[0]);
    // The threads of a team would not outlive a fork(), and meet too slowly for single cycles.
    run_.emplace(*model_, run,
                 RunOptions{.stop = never,
                            .is_stepped = true,
                            .backend = "cpu",
                            .schedule = Schedule::batch,
                            .writes_files = true,
                            .host_code = &code},
                 host);
    cycle_ = 1;
    catch_up();
    std::copy_n(image_ + outputs_at_, output_words_, blocks_.outputs);
}

bool HarnessRun::has_inputs_of(const Word* entry) const {
    Word differences = 0;
    for (std::uint32_t i = 0; i < input_words_; ++i) differences |= blocks_.inputs[i] ^ entry[harness_word::inputs + i];
    return differences == 0;
}

void HarnessRun::make_entry(std::uint64_t ticks) {
    const std::span<Word> entry = entries_[cycle_ % 2];
    const std::uint64_t before = expected_[cycle_ % 2] - read64(entry, harness_word::step);
    const std::uint64_t step = cycle_ < 2 ? 0 : ticks - before;
    entry[harness_word::stamp] = static_cast<Word>(2 * cycle_ + 1);
    write64(entry, harness_word::time, ticks - cycle_ / 2 * step);
    write64(entry, harness_word::step, step);
    for (std::uint32_t i = 0; i < input_words_; ++i) entry[harness_word::inputs + i] = blocks_.inputs[i];
    expected_[cycle_ % 2] = ticks;
    entry_cycle_ = cycle_;
    needs_entry_ = false;
}

void HarnessRun::add_entry(std::uint64_t ticks) {
    make_entry(ticks);
    const std::vector<Word>& entry = entries_[cycle_ % 2];
    std::ranges::copy(entry, lane_->entry.begin());
    if (!run_->is_recorded()) return;
    std::vector<Word>& log = run_->harness_inputs().words;
    log.insert(log.end(), entry.begin(), entry.end());
    constexpr std::size_t most_held = 1 << 16;
    if (log.size() >= most_held) hurry();
}

bool HarnessRun::eval(std::uint64_t time) {
    const std::uint64_t ticks = time * ticks_in_unit_;
    const std::size_t side = cycle_ % 2;
    if (has_inputs_of(entries_[1 - side].data()) && !has_assignments_ &&
        (timer_at_ == 0 || read64({image_ + timer_at_, 2}, 0) > ticks))
        return false;
    if (has_ended_) return false;
    const std::lock_guard turn(lock_);
    if (has_assignments_) [[unlikely]] {
        catch_up();
        run_->play_assignments();
        has_assignments_ = false;
        take_lane();
    }

    const Word* const entry = entries_[side].data();
    if (!has_inputs_of(entry) || expected_[side] != ticks || needs_entry_) add_entry(ticks);
    expected_[side] += read64({entry, harness_word::inputs}, harness_word::step);
    const DirectLane::Outcome outcome = lane_->step();
    const bool is_eventful = ++cycle_ >= limit_.load(std::memory_order_relaxed) || outcome != DirectLane::quiet;
    if (is_eventful) [[unlikely]]
        complete(outcome);
    const Word* const outputs = image_ + outputs_at_;
    for (std::uint32_t i = 0; i < output_words_; ++i) blocks_.outputs[i] = outputs[i];
    return is_eventful;
}

void HarnessRun::complete(DirectLane::Outcome outcome) {
    constexpr std::uint32_t most_prints = 1024;
    if (outcome == DirectLane::has_entries && ++prints_ < most_prints) {
        run_->show_early();
        if (cycle_ < limit_.load(std::memory_order_relaxed)) return;
    }
    catch_up();
    if (!is_wanted_) return;
    lock_.unlock();
    while (is_wanted_) BiasedLock::pause();
    lock_.lock();
}

void HarnessRun::catch_up() {
    if (failure_) std::rethrow_exception(failure_);
    const bool is_whole = cycle_ - run_->now().value >= batches_.cycles();
    if (lane_ != nullptr) std::ranges::fill(lane_->entry, 0);
    run_->run_to(Cycle{cycle_});
    const RunSummary& summary = run_->summary();
    if (!summary.file_failure.empty()) throw Error("{}", summary.file_failure);
    if (run_->running() == 0) has_ended_ = true;
    take_lane();

    // A stamp has 31 bits of its cycle.
    constexpr std::uint64_t longest_gap = 1 << 30;
    needs_entry_ = cycle_ < 2 || cycle_ - entry_cycle_ > longest_gap;
    prints_ = 0;
    const auto now = std::chrono::steady_clock::now();
    batches_.took(now - std::exchange(batch_start_, now), is_whole);
    limit_.store(std::min(run_->next_checkpoint().value, cycle_ + batches_.cycles()), std::memory_order_relaxed);
}

void HarnessRun::take_lane() {
    lane_ = run_->engine().direct_lane();
    // The harness reads this without the lock, and only its own calls move the lane.
    if (image_ != lane_->image) image_ = lane_->image;
}

void HarnessRun::turn(std::string_view pin, std::uint64_t time) {
    const auto found = std::ranges::find(boundary_.setup.inputs, pin, &HarnessPin::name);
    if (found == boundary_.setup.inputs.end()) return;
    reinterpret_cast<unsigned char*>(blocks_.inputs)[found->offset] ^= 1;
    eval(time);
}

void HarnessRun::assign(Assignment assignment) {
    const std::lock_guard turn(lock_);
    if (!std::exchange(has_assignments_, true)) catch_up();
    run_->assign(std::move(assignment));
}

std::optional<std::uint64_t> HarnessRun::next_time() const {
    const std::uint64_t ticks = timer_at_ == 0 || has_ended_ ? UINT64_MAX : read64({image_ + timer_at_, 2}, 0);
    return ticks == UINT64_MAX ? std::nullopt : std::optional((ticks + ticks_in_unit_ - 1) / ticks_in_unit_);
}

void HarnessRun::read(const Element& element, std::uint64_t word, std::span<Word> values) {
    if (!element.is_sparse) return void(std::copy_n(image_ + element.offset + word, values.size(), values.begin()));
    std::unique_lock turn(lock_, std::defer_lock);
    if (!is_evaluating()) turn.lock();
    run_->engine().read_element({}, element, word, values.size(), values);
}

bool HarnessRun::take_over(std::chrono::milliseconds patience) {
    const auto end = std::chrono::steady_clock::now() + patience;
    is_wanted_ = patience.count() != 0;
    bool has_lock = lock_.try_borrow();
    for (; !has_lock && std::chrono::steady_clock::now() < end; has_lock = lock_.try_borrow()) {
        hurry();
        BiasedLock::pause();
    }
    is_wanted_ = false;
    return has_lock;
}

void HarnessRun::attend() {
    // If the harness has not even come to the last limit, it is not evaluating.
    if (limit_.exchange(0, std::memory_order_relaxed) != 0 || !take_over({})) return;
    try {
        catch_up();
        run_->save_if_behind();
    } catch (...) {
        failure_ = std::current_exception();
    }
    hurry();
    lock_.give_back();
}

std::string HarnessRun::finish(bool freezes) {
    // The evaluation may never end, if a crash or a signal's handler has broken into it.
    constexpr std::chrono::milliseconds patience{1500};
    if (!take_over(patience)) return "the program has ended within an evaluation, so it lacks the last cycles";
    std::string failure;
    try {
        catch_up();
        failure = run_->finish().size_failure;
    } catch (const std::exception& error) {
        failure = error.what();
    }
    if (!freezes) lock_.give_back();
    return failure;
}

void HarnessRun::before_fork() {
    holds_for_fork_ = !is_evaluating();
    if (holds_for_fork_) lock_.lock();
}

void HarnessRun::after_fork(bool is_child) {
    if (is_child) {
        run_->abandon_file();
        lock_.give_back(); // A thread that the child lacks may have been trying for it.
    }
    if (holds_for_fork_) lock_.unlock();
}

} // namespace replay
