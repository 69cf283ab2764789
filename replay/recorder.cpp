#include "replay/recorder.hpp"

#include "replay/injections.hpp"
#include "replay/lanes.hpp"
#include "replay/run_engine.hpp"
#include "runtime/batches.hpp"
#include "state/background_writer.hpp"
#include "state/prune.hpp"
#include "support/error.hpp"

#include <atomic>
#include <bit>
#include <chrono>
#include <map>
#include <utility>

namespace replay {
namespace {

using Clock = std::chrono::steady_clock;

std::vector<std::string> injections_after(std::span<const Injection> injections, Cycle cycle, const Layout& layout) {
    std::vector<std::string> texts;
    for (const Injection& injection : injections) {
        if (injection.cycle > cycle) texts.push_back(describe(injection, layout));
    }
    return texts;
}

/// Sizes steps so that each takes about a millisecond.
struct ShortSteps {
    std::uint64_t least;
    std::uint64_t cycles = least;

    void took(Clock::duration time) {
        using namespace std::chrono_literals;
        if (time < 500us && cycles < 1U << 20) cycles *= 2;
        if (time > 2ms && cycles > least) cycles /= 2;
    }
};

/// Takes the instances of one engine from a common cycle to the stop.
class Recorder {
public:
    Recorder(const Model& model, RunEngine& engine, std::span<const Injection> injections, const RunOptions& options,
             RunHost& host, Cycle from)
        : model_(model), engine_(engine), injections_(injections), options_(options), host_(host),
          batches_(std::in_place, *engine, options.batch), now_(from), flipped_until_(from), saved_(from),
          running_(engine->lanes()), summary_{.from = from, .instances = engine->lanes()} {}

    /// Before record_to().
    void keep_within(const File& file, std::uint64_t max_size) {
        if (max_size > 0) budget_.emplace(file.duplicate(), max_size, model_.layout());
    }

    void record_to(std::unique_ptr<RunWriter> writer, std::uint64_t interval) {
        interval_ = interval;
        writer->add(begin_stretch());
        writer_.emplace(std::move(writer));
    }

    /// Before record_to(). An engine that spreads an instance over a GPU is as fast as a sweep, and gets its interval.
    void may_lengthen_interval() { spread_interval_ = default_interval(model_, UINT32_MAX); }

    /// After record_to(). New settings hold for the next resume even if this one simulates nothing.
    void follow(Stretch last) {
        const std::uint64_t max_size = budget_ ? budget_->max_size() : 0;
        if (last.interval == interval_ && last.max_size == max_size) return;
        last.from = now_;
        last.interval = interval_;
        last.max_size = max_size;
        settings_if_idle_ = std::move(last);
    }

    /// Takes images of cycle 0, which with its injections are the first checkpoint.
    void start_with(const Engine::MakeImages& make) {
        std::atomic<bool> undone = false;
        engine_->load_all([&](std::uint32_t first, std::uint32_t count) {
            Images images = make(first, count);
            for (std::size_t i = 0; i < images.size(); ++i) {
                if (inject(model_, injections_, images[i])) undone = true;
            }
            return images;
        });
        if (undone) summary_.undone.insert(now_);
        if (!writer_) return;
        checkpoint();
        // The file has its name before the design prints anything, unless that would hold up the first batch.
        constexpr std::size_t most_awaited = std::size_t{64} << 20;
        if (images_within(*model_.layout(), most_awaited, engine_->lanes()) == engine_->lanes())
            writer_->commit();
        else
            writer_->start_commit();
    }

    /// Takes the images of the last checkpoint, and returns the keys of their pages.
    std::vector<PageKey> continue_with(const Engine::MakeImages& read) {
        const Clock::time_point start = Clock::now();
        const std::size_t pages = page_count(*model_.layout());
        std::vector<PageKey> keys(engine_->lanes() * pages);
        engine_->load_all([&](std::uint32_t first, std::uint32_t count) {
            Images images = read(first, count);
            hash_pages(images, std::span(keys).subspan(first * pages, count * pages));
            return images;
        });
        note_saved(start); // Until there is a checkpoint to go by, one is taken to cost as much as this.
        return keys;
    }

    RunSummary run() {
        const Clock::time_point start = Clock::now();
        advance_to(now_); // Counts the instances that run.
        const bool had_ended = running_ == 0;
        while (goes_on()) {
            const Cycle saved = saved_;
            step();
            if (budget_ && saved < saved_ && budget_->is_due()) keep_budget();
        }
        if (writer_ && saved_ < now_) checkpoint();
        if (settings_if_idle_ && now_ == summary_.from) writer_->add(NewSettings{*settings_if_idle_});
        if (writer_) writer_->commit();
        if (writer_ && budget_) keep_budget();
        summary_.seconds = std::chrono::duration<double>(Clock::now() - start).count();
        return summarise(had_ended);
    }

private:
    bool goes_on() const {
        return now_ < options_.stop && running_ > 0 && !host_.wants_stop() && summary_.size_failure.empty() &&
               summary_.engine_failure.empty();
    }

