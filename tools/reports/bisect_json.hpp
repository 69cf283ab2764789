// What `bisect --json` prints, and the trail that one machine hands to another. Keys are kept for ever.
#pragma once

#include "replay/bisect/bisect.hpp"

namespace replay {

std::string bisect_json(const BisectReport& report);

std::string trail_json(const Trail& trail);
/// Whether a file that starts with these bytes is meant as a trail.
bool is_trail(std::string_view start);
/// Throws Error, which names the file, unless it is a whole trail.
Trail read_trail(const std::filesystem::path& path);

} // namespace replay
