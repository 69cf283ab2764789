// A program's values as the operations of kernels/device/layers.hpp. One of those does the work of several
// instructions, which halves the number of layers.
#pragma once

#include "kernels/device/layers.hpp"
#include "kernels/ir/program.hpp"

#include <array>

namespace replay::kernels {

struct Operand {
    std::uint32_t node = 0;
    bool inverted = false;
    std::uint8_t rotation = 0; ///< To the left. Only the first and the third operand can have one.

    Operand operator~() const { return {.node = node, .inverted = !inverted, .rotation = rotation}; }
};

struct Node {
    enum class Kind : std::uint8_t { none, constant, variable, operation };
    Kind kind = Kind::none;
    bool inverted = false; ///< The result.
    Word value = 0;        ///< The constant, the variable, or the layers::Work.
    std::uint32_t depth = 0;
    std::array<Operand, 4> operands;

    std::span<const Operand> inputs() const { return std::span(operands).first(kind == Kind::operation ? 4 : 0); }
};

struct Operations {
    /// One for each instruction, at its position, and then more constants. Those that were absorbed are still there.
    std::vector<Node> nodes;
    std::vector<Operand> values; ///< Of each instruction. None is rotated.
};

/// The program's ROM is to lie at `rom_start`.
Operations to_operations(const Program& program, Word rom_start);

} // namespace replay::kernels
