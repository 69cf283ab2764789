#pragma once

#include "design/netlist/netlist.hpp"

namespace replay {

struct Ingredients {
    std::uint32_t operations = 40;
    std::uint32_t widest = 70;
    bool derived_clocks = false; ///< With latches and asynchronous loads.
    bool several_clocks = false;
    bool loops = false;  ///< Clocks, loads and latches may feed themselves, and need not settle.
    bool reset = false;  ///< For the first three cycles.
    bool sparse = false; ///< Memories are sparse, and their entries in use lie far apart.
};

/// A design with races and all: engines must agree on any netlist. Each instance gets other inputs.
Netlist random_netlist(std::uint64_t seed, const Ingredients& ingredients);

} // namespace replay
