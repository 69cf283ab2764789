#include "replay/record/ongoing_run.hpp"

#include "replay/run/injections.hpp"
#include "replay/run/unfinished_inputs.hpp"
#include "support/error.hpp"

#include <atomic>
#include <cmath>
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
            .recorded_on = run.file().stretches().back().backend,
            .image_bytes = run.image_bytes()};
}

} // namespace

OngoingRun::OngoingRun(const Model& model, const RunOptions& options, const Workload& work, bool recorded,
                       RunHost& host, Cycle from)
    : model_(model), options_(options), host_(host), files_(model, options_, host),
      host_code_(model, options, work.lanes, host),
      engine_(model, options, work, recorded, host, files_.fetcher(), host_code_.link()), now_(from),
      flipped_until_(from), running_(work.lanes), summary_{.from = from, .instances = work.lanes} {}

OngoingRun::OngoingRun(const Model& model, const NewRun& run, const RunOptions& options, RunHost& host)
    : OngoingRun(model, options, {.lanes = run.instances, .cycles = cycles_between({}, options.stop)},
                 !run.file.empty() || options.is_stepped, host, {}) {
    first_instance_ = run.first_instance;
    known_ = {.injections = run.injections, .live = run.live, .assignments = run.assignments};
    engine_.feed(known_.live);
    engine_.prepare_host();
    std::optional<File> file; // A name that is taken is refused before the images are made.
    if (!run.file.empty()) file = File::create(run.file, run.replace);

    files_.start(run.setup(model), run.file, engine_.live());
    const Outside outside{files_.fetcher(), engine_.live(), host_code_.link()};
    host_code_.start(engine_.live());
    const std::string backend = engine_->info().backend;
    std::atomic<bool> undone = false;
    engine_->load_all([&](std::uint32_t first, std::uint32_t count) {
        Images images =
            model.images().initial_reading(outside, backend, run.seed, run.init, run.first_instance + first, count);
        if (player_.start(images).undone) undone = true;
        return images;
    });
    if (undone) summary_.undone.insert(now_);
    const Log<LiveEntry> read = files_.take_input(now_);
    engine_.feed(read);
    known_.live.append(read);
    known_.live.append(host_code_.take_input(now_));
    if (file)
        file_ =
            std::make_unique<Checkpointer>(model, std::move(*file), run.setup(model), known_, options, *engine_, now_);
    begin();
}

OngoingRun::OngoingRun(const Run& run, File file, const RunOptions& options, RunHost& host)
    : OngoingRun(run.model(), options, workload_of(run, options.stop), true, host, run.file().last_cycle()) {
    first_instance_ = run.first_instance();
    // Item by item, since the file may be closed or replaced.
    known_ = {.injections = run.file().inputs().injections};
    for (const LiveEntry& one : run.file().inputs().live) known_.live.push_back(one);
    for (const Assignment& one : run.assignments().from(run.assignments().count_before(now_)))
        known_.assignments.push_back(one);
    engine_.feed(known_.live);

    const Clock::time_point start = Clock::now();
    const std::size_t pages = page_count(*model_.layout());
    Checkpointer::Loaded loaded{.keys = std::vector<PageKey>(engine_->lanes() * pages)};
    engine_->load_all([&](std::uint32_t first, std::uint32_t count) {
        Images images = run.images(run.file().last_checkpoint(), run.first_instance() + first, count);
        hash_pages(images, std::span(loaded.keys).subspan(first * pages, count * pages));
        return images;
    });
    loaded.time = Clock::now() - start;
    engine_.prepare_host();
    files_.resume(run, has_written_files());
    host_code_.start(engine_.live());
    if (now_ == Cycle{} && host_code_.is_live()) host_code_.link()->take_as_shown(count_entries());
    file_ = std::make_unique<Checkpointer>(run, std::move(file), std::move(loaded), options, engine_->info());
    begin();
}

