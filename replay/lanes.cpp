#include "replay/lanes.hpp"

#include "replay/injections.hpp"

#include <chrono>

namespace replay {

std::string resolve_backend(const Model& model, const std::string& backend, const Workload& work, Observer& observer) {
    if (backend != "auto") return backend;
    std::string chosen = model.choose_backend(work);
    observer.chose_backend(chosen);
    return chosen;
}

bool inject_lanes(const Model& model, std::span<const Injection> injections, Engine& engine, std::uint32_t first,
                  std::uint32_t count) {
    bool undone = false;
    for_each_chunk(*model.layout(), count, [&](std::uint32_t skipped, std::uint32_t size) {
        const Lane lane{first + skipped};
        Images images = engine.capture(lane, size);
        for (std::uint32_t i = 0; i < size; ++i) undone |= inject(model, injections, images[i]);
        engine.load(images, lane);
    });
    return undone;
}

Lanes::Lanes(const Run& run, const EngineOptions& options) : run_(run), engine_(run.model().make_engine(options)) {
    for (std::uint32_t ring = 0; ring < run.live_input().size(); ++ring) engine_->feed(ring, run.live_input()[ring]);
}

void Lanes::advance(std::vector<Leg> legs, const OnBatch& on_batch) {
    const std::vector<Injection>& injections = run_.file().inputs().injections;
    std::vector<Cycle> stops(engine_->lanes());
    while (std::ranges::any_of(legs, [](const Leg& leg) { return leg.from < leg.to; })) {
        std::vector<bool> due(legs.size());
        for (std::size_t lane = 0; lane < legs.size(); ++lane) {
            const Cycle injection = next_injection(injections, legs[lane].from);
            due[lane] = injection <= legs[lane].to;
            legs[lane].from = stops[lane] = std::min(injection, legs[lane].to);
        }
        engine_->set_stops(stops);
        run_to_stops(on_batch);
        for (auto first = std::find(due.begin(), due.end(), true); first != due.end();) {
            const auto end = std::find(first, due.end(), false);
            inject_lanes(run_.model(), injections, *engine_, static_cast<std::uint32_t>(first - due.begin()),
                         static_cast<std::uint32_t>(end - first));
            first = std::find(end, due.end(), true);
        }
    }
}

Images Lanes::advance(const Images& images, Leg leg, const OnBatch& on_batch) {
    engine_->load(images);
    advance(std::vector(images.size(), leg), on_batch);
    return engine_->capture({}, static_cast<std::uint32_t>(images.size()));
}

// Not through Batches: that would hold back the entries of every lane but the earliest until the end.
void Lanes::run_to_stops(const OnBatch& on_batch) {
    using namespace std::chrono_literals;
    RingEntries entries;
    while (true) {
        const auto start = std::chrono::steady_clock::now();
        const BatchResult result = engine_->advance(batch_, entries);
        const auto taken = std::chrono::steady_clock::now() - start;
        if (on_batch) on_batch(result.cycles, entries);
        entries.clear();
        if (result.slowest == never) return;
        if (taken < 50ms && batch_ < 1U << 24) batch_ *= 4;
    }
}

} // namespace replay
