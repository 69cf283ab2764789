#pragma once

#include "replay/bisect/differences.hpp"
#include "replay/bisect/lockstep.hpp"

namespace replay {

/// Compares a recording (a) with its re-execution (b) on `backend`, which for "auto" is not the one that recorded it.
BisectReport bisect(const Run& run, const std::string& backend, Observer& observer);

/// Compares two runs of one layout, on the cycles and instances that both hold. Throws Error if there are none.
BisectReport bisect(const Run& a, const Run& b, const std::string& backend, Observer& observer);

} // namespace replay
