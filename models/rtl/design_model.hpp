#pragma once

#include "design/netlist/netlist.hpp"
#include "runtime/model/model.hpp"

namespace replay {

/// The model of a finished netlist. Its kind is "design", and its stored form is the design file.
std::shared_ptr<const Model> make_design_model(Netlist netlist);

} // namespace replay
