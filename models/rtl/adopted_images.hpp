// The two halves of ImageMaker::adopt() for a design.
#pragma once

#include "design/netlist/placed_design.hpp"
#include "runtime/model/model.hpp"

namespace replay {

/// Renumbers what images of `earlier` hold by number: why they ended, and their positions in input rings. `model` is
/// that of `design`.
void translate_images(const PlacedDesign& design, const Model& model, Images& images, const Model& earlier);

/// Gives the inputs the values that they have in this design at each image's cycle, and settles the images.
void redraw_inputs(const PlacedDesign& design, Images& images);

} // namespace replay
