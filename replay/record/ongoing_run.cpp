#include "replay/record/ongoing_run.hpp"

#include "replay/rerun/lanes.hpp"
#include "replay/run/assignments.hpp"
#include "replay/run/injections.hpp"
#include "support/error.hpp"

#include <atomic>
#include <map>
#include <utility>

namespace replay {
namespace {

/// A run with no end in sight is taken to be long enough to repay compiling.
std::uint64_t cycles_between(Cycle from, Cycle stop) { return stop == never ? 1 << 26 : stop - from; }

Workload workload_of(const Run& run, Cycle stop) {
    if (stop < run.file().last_cycle())
        throw Error("{} is at cycle {} already; --cycles is the cycle to stop at, not a number to add", run.name(),
                    run.file().last_cycle().value);
    return {.lanes = run.instances(),
            .cycles = run.has_ended() ? 0 : cycles_between(run.file().last_cycle(), stop),
            .recorded_on = run.file().stretches().back().backend};
}

} // namespace

void OngoingRun::ShortSteps::took(Clock::duration time) {
    using namespace std::chrono_literals;
    if (time < 500us && cycles < 1U << 20) cycles *= 2;
    if (time > 2ms && cycles > least) cycles /= 2;
}

OngoingRun::OngoingRun(const Model& model, const RunOptions& options, const Workload& work, bool recorded,
                       RunHost& host, Cycle from)
    : model_(model), options_(options), host_(host), engine_(model, options, work, recorded, host),
      batches_(std::in_place, *engine_, options.batch), now_(from), flipped_until_(from), saved_(from),
      running_(work.lanes), summary_{.from = from, .instances = work.lanes} {}

OngoingRun::OngoingRun(const Model& model, const NewRun& run, const RunOptions& options, RunHost& host)
    : OngoingRun(model, options, {.lanes = run.instances, .cycles = cycles_between({}, options.stop)},
                 !run.file.empty() || options.stop == never, host, {}) {
    first_instance_ = run.first_instance;
    known_ = {.injections = run.injections, .live = run.live, .assignments = run.assignments};
    for (const LiveEntry& live : run.live) engine_.feed(live.ring, {&live.entry, 1});
    engine_.prepare_host();
    if (!run.file.empty())
        start_file(File::create(run.file, run.replace), run.setup(model), options.interval,
                   options.max_size.value_or(0));

    const std::string backend = engine_->info().backend;
    std::atomic<bool> undone = false;
    engine_->load_all([&](std::uint32_t first, std::uint32_t count) {
        Images images = model.initial_images_on(backend, run.seed, run.init, run.first_instance + first, count);
        for (std::size_t i = 0; i < images.size(); ++i) {
            if (inject(model_, known_.injections, images[i])) undone = true;
        }
        return images;
    });
    if (undone) summary_.undone.insert(now_);
    if (writer_) first_checkpoint();
    start_ = Clock::now();
    advance_to(now_); // Counts the instances that run.
    had_ended_ = running_ == 0;
}

OngoingRun::OngoingRun(const Run& run, File file, const RunOptions& options, RunHost& host)
    : OngoingRun(run.model(), options, workload_of(run, options.stop), true, host, run.file().last_cycle()) {
    first_instance_ = run.first_instance();
    known_ = {.injections = run.file().inputs().injections, .live = run.file().inputs().live};
    std::ranges::copy_if(run.assignments(), std::back_inserter(known_.assignments),
                         [&](const Assignment& assignment) { return assignment.cycle >= now_; });
    for (std::uint32_t ring = 0; ring < run.live_input().size(); ++ring) engine_.feed(ring, run.live_input()[ring]);

    const Clock::time_point start = Clock::now();
    const std::size_t pages = page_count(*model_.layout());
    std::vector<PageKey> keys(engine_->lanes() * pages);
    engine_->load_all([&](std::uint32_t first, std::uint32_t count) {
        Images images = run.images(run.file().last_checkpoint(), run.first_instance() + first, count);
        hash_pages(images, std::span(keys).subspan(first * pages, count * pages));
        return images;
    });
    note_saved(start); // Until there is a checkpoint to go by, one is taken to cost as much as this.
    engine_.prepare_host();

    Stretch last = run.file().stretches().back();
    const std::uint64_t max_size = options.max_size.value_or(last.max_size);
    if (max_size > 0) budget_.emplace(file.duplicate(), max_size, model_.layout());
    record_to(std::make_unique<RunWriter>(std::move(file), run.file(), model_.layout(), std::move(keys)),
              options.interval > 0 ? options.interval : last.interval);
    // New settings hold for the next resume even if this one simulates nothing.
    if (last.interval != interval_ || last.max_size != max_size) {
        last.from = now_;
        last.interval = interval_;
        last.max_size = max_size;
        settings_if_idle_ = std::move(last);
    }
    start_ = Clock::now();
    advance_to(now_);
    had_ended_ = running_ == 0;
}

void OngoingRun::start_file(File file, const RunSetup& setup, std::uint64_t interval, std::uint64_t max_size) {
    if (max_size > 0) budget_.emplace(file.duplicate(), max_size, model_.layout());
    auto writer = std::make_unique<RunWriter>(std::move(file), setup, model_.stored_form(), model_.layout());
    writer->add(known_);
    // An engine that spreads an instance over a GPU is as fast as a sweep, and gets its interval.
    spread_interval_ = interval == 0 ? default_interval(model_, UINT32_MAX) : 0;
    record_to(std::move(writer),
              interval > 0 ? interval : default_interval(model_, std::max(setup.instances, setup.all_instances)));
}

void OngoingRun::record_to(std::unique_ptr<RunWriter> writer, std::uint64_t interval) {
    interval_ = interval;
    writer->add(begin_stretch());
    writer_.emplace(std::move(writer));
}

void OngoingRun::first_checkpoint() {
    checkpoint();
    // The file has its name before the design prints anything, unless that would hold up the first batch. A user's
    // kernel may fault in that, and take the device's copy with it.
    constexpr std::size_t most_awaited = std::size_t{64} << 20;
    if (model_.stepping() != nullptr ||
        images_within(*model_.layout(), most_awaited, engine_->lanes()) == engine_->lanes())
        writer_->commit();
    else
        writer_->start_commit();
}

void OngoingRun::record_from_here(File file, const RunSetup& setup, std::uint64_t interval) {
    engine_->take_tables(); // They count cycles that the file lacks.
    engine_->forget_snapshots();
    try {
        start_file(std::move(file), setup, interval, 0);
        first_checkpoint();
    } catch (...) {
        writer_.reset();
        throw;
    }
}

void OngoingRun::run_to(Cycle stop) {
    require_whole();
    is_broken_ = true; // Unless nothing throws.
    while (now_ < stop && goes_on()) {
        const Cycle saved = saved_;
        step(stop);
        if (budget_ && saved < saved_ && budget_->is_due()) keep_budget(options_.stop == never);
    }
    is_broken_ = false;
}

void OngoingRun::require_whole() const {
    if (is_broken_) throw Error("the simulator has no valid state since a step failed; restore one, or resume its run");
}

RunSummary OngoingRun::finish() {
    const std::shared_ptr<void> closes(nullptr, [&](void*) {
        writer_.reset();
        budget_.reset();
        unlogged_.clear();
        unlogged_bytes_ = 0;
        settings_if_idle_.reset();
        summary_.size_failure.clear();
    });
    if (is_broken_) return summary_; // The file stays at its last checkpoint.
    if (writer_ && saved_ < now_) checkpoint();
    if (writer_ && settings_if_idle_ && now_ == summary_.from) writer_->add(NewSettings{*settings_if_idle_});
    if (writer_) writer_->commit();
    if (writer_ && budget_ && summary_.size_failure.empty()) keep_budget(false);
    summary_.seconds = std::chrono::duration<double>(Clock::now() - start_).count();
    summarise();
    return summary_;
}

void OngoingRun::assign(Assignment assignment) {
    assignment.cycle = now_;
    if (running_ > 0) waiting_.push_back(std::move(assignment));
}

std::vector<Assignment> OngoingRun::waiting() const {
    const std::span<const Assignment> known = assignments_at(known_.assignments, now_);
    std::vector<Assignment> all(known.begin(), known.end());
    all.insert(all.end(), waiting_.begin(), waiting_.end());
    return all;
}

void OngoingRun::restart(Cycle now, std::uint64_t first_instance, std::uint32_t running,
                         std::vector<Assignment> waiting) {
    now_ = flipped_until_ = saved_ = now;
    first_instance_ = first_instance;
    running_ = running;
    waiting_ = std::move(waiting);
    if (std::exchange(is_broken_, false)) batches_.emplace(*engine_, options_.batch);
}

bool OngoingRun::goes_on() const {
    return now_ < options_.stop && running_ > 0 && !host_.wants_stop() && summary_.size_failure.empty() &&
           summary_.engine_failure.empty();
}

Stretch OngoingRun::begin_stretch() {
    const EngineInfo info = engine_->info();
    if (info.schedule == "intra") interval_ = std::max(interval_, spread_interval_);
    return {.from = now_,
            .interval = interval_,
            .backend = info.backend,
            .device = info.device,
            .schedule = info.schedule,
            .build = info.build,
            .max_size = budget_ ? budget_->max_size() : 0};
}

/// A stretch starts at a checkpoint, so a change waits for one that is near. `ahead` is the distance to the next.
bool OngoingRun::is_time_to_change(Clock::duration worked, std::uint64_t ahead) {
    constexpr std::uint64_t near_steps = 20;
    try {
        return engine_.can_change(worked) && (ahead == 0 || ahead > near_steps * waiting_steps_.cycles);
    } catch (const std::bad_alloc&) {
        summary_.engine_failure = "out of memory while making compiled code";
    } catch (const std::exception& error) {
        summary_.engine_failure = error.what();
    }
    return false;
}

void OngoingRun::change_engine() {
    engine_.change(now_);
    batches_.emplace(*engine_, options_.batch);
    if (writer_) writer_->add(begin_stretch());
}

/// Just after a checkpoint. It leaves no writer if the run is not to go on, now or later.
void OngoingRun::keep_budget(bool may_go_on_later) {
    writer_->commit();
    if (!budget_->is_full(goes_on())) return;
    writer_.reset();
    bool moved = false;
    try {
        budget_->thin([&](double, double) {
            if (host_.wants_stop()) throw Error("interrupted"); // A scheduler may not wait for this.
        });
    } catch (const Moved& error) {
        moved = true;
        host_.warn(std::format("{}, so it is no longer kept within --max-size; the run is still recorded in the file "
                               "that had that name",
                               error.what()));
    } catch (const Error& error) {
        if (!host_.wants_stop()) summary_.size_failure = error.what();
    }
    if (goes_on() || may_go_on_later)
        writer_.emplace(std::make_unique<RunWriter>(budget_->file(), RunReader(budget_->file()), model_.layout()));
    if (moved) budget_.reset();
}

void OngoingRun::step(Cycle stop) {
    if (std::exchange(changes_, false)) change_engine();
    const Cycle grid = writer_ ? now_ + std::min(interval_ - now_.value % interval_, never - now_) : never;
    const Cycle injection = next_injection(known_.injections, now_);
    Cycle target = std::min({stop, grid, injection, next_assignment(known_.assignments, now_)});
    if (host_.is_live()) {
        take_live_input();
        target = now_ + std::min(target - now_, options_.batch > 0 ? options_.batch : live_steps_.cycles);
    }
    if (engine_.may_change()) target = now_ + std::min(target - now_, waiting_steps_.cycles);
    apply_assignments();
    target = now_ + std::min(target - now_, host_.before_step(*engine_));

    const bool is_full = target - now_ == waiting_steps_.cycles;
    const Clock::time_point start = Clock::now();
    advance_to(target);
    const Clock::duration taken = Clock::now() - start;
    live_steps_.took(taken);
    if (is_full) waiting_steps_.took(taken);
    host_.after_step(now_);
    if (now_ == injection) {
        if (running_ > 0) flipped_until_ = now_;
        if (inject_lanes(model_, known_.injections, *engine_, 0, engine_->lanes())) summary_.undone.insert(now_);
        advance_to(now_); // A flip may end an instance.
    }
    changes_ = engine_.may_change() && goes_on() && is_time_to_change(taken, std::min(grid, options_.stop) - now_);
    constexpr std::size_t most_unlogged = std::size_t{64} << 20;
    if (now_ == grid || (saved_ < now_ && (changes_ || unlogged_bytes_ > most_unlogged || wants_extra_checkpoint())))
        checkpoint();
}

void OngoingRun::apply_assignments() {
    const LaneRange lanes{.count = engine_->lanes(), .first_instance = first_instance_};
    if (known_.assignments.empty()) {
        assign_lanes(model_, waiting_, *engine_, lanes);
    } else {
        assign_lanes(model_, waiting(), *engine_, lanes); // Together, since state settles once.
    }
    for (std::size_t i = 0; writer_ && i < waiting_.size(); ++i) {
        unlogged_bytes_ += sizeof(Assignment) + waiting_[i].values.size() * sizeof(Word);
        unlogged_.push_back(std::move(waiting_[i]));
    }
    waiting_.clear();
}

/// Stops short of the target if the host wants that, or for an extra checkpoint.
void OngoingRun::advance_to(Cycle target) {
    engine_->set_stop(target);
    bool stopping = false;
    while (true) {
        Batches::Step step = batches_->step();
        running_ = step.result.running;
        summary_.instance_cycles += step.result.cycles;
        if (!step.entries.empty()) {
            host_.receive(step.entries);
            if (writer_) writer_->add(std::move(step.entries));
        }
        if (options_.stop != never)
            host_.progress("simulating", static_cast<double>(summary_.instance_cycles),
                           static_cast<double>(options_.stop - summary_.from) * engine_->lanes());
        if (step.done()) break;
        if (stopping || !(host_.wants_stop() || wants_extra_checkpoint())) continue;
        stopping = true;
        target = furthest_cycle();
        engine_->set_stop(target);
    }
    now_ = target;
}

Cycle OngoingRun::furthest_cycle() {
    Cycle furthest;
    for (const Identity& lane : engine_->identities()) furthest = std::max(furthest, cycle_of(lane));
    return furthest;
}

/// Extra checkpoints may take a fiftieth of the time and add 1 MiB a second to the file. None follows a mere
/// moment's work, however long a busy machine took over it.
bool OngoingRun::wants_extra_checkpoint() {
    constexpr std::uint64_t least_operations = 1 << 24;
    constexpr double bytes_per_second = 1 << 20;
    const std::chrono::duration<double> unsaved = Clock::now() - saved_time_;
    if (!writer_ || unsaved < options_.unsaved_time ||
        summary_.instance_cycles - saved_instance_cycles_ <= least_operations / cycle_cost_)
        return false;
    const std::optional<CheckpointCost> cost = writer_->last_cost();
    return cost && unsaved > 50 * (stall_ + cost->time) && unsaved.count() * bytes_per_second > cost->bytes;
}

void OngoingRun::checkpoint() {
    if (!writer_) return;
    const Clock::time_point start = Clock::now();
    if (std::exchange(unlogged_bytes_, 0) > 0) writer_->add(InputLog{.assignments = std::exchange(unlogged_, {})});
    if (!model_.tables().empty()) writer_->add(engine_->take_tables());
    engine_->snapshot([&](std::unique_ptr<Snapshot> part) { writer_->add(std::move(part)); });
    note_saved(start);
}

void OngoingRun::note_saved(Clock::time_point start) {
    saved_ = now_;
    saved_time_ = Clock::now();
    saved_instance_cycles_ = summary_.instance_cycles;
    stall_ = saved_time_ - start;
}

void OngoingRun::take_live_input() {
    InputLog log{.live = host_.poll()};
    if (log.live.empty()) return;
    std::map<std::uint32_t, std::vector<InputEntry>> by_ring;
    for (LiveEntry& live : log.live) {
        live.entry.cycle = now_;
        by_ring[live.ring].push_back(live.entry);
    }
    for (const auto& [ring, entries] : by_ring) engine_.feed(ring, entries);
    if (writer_) writer_->add(std::move(log));
}

Endings OngoingRun::endings() {
    Endings endings(model_);
    if (running_ == engine_->lanes()) return endings;
    for (const Identity& lane : engine_->identities()) endings.add(lane);
    return endings;
}

void OngoingRun::summarise() {
    const Endings ended = endings();
    summary_.endings = ended.sorted();
    summary_.to = running_ == 0 ? ended.furthest() : now_;
    summary_.stopped_early = running_ > 0 && now_ < options_.stop;
    // A flip ends an instance only by keeping it from settling. Any other ending came before the flips of its cycle.
    const bool unsettled = std::ranges::count(summary_.endings, Status::unsettled, &EndGroup::status) != 0;
    if (had_ended_ && !unsettled && flipped_until_ > Cycle{}) flipped_until_ = flipped_until_ - 1;
    for (const Injection& injection : known_.injections) {
        if (injection.cycle > flipped_until_) summary_.not_flipped.push_back(describe(injection, *model_.layout()));
    }
}

} // namespace replay
