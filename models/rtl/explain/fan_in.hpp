#pragma once

#include "models/rtl/explain/names.hpp"

namespace replay::explain {

/// A cause, but for its time and edge in words.
struct Finding {
    Cause cause;
    std::uint64_t ticks = 0;     ///< Since the cycle began.
    std::optional<Trigger> edge; ///< A net of side a.
};

/// Walks from name to name against the flow of values, through only the logic that was in use, until it comes to a
/// name that differs though all that it was computed from is equal.
std::optional<Finding> follow_fan_in(const Names& names, const Explainer::Effect& effect);

} // namespace replay::explain
