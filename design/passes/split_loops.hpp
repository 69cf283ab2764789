#pragma once

#include "design/netlist/netlist.hpp"

#include <span>

namespace replay {

enum class Split : std::uint8_t {
    wiring, ///< Only cells that move bits, which costs nothing at run time.
    logic,  ///< Also every operation whose bits do not each depend on all of its arguments.
};

/// Splits the cells of a word-level loop into ranges of bits, so that only loops between single bits remain. Each net
/// keeps its value. The loop must have no wires; the netlist gains some.
void split_loop(Netlist& netlist, std::span<const std::uint32_t> cells, Split depth);

} // namespace replay
