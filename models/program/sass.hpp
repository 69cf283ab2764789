// NVIDIA does not document its machine code; `nvdisasm -hex` shows these fields. From sm_70 on an instruction has 128
// bits, and the parameters lie in constant bank 0, after what the driver puts there.
#pragma once

#include "models/program/entries.hpp"

#include <optional>

namespace replay::program::sass {

/// Where the parameters start, by the section `.nv.info.NAME` of a cubin, or 0.
std::uint32_t parameter_base(std::string_view info);

/// The launch's shape, the windows of shared and local memory, the stack, and the descriptor of global memory. Among
/// the driver's other words is the bank's own address, through which any parameter can be read.
bool is_plain_driver_word(std::uint32_t base, std::uint32_t offset);

struct Instruction {
    std::array<std::uint64_t, 2> words;

    std::uint32_t field(unsigned first, unsigned count) const {
        return static_cast<std::uint32_t>(words[first / 64] >> first % 64) & ((1U << count) - 1);
    }
};

struct ConstantOperand {
    std::uint32_t offset = 0;
    std::uint32_t size = 0;
    bool is_computed = false;
};

/// Nothing unless it may read bank 0. Its size is 0 if the bank is computed too.
std::optional<ConstantOperand> constant_operand(const Instruction& one);

} // namespace replay::program::sass
