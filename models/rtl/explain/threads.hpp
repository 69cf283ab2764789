// Compares the threads of two sides, whose bytecode need not be the same.
#pragma once

#include "design/netlist/placed_design.hpp"
#include "runtime/model/explainer.hpp"

namespace replay::explain {

bool same_bytecode(const Processes& a, const Processes& b);

struct ThreadParting {
    Difference difference;
    std::array<std::uint32_t, 2> pcs{machine::none, machine::none}; ///< Where it waits, if that side has it.
};

/// A thread that waits elsewhere or until another time, or failing that one that has other automatic variables.
std::optional<ThreadParting> parted_thread(const std::array<const PlacedDesign*, 2>& designs,
                                           const std::array<ConstImage, 2>& images);

} // namespace replay::explain
