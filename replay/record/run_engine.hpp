#pragma once

#include "replay/record/recorder.hpp"
#include "support/background.hpp"

#include <map>

namespace replay {

/// The engine of a run. Under "auto" it may be the interpreter at first, while another thread chooses a backend, and
/// generates and compiles the code for it.
class RunEngine {
public:
    /// `work` needs only its lanes and cycles.
    RunEngine(const Model& model, const RunOptions& options, Workload work, bool recorded, RunHost& host);

    Engine* operator->() const { return engine_.get(); }
    Engine& operator*() const { return *engine_; }

    /// Calls RunHost::prepare(), unless that has been done.
    void prepare_host();
    /// As Engine::feed(), for this engine and the next.
    void feed(std::uint32_t input_ring, std::span<const InputEntry> entries);

    /// Whether another engine is being made, or is ready.
    bool may_change() const { return background_.has_value(); }
    /// Whether it is ready. `worked` is the time since the last call. Throws Error if it could not be made.
    bool can_change(std::chrono::duration<double> worked);
    /// Moves the lanes, which all stand at `now`. Trace tables stay behind.
    void change(Cycle now);

private:
    struct Made {
        std::string backend;
        std::unique_ptr<Engine> engine; ///< None for the interpreter.
    };

    const Model& model_;
    RunHost& host_;
    bool prepared_ = false;
    std::unique_ptr<Engine> engine_;
    std::shared_ptr<Made> next_;
    std::map<std::uint32_t, std::vector<InputEntry>> fed_; ///< To each ring, while it may change.
    std::optional<Background> background_;
};

} // namespace replay
