#pragma once

#include "runtime/model/model.hpp"

namespace replay {

/// Tells the user of ring entries that report trouble. After the first few it only counts them.
class RingWarnings {
public:
    RingWarnings(const RingText& text, std::uint32_t instances) : text_(text), instances_(instances) {}

    void check(const RingEntry& entry);
    /// Says how many were not shown.
    void finish() const;

private:
    const RingText& text_;
    std::uint32_t instances_;
    std::uint64_t count_ = 0;
};

} // namespace replay
