#pragma once

#include "design/netlist/builder.hpp"
#include "design/netlist/netlist.hpp"
#include "design/process/link/linked.hpp"
#include "frontend/config/setting.hpp"

namespace replay {

/// Sets the tick, and adds a Clock and its register for each [[clock]] table, or one virtual clock if there is none.
void add_clocks(std::span<const Setting> tables, Netlist& netlist);

/// The [[clock]] table that "PORT[:PERIOD[:PHASE]]" stands for.
Setting clock_from_flag(const std::string& flag);

/// Adds the clocks that the design generates, after add_clocks(). Returns the tables that are left for ports: one table
/// may instead name such a clock, which then counts the cycles.
std::span<const Setting> add_own_clocks(std::span<const Setting> tables, std::vector<process::OwnClock> own,
                                        Builder& builder);

} // namespace replay
