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
    const std::uint64_t operations = std::max<std::uint64_t>(model.cycle_cost(), 1) * work.lanes;
    return model.layout()->words() * sizeof(Word) <= most_bytes / work.lanes &&
           (work.lanes == 1 || operations <= most_in_a_cycle) && work.cycles > least_in_all / operations;
}

} // namespace

RunEngine::RunEngine(const Model& model, const RunOptions& options, Workload work, bool recorded, RunHost& host)
    : model_(model), host_(host) {
    work.schedule = options.schedule;
    work.keep_tables = recorded;
    EngineOptions wanted{.schedule = options.schedule, .lanes = work.lanes, .keep_tables = recorded};
    std::shared_ptr<const Model> shared = model.shared_if_interpretable();
    if (options.backend != "auto" || options.schedule != Schedule::fastest || !shared ||
        !is_worth_a_change(model, work)) {
        wanted.backend = resolve_backend(model, options.backend, work, host);
        engine_ = model.make_engine(wanted);
        return;
    }

    prepare_host(); // From here on, an interrupt must let the compiler be ended.
    next_ = std::make_shared<Made>();
    background_.emplace([next = next_, shared = std::move(shared), work, wanted]() mutable {
        next->backend = wanted.backend = shared->choose_backend(work);
        if (wanted.backend != "interp") next->engine = shared->make_engine(wanted);
    });
    if (background_->wait_for(patience)) {
        background_.reset();
        host.chose_backend(next_->backend);
        engine_ = std::move(next_->engine);
    } else {
        host.note("backend: auto chose interp, until compiled code is ready");
    }
    wanted.backend = "interp";
    if (!engine_) engine_ = model.make_engine(wanted);
}

void RunEngine::prepare_host() {
    if (!std::exchange(prepared_, true)) host_.prepare(model_);
}

void RunEngine::feed(std::uint32_t input_ring, std::span<const InputEntry> entries) {
    engine_->feed(input_ring, entries);
    if (may_change()) fed_[input_ring].insert(fed_[input_ring].end(), entries.begin(), entries.end());
}

bool RunEngine::can_change(std::chrono::duration<double> worked) {
    // With no core to spare, the compiler gets most of this one.
    if (!background_ || !background_->wait_for(worked * (usable_cores() <= 2 ? 3 : 0))) return false;
    if (!next_->engine) background_.reset();
    return next_->engine != nullptr;
}

void RunEngine::change(Cycle now) {
    background_.reset();
    next_->engine->load(engine_->capture());
    engine_ = std::move(next_->engine);
    for (const auto& [ring, entries] : std::exchange(fed_, {})) engine_->feed(ring, entries);
    host_.note(std::format("backend: auto chose {} from cycle {} on", next_->backend, now.value));
}

} // namespace replay
