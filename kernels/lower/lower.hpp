#pragma once

#include "design/netlist/placed_design.hpp"
#include "kernels/ir/program.hpp"

namespace replay::kernels {

/// The program that runs a batch of a design's cycles. `tracked` and `keep_tables` are as in EngineOptions.
Program lower(const PlacedDesign& design, std::span<const std::uint32_t> tracked = {}, bool keep_tables = false);
/// The same for follow_activity().
Program lower_for_one_lane(const PlacedDesign& design, std::span<const std::uint32_t> tracked = {},
                           bool keep_tables = false);

/// Writes them into the read-only words of a program that was lowered from any design with the same code_digest().
void put_read_only_memories(const PlacedDesign& design, std::span<Word> rom);

} // namespace replay::kernels
