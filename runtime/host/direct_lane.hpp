#pragma once

#include "support/bits.hpp"

#include <span>

namespace replay {

/// The one lane of an engine on the CPU, for a harness that takes it on cycle by cycle. It is valid until the engine's
/// next call, and the next batch delivers its ring entries.
class DirectLane {
public:
    const Word* image = nullptr;
    /// What logic reads of the stream of the harness's inputs. It must be zeros again before the next batch.
    std::span<Word> entry;

    /// Starts a cycle, whatever the lane's stop. False if a batch must follow: to complete the cycle, to deliver its
    /// entries, or because the instance has ended.
    virtual bool step() = 0;

protected:
    ~DirectLane() = default;
};

} // namespace replay
