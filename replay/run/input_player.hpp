// Plays a run's input log into a simulation. Determinism rests on every path doing that alike, so the rule is here
// alone:
//
//   Live entries carry their own cycles, and are fed to an engine before it runs.
//   An injection takes effect on ARRIVING at its cycle, so a checkpoint of that cycle has the flipped bit.
//   An assignment takes effect on LEAVING its cycle, so a checkpoint of that cycle does not have it yet.
//
// With an injection at cycle 5 and an assignment at cycle 5, a run from 0 to 9 goes: run to 5, flip, (checkpoint),
// assign, run to 9. Starting from a checkpoint therefore never flips, and always assigns.
#pragma once

#include "replay/run/assignments.hpp"

namespace replay {

class InputPlayer {
public:
    /// Both must outlive it. The log's assignments are in the order of their cycles.
    InputPlayer(const Model& model, const InputLog& log) : model_(model), log_(log) {}

    /// What arriving at a cycle did.
    struct Arrival {
        bool flipped = false; ///< Whether the cycle has injections. A flip may end an instance.
        bool undone = false;  ///< Whether settling undid a flip at once.
    };

    /// Runs the lanes to `stop`, or less far, and returns the cycle that they reached.
    using RunLanes = std::function<Cycle(Cycle stop)>;
    /// Takes all lanes from `from`, where they stand, towards `limit` as far as the next logged input.
    /// `unlogged` are further assignments of `from`.
    Arrival play(Engine& engine, std::uint64_t first_instance, Cycle from, Cycle limit, const RunLanes& run,
                 std::span<const Assignment> unlogged = {}) const;
    /// The same for an image, which `run` advances. It is called even if the image stands at `limit`.
    Arrival play(Image image, Cycle limit, const std::function<void(Cycle stop)>& run) const;

    /// Arrives at cycle 0, with images fresh from the model.
    Arrival start(Images& images) const;

    // The steps of play(), for lanes that stand at different cycles or are run by their reader.

    /// Simulation from `from` must pause here. It is `never` if no input is left.
    Cycle next_stop(Cycle from) const;
    Cycle next_injection(Cycle from) const;
    Log<Assignment>::Held assignments_at(Cycle cycle) const { return log_.assignments.at(cycle); }
    void leave(Engine& engine, const LaneRange& lanes, Cycle cycle, std::span<const Assignment> unlogged = {}) const;
    void leave(Image image) const;
    /// Each lane has come from `from[lane]` to `to[lane]`.
    void arrive(Engine& engine, std::span<const Cycle> from, std::span<const Cycle> to) const;
    Arrival arrive(Image image, Cycle from) const;

private:
    bool flips(Cycle from, Cycle to) const { return next_injection(from) <= to; }
    /// Both return whether settling undid a flip.
    bool inject(Image image) const;
    bool inject(Engine& engine, std::uint32_t first, std::uint32_t count) const;

    const Model& model_;
    const InputLog& log_;
};

} // namespace replay
