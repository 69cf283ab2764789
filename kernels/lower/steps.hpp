#pragma once

#include "design/netlist/placed_design.hpp"
#include "kernels/ir/program.hpp"

namespace replay::kernels {

/// The program of a design with a process machine, as Program::Steps describes it.
void write_steps(Program& program, const PlacedDesign& design, std::span<const std::uint32_t> tracked,
                 bool keep_tables);

} // namespace replay::kernels
