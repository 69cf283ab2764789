#pragma once

#include "design/netlist/placed_design.hpp"
#include "runtime/model/model.hpp"

namespace replay {

/// The model of a finished netlist. Its kind is "design", and its stored form is the design file.
std::shared_ptr<const Model> make_design_model(Netlist netlist);
std::shared_ptr<const Model> make_design_model(std::shared_ptr<const PlacedDesign> design);

} // namespace replay