    Stretch begin_stretch() {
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
    bool is_time_to_change(Clock::duration worked, std::uint64_t ahead) {
        constexpr std::uint64_t near_steps = 20;
        try {
            return engine_.can_change(worked) && (ahead == 0 || ahead > near_steps * waiting_steps_.cycles);
        } catch (const Error& error) {
            summary_.engine_failure = error.what();
            return false;
        }
    }

    void change_engine() {
        engine_.change(now_);
        batches_.emplace(*engine_, options_.batch);
        if (writer_) writer_->add(begin_stretch());
    }

    /// Just after a checkpoint. It leaves no writer if the run is not to go on.
    void keep_budget() {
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
            host_.warn(
                std::format("{}, so it is no longer kept within --max-size; the run is still recorded in the file "
                            "that had that name",
                            error.what()));
        } catch (const Error& error) {
            if (!host_.wants_stop()) summary_.size_failure = error.what();
        }
        if (goes_on())
            writer_.emplace(std::make_unique<RunWriter>(budget_->file(), RunReader(budget_->file()), model_.layout()));
        if (moved) budget_.reset();
    }

    void step() {
        if (std::exchange(changes_, false)) change_engine();
        const Cycle grid = writer_ ? now_ + std::min(interval_ - now_.value % interval_, never - now_) : never;
        const Cycle injection = next_injection(injections_, now_);
        Cycle target = std::min({options_.stop, grid, injection});
        if (host_.is_live()) {
            take_live_input();
            target = now_ + std::min(target - now_, options_.batch > 0 ? options_.batch : live_steps_.cycles);
        }
        if (engine_.may_change()) target = now_ + std::min(target - now_, waiting_steps_.cycles);

        const Clock::time_point start = Clock::now();
        advance_to(target);
        const Clock::duration taken = Clock::now() - start;
        live_steps_.took(taken);
        waiting_steps_.took(taken);
        if (now_ == injection) {
            if (running_ > 0) flipped_until_ = now_;
            if (inject_lanes(model_, injections_, *engine_, 0, engine_->lanes())) summary_.undone.insert(now_);
            advance_to(now_); // A flip may end an instance.
        }
        changes_ = engine_.may_change() && goes_on() && is_time_to_change(taken, std::min(grid, options_.stop) - now_);
        if (now_ == grid || (saved_ < now_ && (changes_ || wants_extra_checkpoint()))) checkpoint();
    }

