#pragma once

namespace replay {

/// IEEE 1800 reads "\r" as "r", as slang and Icarus do. Sources that are written for Verilator mean a carriage return.
inline bool reads_carriage_returns = false;

} // namespace replay
