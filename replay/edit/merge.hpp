#pragma once

#include "replay/observer.hpp"

#include <filesystem>
#include <span>

namespace replay {

/// Writes the run that the shards of one sweep make together, with the checkpoints that all of them have. Throws Error
/// if any is missing, repeated, foreign or behind the others. The file gets its name only once it is complete.
void merge_shards(std::span<const std::filesystem::path> shards, const std::filesystem::path& file, bool replace,
                  Observer& observer);

} // namespace replay