    /// Stops short of the target if the host wants that, or for an extra checkpoint.
    void advance_to(Cycle target) {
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

    Cycle furthest_cycle() {
        Cycle furthest;
        for (const Identity& lane : engine_->identities()) furthest = std::max(furthest, cycle_of(lane));
        return furthest;
    }

    /// Extra checkpoints may take a fiftieth of the time and add 1 MiB a second to the file. None follows a mere
    /// moment's work, however long a busy machine took over it.
    bool wants_extra_checkpoint() {
        constexpr std::uint64_t least_operations = 1 << 24;
        constexpr double bytes_per_second = 1 << 20;
        const std::chrono::duration<double> unsaved = Clock::now() - saved_time_;
        if (!writer_ || unsaved < options_.unsaved_time ||
            summary_.instance_cycles - saved_instance_cycles_ <= least_operations / cycle_cost_)
            return false;
        const std::optional<CheckpointCost> cost = writer_->last_cost();
        return cost && unsaved > 50 * (stall_ + cost->time) && unsaved.count() * bytes_per_second > cost->bytes;
    }

    void checkpoint() {
        if (!writer_) return;
        const Clock::time_point start = Clock::now();
        if (!model_.tables().empty()) writer_->add(engine_->take_tables());
        engine_->snapshot([&](std::unique_ptr<Snapshot> part) { writer_->add(std::move(part)); });
        note_saved(start);
    }

    void note_saved(Clock::time_point start) {
        saved_ = now_;
        saved_time_ = Clock::now();
        saved_instance_cycles_ = summary_.instance_cycles;
        stall_ = saved_time_ - start;
    }

    void take_live_input() {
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

    RunSummary summarise(bool had_ended) {
        summary_.to = now_;
        summary_.stopped_early = running_ > 0 && now_ < options_.stop;
        if (running_ < engine_->lanes()) {
            Endings endings(model_);
            for (const Identity& lane : engine_->identities()) endings.add(lane);
            summary_.endings = endings.sorted();
            if (running_ == 0) summary_.to = endings.furthest();
        }
        // A flip ends an instance only by keeping it from settling. Any other ending came before the flips of its
        // cycle.
        const bool unsettled = std::ranges::count(summary_.endings, Status::unsettled, &EndGroup::status) != 0;
        if (had_ended && !unsettled && flipped_until_ > Cycle{}) flipped_until_ = flipped_until_ - 1;
        summary_.not_flipped = injections_after(injections_, flipped_until_, *model_.layout());
        return summary_;
    }

    const Model& model_;
    RunEngine& engine_;
    std::span<const Injection> injections_;
    const RunOptions& options_;
    RunHost& host_;
    std::optional<Batches> batches_;
    std::optional<BackgroundWriter> writer_;
    std::optional<SizeBudget> budget_;
    std::uint64_t interval_ = 1;
    std::uint64_t spread_interval_ = 0;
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

    std::uint32_t running_;
    RunSummary summary_;
};

} // namespace

std::uint64_t default_interval(const Model& model, std::uint32_t instances) {
    if (model.own_interval() != 0) return model.own_interval();
    const std::uint64_t cost = std::max<std::uint64_t>(model.cycle_cost(), 1);
    // Some tens of milliseconds of one instance on a CPU, which is what a seek costs.
    const std::uint64_t for_seeking = std::clamp<std::uint64_t>((std::uint64_t{1} << 27) / cost, 1 << 8, 1 << 18);
    // Saving a byte takes as long as a few operations. Lanes side by side speed up the operations and not the saving.
    constexpr std::uint64_t operations_per_byte = 256;
    const std::uint64_t speedup = std::min(instances, 1024U);
    const std::uint64_t for_saving = model.layout()->words() * sizeof(Word) * operations_per_byte * speedup / cost;
    return std::bit_floor(std::clamp<std::uint64_t>(for_saving, for_seeking, 1 << 26));
}

RunSummary record(const Model& model, const NewRun& run, const RunOptions& options, RunHost& host) {
    RunEngine engine(model, options, {.lanes = run.instances, .cycles = options.stop.value}, !run.file.empty(), host);
    for (const LiveEntry& live : run.live) engine.feed(live.ring, {&live.entry, 1});
    Recorder recorder(model, engine, run.injections, options, host, {});
    engine.prepare_host();
    if (!run.file.empty()) {
        const RunSetup setup{.model_kind = model.kind(),
                             .seed = run.seed,
                             .init = std::string(init_names.at(static_cast<std::size_t>(run.init))),
                             .first_instance = run.first_instance,
                             .instances = run.instances};
        File file = File::create(run.file, run.replace);
        recorder.keep_within(file, options.max_size.value_or(0));
        auto writer = std::make_unique<RunWriter>(std::move(file), setup, model.stored_form(), model.layout());
        writer->add(InputLog{.injections = run.injections, .live = run.live});
        if (options.interval == 0) recorder.may_lengthen_interval();
        recorder.record_to(std::move(writer),
                           options.interval > 0 ? options.interval : default_interval(model, run.instances));
    }
    const std::string backend = engine->info().backend;
    recorder.start_with([&](std::uint32_t first, std::uint32_t count) {
        return model.initial_images_on(backend, run.seed, run.init, run.first_instance + first, count);
    });
    return recorder.run();
}

RunSummary resume(const Run& run, File file, const RunOptions& options, RunHost& host,
                  const std::function<void()>& done_reading) {
    const Checkpoint& last = run.file().last_checkpoint();
    if (options.stop < last.cycle)
        throw Error("{} is at cycle {} already; --cycles is the cycle to stop at, not a number to add", run.name(),
                    last.cycle.value);
    const std::uint64_t cycles = run.has_ended() ? 0 : options.stop - last.cycle;
    const Workload work{
        .lanes = run.instances(), .cycles = cycles, .recorded_on = run.file().stretches().back().backend};
    RunEngine engine(run.model(), options, work, true, host);
    for (std::uint32_t ring = 0; ring < run.live_input().size(); ++ring) engine.feed(ring, run.live_input()[ring]);
    Recorder recorder(run.model(), engine, run.file().inputs().injections, options, host, last.cycle);
    std::vector<PageKey> keys = recorder.continue_with([&](std::uint32_t first, std::uint32_t count) {
        return run.images(last, run.first_instance() + first, count);
    });
    engine.prepare_host();
    recorder.keep_within(file, options.max_size.value_or(run.file().stretches().back().max_size));
    recorder.record_to(std::make_unique<RunWriter>(std::move(file), run.file(), run.model().layout(), std::move(keys)),
                       options.interval > 0 ? options.interval : run.file().stretches().back().interval);
    recorder.follow(run.file().stretches().back());
    if (done_reading) done_reading();
    return recorder.run();
}

} // namespace replay
