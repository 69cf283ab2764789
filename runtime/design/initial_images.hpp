#pragma once

#include "design/placed_design.hpp"
#include "runtime/model.hpp"

namespace replay {

/// As Model::initial_images.
Images initial_images(const PlacedDesign& design, std::uint64_t seed, Init init, std::uint64_t first,
                      std::size_t count);

} // namespace replay
