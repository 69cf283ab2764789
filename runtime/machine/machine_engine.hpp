#pragma once

#include "design/netlist/placed_design.hpp"
#include "runtime/model/model.hpp"

namespace replay {

/// Does for a compiled engine of a design with Processes what only the host can. It hands on what time zero has
/// printed, runs the builtins that read files, and takes lanes that have stopped within a cycle to its end.
std::unique_ptr<Engine> make_machine_engine(std::shared_ptr<const PlacedDesign> design, std::unique_ptr<Engine> inner,
                                            const EngineOptions& options);

} // namespace replay
