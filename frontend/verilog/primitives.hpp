#pragma once

#include "frontend/verilog/importer.hpp"

namespace replay {

/// Drives the time variables and the outputs of the modules in primitives.sv, before any net is built. What those
/// modules consume is left as pending work.
void import_primitives(Importer& importer);

} // namespace replay
