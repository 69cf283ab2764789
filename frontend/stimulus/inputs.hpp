#pragma once

#include "frontend/config/harness.hpp"

namespace replay {

/// From one [[reset]] table.
void add_reset(const Setting& table, Harness& harness);

/// From the [inputs] table.
void add_inputs(const Setting& table, Harness& harness);

/// From the [sweep] table: inputs from a CSV file, a row for each instance.
void add_sweep_table(const Setting& table, Harness& harness);

/// From the [stimulus] table: every input that is still free follows a VCD file.
void add_vcd_stimulus(const Setting& table, Harness& harness);

} // namespace replay
