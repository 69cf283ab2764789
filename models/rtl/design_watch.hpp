#pragma once

#include "design/netlist/placed_design.hpp"
#include "runtime/model/model.hpp"

namespace replay {

/// The part of a design that an expression depends on, with the expression as its watched net.
/// Throws Error if the expression is not valid.
std::shared_ptr<const PlacedDesign> watching_design(const PlacedDesign& design, std::string_view expression);

std::unique_ptr<Watch> make_design_watch(const PlacedDesign& design, std::string_view expression);

} // namespace replay
