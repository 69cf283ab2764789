#pragma once

#include "design/netlist/placed_design.hpp"
#include "runtime/model/model.hpp"

namespace replay {

std::unique_ptr<Engine> make_interp_engine(std::shared_ptr<const PlacedDesign> design, const EngineOptions& options);

} // namespace replay
