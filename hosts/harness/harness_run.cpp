#include "hosts/harness/harness_run.hpp"

#include "design/netlist/reserved_names.hpp"
#include "design/process/ir.hpp"
#include "models/rtl/design_model.hpp"

#include <condition_variable>

namespace replay {

/// A lock that costs an evaluation next to nothing.
class HarnessRun::Turn {
public:
    explicit Turn(std::atomic<bool>& is_busy) : is_busy_(is_busy) {
        while (is_busy.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
    }
    ~Turn() { is_busy_.store(false, std::memory_order_release); }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

private:
    std::atomic<bool>& is_busy_;
};

HarnessRun::HarnessRun(std::shared_ptr<const Model> model, NewRun run, RunHost& host, HostCode& code, Blocks blocks,
                       std::uint64_t time)
    : model_(std::move(model)), boundary_(*netlist_of(*model_)->boundary), blocks_(blocks),
      input_words_(block_words(boundary_.setup.inputs)), output_words_(block_words(boundary_.outputs)),
      ticks_in_unit_(process::power_of_ten(boundary_.precision) / netlist_of(*model_)->tick_femtoseconds) {
    if (const Element* outputs = model_->layout()->find(harness_outputs)) outputs_at_ = outputs->offset;
    if (netlist_of(*model_)->runs_processes())
        timer_at_ = model_->layout()->find(machine_memory)->offset + machine::word::timer;
    entries_.fill(std::vector<Word>(harness_word::inputs + input_words_));
    make_entry(entries_[0].data(), time * ticks_in_unit_);
    log_words(run.live, *model_->inputs().host.inputs_ring, {}, 0, entries_[0]);
    run_.emplace(
        *model_, run,
        RunOptions{.stop = never, .is_stepped = true, .backend = "cpu", .writes_files = true, .host_code = &code},
        host);
    cycle_ = 1;
    catch_up();
    std::copy_n(lane_->image + outputs_at_, output_words_, blocks_.outputs);
    watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

bool HarnessRun::has_inputs_of(const Word* entry) const {
    Word differences = 0;
    for (std::uint32_t i = 0; i < input_words_; ++i) differences |= blocks_.inputs[i] ^ entry[harness_word::inputs + i];
    return differences == 0;
}

/// `entry` is the last for cycles like this one.
void HarnessRun::make_entry(Word* entry, std::uint64_t ticks) {
    const std::span<Word> words(entry, harness_word::inputs);
    const std::uint64_t before =
        read64(words, harness_word::time) + (cycle_ / 2 - 1) * read64(words, harness_word::step);
    const std::uint64_t step = cycle_ < 2 ? 0 : ticks - before;
    entry[harness_word::stamp] = static_cast<Word>(2 * cycle_ + 1);
    write64(words, harness_word::time, ticks - cycle_ / 2 * step);
    write64(words, harness_word::step, step);
    std::copy_n(blocks_.inputs, input_words_, entry + harness_word::inputs);
    entry_cycle_ = cycle_;
}

void HarnessRun::eval(std::uint64_t time) {
    const std::uint64_t ticks = time * ticks_in_unit_;
    const bool is_as_before = has_inputs_of(entries_[(cycle_ - 1) % 2].data()) && !has_assignments_;
    if (has_ended_ || (is_as_before && timer_at_ == 0)) return;
    const Turn turn(is_busy_);
    if (is_as_before && read64({lane_->image + timer_at_, 2}, 0) > ticks) return;
    if (has_assignments_) {
        catch_up();
        run_->play_assignments();
        has_assignments_ = false;
        lane_ = run_->engine().direct_lane();
    }

    // A stamp has 31 bits of its cycle.
    constexpr std::uint64_t longest_gap = 1 << 30;
    std::vector<Word>& entry = entries_[cycle_ % 2];
    if (!has_inputs_of(entry.data()) || cycle_ - entry_cycle_ > longest_gap ||
        read64(entry, harness_word::time) + cycle_ / 2 * read64(entry, harness_word::step) != ticks) {
        make_entry(entry.data(), ticks);
        std::ranges::copy(entry, lane_->entry.begin());
        std::vector<Word>& log = run_->harness_inputs().words;
        log.insert(log.end(), entry.begin(), entry.end());
        constexpr std::size_t most_held = 1 << 16;
        if (log.size() >= most_held) limit_.store(0, std::memory_order_relaxed);
    }
    const bool is_quiet = lane_->step();
    if (++cycle_ >= limit_.load(std::memory_order_relaxed) || !is_quiet) catch_up();
    const Word* const outputs = lane_->image + outputs_at_;
    for (std::uint32_t i = 0; i < output_words_; ++i) blocks_.outputs[i] = outputs[i];
}

void HarnessRun::catch_up() {
    if (failure_) std::rethrow_exception(failure_);
    if (lane_ != nullptr) std::ranges::fill(lane_->entry, 0);
    run_->run_to(Cycle{cycle_});
    const RunSummary& summary = run_->summary();
    if (!summary.file_failure.empty()) throw Error("{}", summary.file_failure);
    if (run_->running() == 0) has_ended_ = true;
    lane_ = run_->engine().direct_lane();
    limit_.store(run_->next_checkpoint().value, std::memory_order_relaxed);
}

void HarnessRun::watch(const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any never_told;
    std::unique_lock lock(mutex);
    while (!never_told.wait_for(lock, stop, BatchSizer::usual_time, [&] { return stop.stop_requested(); })) {
        // If the harness has not even come to the last limit, it is not evaluating.
        if (limit_.exchange(0, std::memory_order_relaxed) != 0 || is_busy_.exchange(true, std::memory_order_acquire))
            continue;
        try {
            catch_up();
            run_->save_if_behind();
        } catch (...) {
            failure_ = std::current_exception();
        }
        limit_.store(0, std::memory_order_relaxed);
        is_busy_.store(false, std::memory_order_release);
    }
}

void HarnessRun::turn(std::string_view pin, std::uint64_t time) {
    const auto found = std::ranges::find(boundary_.setup.inputs, pin, &HarnessPin::name);
    if (found == boundary_.setup.inputs.end()) return;
    reinterpret_cast<unsigned char*>(blocks_.inputs)[found->offset] ^= 1;
    eval(time);
}

void HarnessRun::assign(Assignment assignment) {
    visit([&](OngoingRun& run) { run.assign(std::move(assignment)); });
    has_assignments_ = true;
}

std::optional<std::uint64_t> HarnessRun::next_time() const {
    const std::uint64_t ticks = timer_at_ == 0 || has_ended_ ? UINT64_MAX : read64({lane_->image + timer_at_, 2}, 0);
    return ticks == UINT64_MAX ? std::nullopt : std::optional((ticks + ticks_in_unit_ - 1) / ticks_in_unit_);
}

void HarnessRun::visit(const std::function<void(OngoingRun&)>& work) {
    const Turn turn(is_busy_);
    catch_up();
    work(*run_);
    lane_ = run_->engine().direct_lane();
}

RunSummary HarnessRun::finish() {
    watcher_ = {};
    catch_up();
    has_ended_ = true;
    return run_->finish();
}

} // namespace replay
