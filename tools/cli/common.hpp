// What several commands share.
#pragma once

#include "replay/run/run.hpp"
#include "replay/run/times.hpp"
#include "replay/shard.hpp"
#include "state/image/arrays.hpp"
#include "state/image/signals.hpp"
#include "tools/cli/command.hpp"

namespace replay {

Option run_file_option();
Option backend_option();
Option schedule_option();
Option json_option();
Option tolerance_option();
Option instance_option();
Option names_option();
/// `items` are what it splits.
Option shard_option(std::string_view items);

/// Gives --device to a command that has --backend.
void add_device_option(Command& command);
/// Acts on that option. Throws Error if `auto` has no such device.
void apply_device_option(const Arguments& arguments);

/// The value of --backend. Throws Error if it names one that is not available.
std::string backend_of(const Arguments& arguments);

/// Throws Error unless it is K/N, with K below N.
std::optional<Shard> shard_of(const Arguments& arguments);

/// The value of an option that takes a cycle or a time. See parse_cycle().
std::optional<Cycle> given_cycle(const Arguments& arguments, const std::string& name, const Model& model, Round round);

std::optional<Tolerance> tolerance_of(const Arguments& arguments);

Schedule schedule_of(const Arguments& arguments);

/// The signals that NAME selects, or all of them. It says which memories a glob has left out.
std::vector<Selection> selection_of(const Arguments& arguments, const Probe& probe, std::uint64_t deepest_memory);

/// Throws Error unless -o can take a new run file. It spares the wait for a refusal that would come after the work.
void require_room_for_run(const Arguments& arguments);

void warn_of_torn_tail(const RunReader& file);

} // namespace replay
