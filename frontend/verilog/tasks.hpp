#pragma once

#include "frontend/verilog/importer.hpp"
#include "frontend/verilog/markers.hpp"

namespace replay {

/// The index of the text ring with this name, which is added if there is none.
std::uint32_t ring_named(Netlist& netlist, const std::string& name);

/// Adds the emits and cover points of the design's system tasks and assertions, those of initial blocks first.
void import_tasks(Importer& importer, const AsyncControls& controls);

} // namespace replay
