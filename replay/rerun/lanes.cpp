#include "replay/rerun/lanes.hpp"

#include "replay/run/assignments.hpp"
#include "replay/run/injections.hpp"

#include <chrono>
#include <utility>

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

Lanes::Lanes(const Run& run, const EngineOptions& options, const Model* model)
    : run_(run), model_(model != nullptr ? *model : run.model()), engine_(model_.make_engine(options)) {
    for (std::uint32_t ring = 0; ring < run.live_input().size(); ++ring) engine_->feed(ring, run.live_input()[ring]);
}

void Lanes::advance(std::vector<Leg> legs, const OnBatch& on_batch, const BeforeSetting& before_setting) {
    const std::vector<Injection>& injections = run_.file().inputs().injections;
    legs_ = std::move(legs);
    stops_.assign(engine_->lanes(), Cycle{});
    const std::vector<Identity> identities =
        run_.assignments().empty() ? std::vector<Identity>() : engine_->identities();
    while (std::ranges::any_of(legs_, [](const Leg& leg) { return leg.from < leg.to; })) {
        for (std::size_t lane = 0; lane < legs_.size(); ++lane) {
            const Cycle from = legs_[lane].from;
            stops_[lane] =
                std::min({next_injection(injections, from), next_assignment(run_.assignments(), from), legs_[lane].to});
        }
        if (!identities.empty()) assign_due(identities, before_setting);
        stops_changed_ = true;
        run_to_stops(on_batch);

        std::vector<bool> due(legs_.size());
        for (std::size_t lane = 0; lane < legs_.size(); ++lane) {
            due[lane] = next_injection(injections, legs_[lane].from) <= stops_[lane];
            legs_[lane].from = std::max(legs_[lane].from, stops_[lane]);
        }
        for (auto first = std::find(due.begin(), due.end(), true); first != due.end();) {
            const auto end = std::find(first, due.end(), false);
            inject_lanes(model_, injections, *engine_, static_cast<std::uint32_t>(first - due.begin()),
                         static_cast<std::uint32_t>(end - first));
            first = std::find(end, due.end(), true);
        }
    }
}

void Lanes::assign_due(std::span<const Identity> identities, const BeforeSetting& before_setting) {
    for (std::uint32_t lane = 0; lane < legs_.size();) {
        const Cycle cycle = legs_[lane].from;
        LaneRange range{.first = lane, .first_instance = instance_of(identities[lane])};
        const auto belongs = [&] {
            return lane < legs_.size() && legs_[lane].from == cycle && cycle < legs_[lane].to &&
                   instance_of(identities[lane]) == range.first_instance + range.count;
        };
        for (; belongs(); ++lane) ++range.count;
        if (range.count == 0) {
            ++lane;
            continue;
        }
        const std::span<const Assignment> due = assignments_at(run_.assignments(), cycle);
        if (before_setting && sets_state(due)) {
            for_each_chunk(*model_.layout(), range.count, [&](std::uint32_t skipped, std::uint32_t count) {
                before_setting(range.first + skipped, engine_->capture(Lane{range.first + skipped}, count));
            });
            std::fill_n(stops_.begin() + range.first, range.count, cycle + 1);
        }
        assign_lanes(model_, due, *engine_, range);
    }
}

void Lanes::shorten(std::uint32_t lane, Cycle to) {
    legs_[lane].to = std::min(legs_[lane].to, to);
    if (stops_[lane] <= to) return;
    stops_[lane] = to;
    stops_changed_ = true;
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
        if (std::exchange(stops_changed_, false)) engine_->set_stops(stops_);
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