/// Of all rings of the first lane.
std::size_t OngoingRun::count_entries() {
    std::size_t all = 0;
    for (std::uint32_t ring = 0; ring < model_.layout()->rings().size(); ++ring) {
        Word count = 0;
        engine_->read_words({}, image_word::ring_count(ring), 1, {&count, 1});
        all += count;
    }
    return all;
}

/// It spares most runs a pass over their whole log.
bool OngoingRun::has_written_files() {
    const std::optional<std::uint32_t> ring = model_.outputs().file_ring();
    if (!ring) return false;
    std::vector<Word> counts(2 * std::size_t{engine_->lanes()});
    engine_->read_words({}, image_word::ring_count(*ring), 2, counts);
    return std::ranges::any_of(counts, [](Word word) { return word != 0; });
}

void OngoingRun::begin() {
    if (file_ && host_code_.is_live()) file_->take_input = std::bind_front(&RunHostCode::take_input, &host_code_);
    start_ = Clock::now();
    advance_to(now_); // Counts the instances that run.
    had_ended_ = running_ == 0;
}

void OngoingRun::record_from_here(File file, const RunSetup& setup, std::uint64_t interval) {
    engine_->take_tables(); // They count cycles that the file lacks.
    engine_->forget_snapshots();
    RunOptions options = options_;
    options.interval = interval;
    InputLog inputs{.injections = known_.injections, .assignments = known_.assignments};
    for (const LiveEntry& one : known_.live)
        if (!model_.inputs().holds_files(one.ring)) inputs.live.push_back(one);
    inputs.live.append(files_.log_so_far(file.path(), now_));
    file_ = std::make_unique<Checkpointer>(model_, std::move(file), setup, inputs, options, *engine_, now_);
}

void OngoingRun::run_to(Cycle stop) {
    require_whole();
    is_broken_ = true; // Unless nothing throws.
    if (std::exchange(saved_between_steps_, false) && file_) keep_within_size();
    while (now_ < stop && goes_on()) step(stop);
    files_.flush();
    summary_.file_failure = files_.failure();
    is_broken_ = false;
}

void OngoingRun::require_whole() const {
    if (is_broken_) throw Error("the simulator has no valid state since a step failed; restore one, or resume its run");
}

RunSummary OngoingRun::finish() {
    const std::unique_ptr<Checkpointer> file = std::move(file_);
    RunSummary finished = summary_;
    summary_.size_failure.clear();   // The simulation may go on without that file.
    if (is_broken_) return finished; // The file stays at its last checkpoint.
    if (file) finished.size_failure += file->close(*engine_, now_, finished.size_failure.empty(), host_);
    summarise(finished);
    return finished;
}

void OngoingRun::assign(Assignment assignment) {
    assignment.cycle = now_;
    if (running_ > 0) waiting_.push_back(std::move(assignment));
}

void OngoingRun::play_assignments() {
    player_.leave(*engine_, {.count = engine_->lanes(), .first_instance = first_instance_}, now_, waiting_);
    for (std::size_t i = 0; file_ && i < waiting_.size(); ++i) file_->add(std::move(waiting_[i]));
    waiting_.clear();
}

std::vector<Assignment> OngoingRun::waiting() const {
    const Log<Assignment>::Held known = player_.assignments_at(now_);
    std::vector<Assignment> all(known.begin(), known.end());
    all.insert(all.end(), waiting_.begin(), waiting_.end());
    return all;
}

void OngoingRun::restart(Cycle now, std::uint64_t first_instance, std::uint32_t running,
                         std::vector<Assignment> waiting) {
    now_ = flipped_until_ = now;
    first_instance_ = first_instance;
    running_ = running;
    waiting_ = std::move(waiting);
    if (std::exchange(is_broken_, false)) engine_.forget_batches();
}

bool OngoingRun::goes_on() const {
    return now_ < options_.stop && running_ > 0 && !host_.wants_stop() && summary_.size_failure.empty() &&
           summary_.engine_failure.empty() && files_.failure().empty();
}

