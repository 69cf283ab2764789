#pragma once

#include "replay/observer.hpp"
#include "runtime/model/model.hpp"

namespace replay {

/// Tells the user of ring entries that report trouble. After the first few it only counts them.
class RingWarnings {
public:
    RingWarnings(const ModelOutputs& text, std::uint32_t instances, Observer& observer)
        : text_(text), instances_(instances), observer_(observer) {}

    void check(const RingEntry& entry);
    /// Says how many were not shown.
    void finish();

private:
    void show();

    const ModelOutputs& text_;
    std::uint32_t instances_;
    Observer& observer_;
    std::uint64_t count_ = 0;
    std::string held_; ///< A warning that may go on in the next entry.
    RingEntry start_;  ///< Its first entry, of which the payload is gone.
};

} // namespace replay
