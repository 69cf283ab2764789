#pragma once

#include "support/bits.hpp"

#include <span>

namespace replay {

/// The one lane of an engine on the CPU, for a harness that takes it on cycle by cycle. It is valid until the engine's
/// next call, and the next batch delivers its ring entries.
class DirectLane {
public:
    enum Outcome : std::uint8_t {
        quiet,
        has_entries, ///< HostLink::show_entries() or a batch must take them before the next cycle.
        /// To complete the cycle, to make room, or because the instance has ended.
        needs_batch,
    };

    virtual ~DirectLane() = default;

    const Word* image = nullptr;
    /// What logic reads of the stream of the harness's inputs. It must be zeros again before the next batch.
    std::span<Word> entry;

    /// Starts a cycle, whatever the lane's stop.
    virtual Outcome step() = 0;
};

} // namespace replay