/// Goes on to the nearest cycle at which anything but simulation has to happen, and does that.
void OngoingRun::step(Cycle stop) {
    if (std::exchange(changes_engine_, false)) {
        engine_.change(now_);
        if (file_) file_->begin_stretch(engine_->info());
    }
    if (host_.is_live()) take_live_input();

    const Cycle from = now_;
    const Cycle due = file_ ? file_->next_due(idle_until()) : never;
    const InputPlayer::Arrival arrival = player_.play(
        *engine_, first_instance_, now_, step_limit(std::min(stop, due)), [&](Cycle to) { return simulate(to); },
        waiting_);
    if (arrival.undone) summary_.undone.insert(now_);
    if (arrival.flipped) {
        if (running_ > 0) flipped_until_ = now_;
        advance_to(now_); // Counts the instances that the flip has left running.
    }

    warn_past_dump();

    changes_engine_ = goes_on() && is_time_to_change(now_ - from, std::min(due, options_.stop) - now_);
    if (!file_ || file_->last_saved() == now_) return;
    if (files_.awaits_commit()) {
        file_->save(*engine_, now_);
        file_->commit();
        files_.committed();
    } else if (now_ == due || changes_engine_) { // A stretch starts at a checkpoint.
        file_->save(*engine_, now_);
    } else if (file_->wants_extra()) {
        file_->save_extra(*engine_, now_);
    } else {
        return;
    }
    keep_within_size();
}

/// Checkpoints before that would differ only in their cycle, and a testbench may sleep for days.
Cycle OngoingRun::idle_until() {
    const ModelTraits& traits = model_.traits();
    if (traits.timer_word == 0 || now_ == Cycle{}) return now_;
    const std::vector<Identity> lanes = engine_->identities();
    std::vector<Word> timers(2 * lanes.size());
    engine_->read_words({}, traits.timer_word, 2, timers);
    std::uint64_t first = UINT64_MAX;
    for (std::size_t lane = 0; lane < lanes.size(); ++lane)
        if (status_of(lanes[lane]) == Status::running) first = std::min(first, read64(timers, 2 * lane));
    return first == UINT64_MAX ? now_ : std::max(now_, Cycle{(first - 1) / traits.timer_ticks_per_cycle});
}

void OngoingRun::warn_past_dump() {
    const Cycle end = model_.inputs().end_of_dump;
    if (now_ <= end || std::exchange(is_past_dump_, true) || (running_ == 0 && endings().furthest() <= end)) return;
    host_.warn(
        std::format("the dump in [stimulus] ended at cycle {}{}; from there on, the inputs keep their last values",
                    end.value, options_.stop == never ? "" : std::format(" of {}", options_.stop.value)));
}

Cycle OngoingRun::step_limit(Cycle stop) const {
    std::uint64_t cycles = std::min(stop - now_, engine_.cycles_between_checks());
    if (host_.is_live())
        cycles = std::min<std::uint64_t>(cycles, options_.batch > 0 ? options_.batch : live_steps_.cycles());
    return now_ + cycles;
}

void OngoingRun::take_live_input() {
    std::vector<LiveEntry> live = host_.poll();
    if (live.empty()) return;
    for (LiveEntry& one : live) one.entry.cycle = now_;
    engine_.feed(live);
    if (file_) file_->add(std::move(live));
}

void OngoingRun::take_file_input() {
    Log<LiveEntry> input = files_.take_input(now_);
    if (input.empty()) return;
    engine_.feed(input);
    if (file_) file_->add(std::move(input));
}

void OngoingRun::log_host_code() {
    if (!host_code_.holds_much()) return;
    Log<LiveEntry> input = host_code_.take_input(now_);
    if (file_) file_->add(std::move(input));
}

