#pragma once

#include "runtime/batch_sizer.hpp"
#include "runtime/engine.hpp"

namespace replay {

/// Drives an engine one batch at a time, and releases ring entries in their final order.
class Batches {
public:
    /// With `cycles` at 0, batches grow until one takes about a tenth of a second.
    explicit Batches(Engine& engine, std::uint32_t cycles = 0) : engine_(engine), fixed_(cycles) {}

    struct Step {
        BatchResult result;
        RingEntries entries; ///< All that are left of the cycles before `result.slowest`, by (cycle, instance).
        /// Whether every lane has reached its stop or ended. No entry is held back then, so images may be captured.
        bool done() const { return result.slowest == never; }
    };
    Step step();

    /// Steps until done, and returns all the entries.
    RingEntries finish();

    /// The size of the next batch: a stop this far ahead is reached soon.
    std::uint32_t cycles() const { return fixed_ > 0 ? fixed_ : sizer_.cycles(); }

private:
    Engine& engine_;
    std::uint32_t fixed_;
    BatchSizer sizer_{BatchSizer::usual_time, 16};
    Cycle slowest_ = never; ///< After the last batch.
    RingEntries held_;
};

} // namespace replay
