#include "replay/rerun/lanes.hpp"

#include <chrono>
#include <utility>

namespace replay {
namespace {

/// For a model whose images have more words.
Images lengthened(const Images& images, const Model& model) {
    Images longer(model.layout(), images.size());
    for (std::size_t i = 0; i < images.size(); ++i) copy_image(images[i], longer[i]);
    return longer;
}

EngineOptions fitted_to(const Run& run, const Model& model, EngineOptions options) {
    options.image_bytes = run.image_bytes();
    if (options.moments && &model != &run.model())
        options.moments = [&model, moments = std::move(options.moments)] { return lengthened(moments(), model); };
    return options;
}

} // namespace

std::string resolve_backend(const Model& model, const std::string& backend, Workload work, Observer& observer) {
    if (backend != automatic_backend) return backend;
    std::string chosen = model.executor().choose_backend(work);
    observer.chose_backend(chosen);
    return chosen;
}

Lanes::Lanes(const Run& run, const EngineOptions& options, const Model* model)
    : run_(run), model_(model != nullptr ? *model : run.model()),
      engine_(model_.executor().make_engine(fitted_to(run, model_, options))) {
    engine_->feed(run.live_input());
}

void Lanes::load(const Images& images, Lane first) {
    if (images.layout().words() == model_.layout()->words()) return engine_->load(images, first);
    engine_->load(lengthened(images, model_), first);
}

void Lanes::advance(std::vector<Leg> legs, const OnBatch& on_batch, const BeforeSetting& before_setting) {
    legs_ = std::move(legs);
    stops_.assign(engine_->lanes(), Cycle{});
    const std::vector<Identity> identities =
        run_.assignments().empty() ? std::vector<Identity>() : engine_->identities();
    std::vector<Cycle> starts(legs_.size());
    for (std::vector<std::uint32_t> turn = next_turn(); !turn.empty(); turn = next_turn()) {
        for (std::size_t lane = 0; lane < legs_.size(); ++lane) {
            starts[lane] = legs_[lane].from;
            stops_[lane] = std::min(legs_[lane].from, legs_[lane].to);
        }
        while (!turn.empty()) {
            for (const std::uint32_t lane : turn)
                stops_[lane] = std::min(player_.next_stop(starts[lane]), legs_[lane].to);
            if (!identities.empty()) assign_due(turn, identities, before_setting);
            stops_changed_ = true;
            run_to_stops(on_batch);
            player_.arrive(*engine_, starts, stops_);
            for (const std::uint32_t lane : turn)
                starts[lane] = legs_[lane].from = std::max(starts[lane], stops_[lane]);
            std::erase_if(turn, [&](std::uint32_t lane) { return starts[lane] >= std::min(legs_[lane].to, horizon_); });
        }
    }
}

/// Lanes that are far apart in a long log of assignments take turns, so that little of it is in memory at once.
std::vector<std::uint32_t> Lanes::next_turn() {
    Cycle earliest = never;
    for (const Leg& leg : legs_) earliest = std::min(earliest, leg.from < leg.to ? leg.from : never);
    horizon_ = run_.assignments().horizon(earliest);
    std::vector<std::uint32_t> turn;
    for (std::uint32_t lane = 0; lane < legs_.size(); ++lane) {
        if (legs_[lane].from < std::min(legs_[lane].to, horizon_)) turn.push_back(lane);
    }
    return turn;
}

void Lanes::assign_due(std::span<const std::uint32_t> turn, std::span<const Identity> identities,
                       const BeforeSetting& before_setting) {
    for (LaneRange range; !turn.empty(); turn = turn.subspan(range.count)) {
        const Cycle cycle = legs_[turn[0]].from;
        range = {.first = turn[0], .first_instance = instance_of(identities[turn[0]])};
        const auto belongs = [&](std::uint32_t lane) {
            return lane == range.first + range.count && legs_[lane].from == cycle &&
                   instance_of(identities[lane]) == range.first_instance + range.count;
        };
        while (range.count < turn.size() && belongs(turn[range.count])) ++range.count;
        if (before_setting && sets_state(player_.assignments_at(cycle), *model_.layout())) {
            for_each_chunk(*engine_, range.count, [&](std::uint32_t skipped, std::uint32_t count) {
                before_setting(range.first + skipped, engine_->capture(Lane{range.first + skipped}, count));
            });
            std::fill_n(stops_.begin() + range.first, range.count, cycle + 1);
        }
        player_.leave(*engine_, range, cycle);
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
    RingEntries entries;
    while (true) {
        if (std::exchange(stops_changed_, false)) engine_->set_stops(stops_);
        const auto start = std::chrono::steady_clock::now();
        const BatchResult result = engine_->advance(batch_.cycles(), entries);
        const auto taken = std::chrono::steady_clock::now() - start;
        if (on_batch) on_batch(result.cycles, entries);
        entries.clear();
        if (result.slowest == never) return;
        batch_.took(taken);
    }
}

} // namespace replay
