// Spreads each lane over many threads of a GPU.
//
// A cycle is a few microseconds of work at most, and a barrier between thread blocks costs about one. So both ways of
// spreading repeat work in several blocks in order to meet less often. The one with the better estimate is taken.
//
// *Repeats* (repeats, tiles, repeat_code) suit regular designs. Registers whose logic has one shape share compiled
// code, and each block owns a tile of them. It also simulates a border of its neighbours' repeats, which goes stale by
// one repeat in each cycle, so blocks meet only once in a *stride* of cycles. In a shift register of 1,024 stages on
// four blocks with a stride of 16, the second block owns stages 256 to 511 and borrows 240 to 255. After 16 cycles the
// borrowed stages are all wrong and its own are all still right, and it fetches the borrowed ones again.
//
// *Layers* (reshape, operations, stages, layers) suit any design. The logic is made shallow and cut into stages, whose
// results are shared among the blocks. A block evaluates the whole fan-in of its results, one layer of independent
// operations at a time, from tables that a fixed kernel interprets. A cycle then costs the depth of the logic, and two
// meetings for each stage.
//
// docs/internals/intra.md lists what in a design leads to which plan.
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
