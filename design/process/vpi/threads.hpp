#pragma once

#include "design/process/ir.hpp"

namespace replay::process {

/// Gives a design the threads through which a VPI testbench drives it, for the reach in its boundary. The inputs of its
/// top module become variables. Returns the names of those that only the testbench changes.
std::vector<std::string> add_vpi_threads(Design& design);

} // namespace replay::process
