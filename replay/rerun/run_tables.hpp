// The trace tables of a run, from its first checkpoint to its last.
#pragma once

#include "replay/observer.hpp"
#include "replay/run/run.hpp"

namespace replay {

/// In order.
std::vector<std::string> table_names(const Model& model);

/// The number of the model's table of this name.
std::optional<std::uint32_t> find_table(const Model& model, std::string_view name);

/// The file holds only sums over all instances. So for one instance of many, this simulates that one again.
Table read_table(const Run& run, std::uint32_t number, std::optional<std::uint64_t> instance, Observer& observer);

/// The hits of each of ModelOutputs::cover_points().
std::vector<std::uint64_t> cover_counts(const Run& run, std::optional<std::uint64_t> instance, Observer& observer);

} // namespace replay
