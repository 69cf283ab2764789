// The names by which the rest of the program finds a netlist's stimulus. Design files store them.
#pragma once

#include <string_view>

namespace replay {

/// The input ring that holds a VCD's changes, and the register that counts those taken.
inline constexpr std::string_view dump_ring = "$stimulus";
inline constexpr std::string_view dump_position = "$stimulus.position";

/// Starts the name of the read-only memory that holds one column of a sweep's table, an entry for each instance.
inline constexpr std::string_view column_prefix = "$sweep.";

} // namespace replay
