#pragma once

#include "runtime/engine.hpp"

namespace replay {

/// Runs more lanes than `inner` has, as cohorts that take turns in it. The others are parked meanwhile.
std::unique_ptr<Engine> make_paged_engine(std::unique_ptr<Engine> inner, std::uint32_t lanes);

} // namespace replay
