// What a design does to images that come from a fork. Model::adopt and Model::changed_presets give the contracts.
#pragma once

#include "design/netlist/placed_design.hpp"
#include "state/image/image.hpp"

namespace replay {

void adopt_images(const PlacedDesign& design, Images& images, const Netlist& earlier);

std::vector<std::string> changed_presets(const Netlist& netlist, const Netlist& earlier);

} // namespace replay
