#pragma once

#include "kernels/intra/stages.hpp"
#include "kernels/intra/tiles.hpp"

#include <string>

namespace replay::kernels {

/// What kernels/device/repeats.inc needs of a design. Its tables go to `rom`, and its scratch comes from `words`.
std::string write_repeats(const Program& program, const Repeats& repeats, const Tiling& tiling, LaneWords& words,
                          std::vector<Word>& rom);

} // namespace replay::kernels
