#pragma once

#include "design/netlist/placed_design.hpp"
#include "runtime/model/model.hpp"

namespace replay {

/// The part of a design that an expression depends on, with the expression as its watched net.
std::shared_ptr<const PlacedDesign> watching_design(const PlacedDesign& design, std::string_view expression);

/// `model` runs `design`, which has a watched net.
std::unique_ptr<Watch> make_design_watch(std::shared_ptr<const PlacedDesign> design, std::unique_ptr<Model> model);

} // namespace replay
