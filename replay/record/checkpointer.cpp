#include "replay/record/checkpointer.hpp"

#include "support/error.hpp"

#include <utility>

namespace replay {
namespace {

ExtraCheckpoints::Seconds clock_time() { return Checkpointer::Clock::now().time_since_epoch(); }

/// A scheduler may not wait for a file to be written again.
PruneProgress giving_up_with(const Observer& observer) {
    return [&](double, double) {
        if (observer.wants_stop()) throw Error("interrupted");
    };
}

} // namespace

Checkpointer::Checkpointer(const Model& model, File file, const RunSetup& setup, const InputLog& known,
                           const RunOptions& options, Engine& engine, Cycle now)
    : model_(model), file_(file.duplicate()), extra_(options.extra, clock_time()), interval_(options.interval),
      is_default_(interval_ == 0), all_instances_(std::max(setup.instances, setup.all_instances)), saved_(now) {
    if (is_default_) {
        interval_ = default_interval(model, all_instances_);
        spread_interval_ = default_interval(model, UINT32_MAX); // Such an engine is as fast as a sweep.
    }
    if (options.max_size.value_or(0) > 0) budget_.emplace(file.duplicate(), *options.max_size, model.layout());
    auto writer = std::make_unique<RunWriter>(std::move(file), setup, model.stored_form(), model.layout());
    writer->add(known);
    writer->add(stretch_for(engine.info()));
    writer_.emplace(std::move(writer));
    write(engine, now);
    first_pages_ = pages_;
    lengthen_interval(engine);
    extra_.note_regular(clock_time());

    // The file has its name before the design prints anything, unless that would hold up the first batch.
    constexpr std::size_t most_awaited = std::size_t{64} << 20;
    if (model.traits().can_fault || images_within(*model.layout(), most_awaited, engine.lanes()) == engine.lanes())
        writer_->commit();
    else
        writer_->start_commit();
}

Checkpointer::Checkpointer(const Run& run, File file, Loaded loaded, const RunOptions& options,
                           const EngineInfo& engine)
    : model_(run.model()), file_(file.duplicate()), extra_(options.extra, clock_time()),
      is_default_(options.interval == 0 && run.file().stretches().back().is_default),
      all_instances_(std::max(run.instances(), run.file().setup().all_instances)),
      first_pages_(run.file().sparse_pages(run.layout(), run.file().first_checkpoint())),
      saved_(run.file().last_cycle()),
      stall_(loaded.time) { // Until there is a checkpoint to go by, one is taken to cost as much as loading.
    Stretch last = run.file().stretches().back();
    interval_ = options.interval > 0 ? options.interval : last.interval;
    const std::uint64_t max_size = options.max_size.value_or(last.max_size);
    if (max_size > 0) budget_.emplace(file.duplicate(), max_size, model_.layout());
    auto writer = std::make_unique<RunWriter>(std::move(file), run.file(), model_.layout(), std::move(loaded.keys));
    writer->add(stretch_for(engine));
    writer_.emplace(std::move(writer));
    if (last.interval == interval_ && last.max_size == max_size) return;
    last.from = saved_;
    last.interval = interval_;
    last.max_size = max_size;
    last.is_default = is_default_;
    settings_if_idle_ = std::move(last);
}

Stretch Checkpointer::stretch_for(const EngineInfo& engine) {
    may_abort_ = engine.aborts_on_fault && model_.traits().can_fault;
    if (engine.spreads_instances) interval_ = std::max(interval_, spread_interval_);
    return {.from = saved_,
            .interval = interval_,
            .backend = engine.backend,
            .device = engine.device,
            .schedule = engine.schedule,
            .build = engine.build,
            .max_size = budget_ ? budget_->max_size() : 0,
            .is_default = is_default_};
}

void Checkpointer::begin_stretch(const EngineInfo& engine) { writer_->add(stretch_for(engine)); }

void Checkpointer::add(Assignment assignment) {
    constexpr std::size_t most_unlogged = 256 << 10;
    unlogged_bytes_ += bytes_in_record(assignment);
    unlogged_.push_back(std::move(assignment));
    if (unlogged_bytes_ > most_unlogged) log_assignments();
}

void Checkpointer::log_assignments() {
    if (std::exchange(unlogged_bytes_, 0) > 0) writer_->add(InputLog{.assignments = std::exchange(unlogged_, {})});
}

bool Checkpointer::wants_extra() {
    const ExtraCheckpoints::Seconds now = clock_time();
    if (!extra_.may_be_due(now)) return false;
    const std::optional<CheckpointCost> cost = writer_->last_cost();
    return cost && extra_.is_due(now, {.time = stall_ + cost->time, .bytes = cost->bytes});
}

/// A checkpoint reads every page that has been written, and lists the others.
void Checkpointer::lengthen_interval(Engine& engine) {
    if (!is_default_ || pages_ == 0) return;
    constexpr std::uint64_t bytes_to_list = 64;
    const std::uint64_t written = pages_ - std::min(pages_, first_pages_);
    const std::uint64_t bytes = (written * page_words * sizeof(Word) + pages_ * bytes_to_list) / engine.lanes();
    const std::uint64_t interval = default_interval(model_, all_instances_, bytes);
    if (interval <= interval_) return;
    // Once all have ended, the checkpoint lies before `saved_`, where no stretch can start.
    const auto is_there = [&](const Identity& lane) { return cycle_of(lane) == saved_; };
    if (std::ranges::none_of(engine.identities(), is_there)) return;
    interval_ = interval;
    writer_->add(NewSettings{stretch_for(engine.info())});
}

void Checkpointer::save(Engine& engine, Cycle now) {
    write(engine, now);
    // Only where every recording has a checkpoint, so that equal runs get equal intervals.
    if (now.value % interval_ == 0) lengthen_interval(engine);
    extra_.note_regular(clock_time());
}

void Checkpointer::save_extra(Engine& engine, Cycle now) {
    const CheckpointCost last = writer_->last_cost().value_or(CheckpointCost{});
    write(engine, now);
    writer_->start_commit();
    extra_.note_extra(clock_time(), now, last);
}

void Checkpointer::write(Engine& engine, Cycle now) {
    const Clock::time_point start = Clock::now();
    log_assignments();
    if (take_input) add(take_input(now));
    if (!model_.outputs().tables().empty()) writer_->add(engine.take_tables());
    pages_ = 0;
    engine.snapshot([&](std::unique_ptr<Snapshot> part) {
        for (const SparseMemory& memory : part->memories()) pages_ += memory.pages()->size();
        writer_->add(std::move(part));
    });
    if (may_abort_) writer_->commit();
    settings_if_idle_.reset();
    saved_ = now;
    stall_ = Clock::now() - start;
}

std::string Checkpointer::keep_within_size(const std::function<bool()>& goes_on, bool may_go_on_later,
                                           Observer& observer) {
    if (budget_) return budget_->is_due() ? thin_if_full(goes_on, may_go_on_later, observer) : "";
    if (extra_.has_provisional() && goes_on()) drop_superseded(observer);
    return {};
}

void Checkpointer::drop_superseded(Observer& observer) {
    const std::vector<Cycle> cycles = extra_.take_superseded(file_.size());
    if (cycles.empty()) return;
    writer_->commit();
    writer_.reset();
    try {
        file_ = drop_checkpoints(file_, model_.layout(), cycles, giving_up_with(observer));
    } catch (const Error& error) {
        extra_.forbid_provisional();
        if (!observer.wants_stop())
            observer.warn(std::format("{}; old extra checkpoints stay in the file, so new ones will come less often",
                                      error.what()));
    }
    reopen();
}

void Checkpointer::reopen() {
    writer_.emplace(std::make_unique<RunWriter>(file_.duplicate(), RunReader(file_.duplicate()), model_.layout()));
}

std::string Checkpointer::thin_if_full(const std::function<bool()>& goes_on, bool may_go_on_later, Observer& observer) {
    writer_->commit();
    if (!budget_->is_full(goes_on())) return {};
    writer_.reset();
    std::string failure;
    try {
        budget_->thin(giving_up_with(observer));
        file_ = budget_->file();
    } catch (const Moved& error) {
        budget_.reset();
        extra_.forbid_provisional();
        observer.warn(std::format("{}, so it is no longer kept within --max-size; the run is still recorded in the "
                                  "file that had that name",
                                  error.what()));
    } catch (const Error& error) {
        if (!observer.wants_stop()) failure = error.what();
    }
    if ((failure.empty() && goes_on()) || may_go_on_later) reopen();
    return failure;
}

std::string Checkpointer::close(Engine& engine, Cycle now, bool may_thin, Observer& observer) {
    if (saved_ < now) save(engine, now);
    if (settings_if_idle_) writer_->add(NewSettings{*settings_if_idle_});
    writer_->commit();
    return budget_ && may_thin ? thin_if_full([] { return false; }, false, observer) : "";
}

} // namespace replay