/// The part of a step between the player's leaving one cycle and its arriving at another, which this returns.
Cycle OngoingRun::simulate(Cycle stop) {
    for (std::size_t i = 0; file_ && i < waiting_.size(); ++i) file_->add(std::move(waiting_[i]));
    waiting_.clear();
    stop = now_ + std::min(stop - now_, host_.before_step(*engine_));

    const Clock::time_point start = Clock::now();
    const bool is_whole = stop - now_ >= live_steps_.cycles();
    advance_to(stop);
    step_time_ = Clock::now() - start;
    live_steps_.took(step_time_, is_whole);
    host_.after_step(now_);
    return now_;
}

/// Stops short of the target if the host wants that, or for an extra checkpoint.
void OngoingRun::advance_to(Cycle target) {
    engine_->set_stop(target);
    for (bool stopping = false;;) {
        Batches::Step batch = engine_.run_batch();
        running_ = batch.result.running;
        summary_.instance_cycles += batch.result.cycles;
        take_file_input();
        log_host_code();
        if (!batch.entries.empty()) {
            host_code_.deliver(batch.entries);
            files_.take(batch.entries);
            if (file_) file_->add(std::move(batch.entries));
        }
        if (!file_) files_.committed();
        files_.flush_if_due();
        if (!options_.is_stepped) report_progress();
        if (batch.done()) break;
        if (stopping || !(host_.wants_stop() || must_stop_for_files() || (file_ && file_->wants_extra()))) continue;
        // Lanes do not keep in step within a batch, so the others catch up with the furthest.
        stopping = true;
        target = {};
        for (const Identity& lane : engine_->identities()) target = std::max(target, cycle_of(lane));
        engine_->set_stop(target);
    }
    now_ = target;
}

void OngoingRun::report_progress() const {
    const double cycles = options_.stop == never ? INFINITY : static_cast<double>(options_.stop - summary_.from);
    host_.progress("simulating", static_cast<double>(summary_.instance_cycles), cycles * engine_->lanes());
}

bool OngoingRun::is_time_to_change(std::uint64_t cycles, std::uint64_t ahead) {
    try {
        return engine_.is_time_to_change(cycles, step_time_, ahead);
    } catch (const std::bad_alloc&) {
        summary_.engine_failure = "out of memory while making compiled code";
    } catch (const std::exception& error) {
        summary_.engine_failure = error.what();
    }
    return false;
}

void OngoingRun::save_if_behind() {
    if (!has_unsaved() || !file_->wants_extra()) return;
    is_broken_ = true; // Unless nothing throws.
    file_->save_extra(*engine_, now_);
    is_broken_ = false;
    saved_between_steps_ = true;
}

void OngoingRun::commit() {
    if (has_unsaved()) file_->save(*engine_, now_);
    if (file_) file_->commit();
}

void OngoingRun::keep_within_size() {
    summary_.size_failure = file_->keep_within_size([&] { return goes_on(); }, options_.is_stepped, host_);
    if (!file_->is_open()) file_.reset();
}

Endings OngoingRun::endings() {
    Endings endings(model_);
    if (running_ == engine_->lanes()) return endings;
    for (const Identity& lane : engine_->identities()) endings.add(lane);
    return endings;
}

void OngoingRun::summarise(RunSummary& summary) {
    summary.seconds = std::chrono::duration<double>(Clock::now() - start_).count();
    summary.outside = files_.outside();
    const Endings ended = endings();
    summary.endings = ended.sorted();
    if (options_.lists_instances) summary.identities = engine_->identities();
    summary.to = running_ == 0 ? ended.furthest() : now_;
    summary.unfinished = unfinished_inputs(model_.inputs(), *engine_);
    summary.stopped_early = running_ > 0 && now_ < options_.stop;
    // A flip ends an instance only by keeping it from settling. Any other ending came before the flips of its cycle.
    const bool unsettled = std::ranges::count(summary.endings, Status::unsettled, &EndGroup::status) != 0;
    if (had_ended_ && !unsettled && flipped_until_ > Cycle{}) flipped_until_ = flipped_until_ - 1;
    for (const Injection& injection : known_.injections) {
        if (injection.cycle > flipped_until_) summary.not_flipped.push_back(describe(injection, *model_.layout()));
    }
}

} // namespace replay
