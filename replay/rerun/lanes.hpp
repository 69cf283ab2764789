#pragma once

#include "replay/observer.hpp"
#include "replay/run/run.hpp"
#include "runtime/batch_sizer.hpp"

namespace replay {

/// `backend` itself, or the model's choice if that is "auto".
std::string resolve_backend(const Model& model, const std::string& backend, Workload work, Observer& observer);

/// An engine that re-executes parts of a run, with the run's logged inputs.
class Lanes {
public:
    /// `model` takes the place of the run's own. Its layout starts with the run's.
    Lanes(const Run& run, const EngineOptions& options, const Model* model = nullptr);

    Engine& engine() { return *engine_; }
    /// Puts images of the run into the lanes from `first` on.
    void load(const Images& images, Lane first);

    struct Leg {
        Cycle from; ///< Where the lane stands, or would if its instance had not ended.
        Cycle to;
    };
    /// Hears of each batch. The entries are in order for each lane only.
    using OnBatch = std::function<void(std::uint64_t cycles, const RingEntries& entries)>;
    /// Sees some lanes, from `first` on, before a testbench sets their state. They then start a batch at the next
    /// cycle.
    using BeforeSetting = std::function<void(std::uint32_t first, const Images&)>;
    /// Takes the first lanes along a leg each; the others stand still.
    void advance(std::vector<Leg> legs, const OnBatch& on_batch = {}, const BeforeSetting& before_setting = {});
    /// For an OnBatch to call: from the next batch on, the lane goes no further than this in the current advance().
    void shorten(std::uint32_t lane, Cycle to);

    /// Loads the images, takes them all along one leg, and returns them.
    Images advance(const Images& images, Leg leg, const OnBatch& on_batch = {});

private:
    std::vector<std::uint32_t> next_turn();
    void assign_due(std::span<const std::uint32_t> turn, std::span<const Identity> identities,
                    const BeforeSetting& before_setting);
    void run_to_stops(const OnBatch& on_batch);

    const Run& run_;
    const Model& model_;
    InputPlayer player_{model_, run_.file().inputs()};
    std::unique_ptr<Engine> engine_;
    std::vector<Leg> legs_;
    std::vector<Cycle> stops_;
    Cycle horizon_; ///< Of the present turn.
    bool stops_changed_ = false;
    BatchSizer batch_{BatchSizer::usual_time, 256};
};

} // namespace replay
