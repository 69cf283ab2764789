#pragma once

#include "runtime/engine.hpp"

namespace replay {

/// Runs more lanes than `inner` has, as waves that take turns in it. The others are parked meanwhile.
std::unique_ptr<Engine> make_wave_engine(std::unique_ptr<Engine> inner, std::uint32_t lanes);

} // namespace replay
