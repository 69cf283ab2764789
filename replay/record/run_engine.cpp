#include "replay/record/run_engine.hpp"

#include "replay/rerun/lanes.hpp"
#include "support/parallel.hpp"

#include <format>
#include <utility>

namespace replay {
namespace {

/// Enough to find a small design's code in the cache, and too little to notice.
constexpr std::chrono::milliseconds patience{50};

/// A cycle in the interpreter, and the moving of the lanes out of it, must each take only a moment. And a run that is
/// itself a moment's work should have the same checkpoints on a busy machine as on an idle one.
bool is_worth_a_change(const Model& model, const Workload& work) {
    constexpr std::uint64_t most_bytes = 16 << 20;
    constexpr std::uint64_t most_in_a_cycle = 1 << 19;
    constexpr std::uint64_t least_in_all = 1 << 24;
    const std::uint64_t operations = model.traits().cycle_cost * work.lanes;
    return model.layout()->image_bytes() <= most_bytes / work.lanes &&
           (work.lanes == 1 || operations <= most_in_a_cycle) && work.cycles > least_in_all / operations;
}

} // namespace

RunEngine::RunEngine(const Model& model, const RunOptions& options, Workload work, bool recorded, RunHost& host,
                     FetchFile fetch_file, HostLink* link)
    : model_(model), host_(host), batch_(options.batch) {
    work.schedule = options.schedule;
    work.keep_tables = recorded;
    engine_ = make_first(options, work,
                         {.schedule = options.schedule,
                          .lanes = work.lanes,
                          .keep_tables = recorded,
                          .image_bytes = work.image_bytes,
                          .fetch_file = std::move(fetch_file),
                          .host = link});
    forget_batches();
}

std::unique_ptr<Engine> RunEngine::make_first(const RunOptions& options, Workload work, const EngineOptions& wanted) {
    const auto make = [wanted](const Model& model, std::string_view backend) {
        EngineOptions on_backend = wanted;
        on_backend.backend = backend;
        return model.executor().make_engine(on_backend);
    };
    if (options.backend != automatic_backend || options.schedule != Schedule::fastest ||
        !model_.traits().is_interpretable || !is_worth_a_change(model_, work))
        return make(model_, resolve_backend(model_, options.backend, work, host_));

    prepare_host(); // From here on, an interrupt must let the compiler be ended.
    next_ = std::make_shared<Made>();
    background_.emplace([next = next_, model = model_.shared_from_this(), work, make] {
        next->backend = model->executor().choose_backend(work);
        if (traits_of(next->backend).compiles) next->engine = make(*model, next->backend);
    });
    // A VPI testbench takes longer to start than the code takes to make.
    const bool starts_slowly = model_.inputs().host.driver == HostDriver::vpi;
    if (!background_->wait_for(starts_slowly ? std::chrono::milliseconds() : patience)) {
        host_.note(std::format("backend: auto chose {}, until compiled code is ready", reference_backend));
        return make(model_, reference_backend);
    }
    take_choice();
    return next_->engine ? std::move(next_->engine) : make(model_, reference_backend);
}

/// For a choice that needs no change of engine, or is made before the run starts.
void RunEngine::take_choice() {
    background_.reset();
    host_.chose_backend(next_->backend);
}

void RunEngine::prepare_host() {
    if (!std::exchange(prepared_, true)) host_.prepare(model_);
}

void RunEngine::feed(const Log<LiveEntry>& entries) {
    for (const LiveEntry& one : entries) live_.at(one.ring).push_back(one);
    engine_->feed(live_);
}

bool RunEngine::is_time_to_change(std::uint64_t cycles, BatchSizer::Duration time, std::uint64_t ahead) {
    if (!background_) return false;
    if (cycles == checks_.cycles()) checks_.took(time);
    // With no core to spare, the compiler gets most of this one.
    if (!background_->wait_for(time * (usable_cores() <= 2 ? 3 : 0))) return false;
    if (!next_->engine) take_choice();
    constexpr std::uint64_t near_checks = 20;
    return next_->engine && (ahead == 0 || ahead > near_checks * checks_.cycles());
}

void RunEngine::change(Cycle now) {
    background_.reset();
    next_->engine->load(engine_->capture());
    engine_ = std::move(next_->engine);
    forget_batches();
    engine_->feed(live_);
    host_.note(std::format("backend: auto chose {} from cycle {} on", next_->backend, now.value));
}

} // namespace replay
