#pragma once

#include "frontend/config/harness.hpp"

namespace replay {

/// The names of the tables that set up peripherals.
std::vector<std::string_view> peripheral_tables();

/// Adds every peripheral of a configuration's top table.
void add_peripherals(const Setting& config, Harness& harness);

} // namespace replay
