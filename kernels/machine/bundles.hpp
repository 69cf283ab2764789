#pragma once

#include "design/netlist/netlist.hpp"
#include "kernels/machine/tables.hpp"

namespace replay::machine {

struct Bundles {
    std::vector<Bundle> all;
    std::vector<u32> of_instruction;
};

/// The bytecode as the machine runs it. `variables` are those of the processes.
Bundles make_bundles(const Processes& processes, const std::vector<PlacedVariable>& variables);

} // namespace replay::machine
