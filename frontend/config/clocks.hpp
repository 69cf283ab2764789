#pragma once

#include "design/netlist/netlist.hpp"
#include "frontend/config/setting.hpp"

namespace replay {

/// Sets the tick, and adds a Clock and its register for each [[clock]] table, or one virtual clock if there is none.
void add_clocks(std::span<const Setting> tables, Netlist& netlist);

/// The [[clock]] table that "PORT[:PERIOD[:PHASE]]" stands for.
Setting clock_from_flag(const std::string& flag);

} // namespace replay
