// Spreads each lane over many threads of a GPU. docs/internals/intra.md explains the two ways.
#pragma once

#include "kernels/emit/kernel.hpp"
#include "kernels/intra/room.hpp"
#include "state/image/layout.hpp"

#include <cmath>

namespace replay::kernels {

/// Narrows the choice, for tests and for trials. By default the plan with the best estimate is taken.
struct SpreadChoice {
    enum class Way : std::uint8_t { either, layers, repeats };
    Way way = Way::either; ///< A program in which no repeats are found runs in layers all the same.
    std::uint32_t blocks = 0;
    double most_nanoseconds = INFINITY; ///< A plan that is slower is not wanted.
};

/// The first unit defines `replay_spread`. Lanes lie one after another. If no plan is wanted, the kernel is empty.
Kernel spread(Program program, const Layout& layout, const Target& target, const Room& room,
              const SpreadChoice& choice = {});

} // namespace replay::kernels
