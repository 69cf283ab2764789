#pragma once

#include "kernels/ir/program.hpp"

namespace replay::kernels {

/// Cuts a program into parts of about `size` instructions, which compile in linear time and side by side. Only the
/// marks of large loops stay outside the parts.
///
/// The image's variables then live in memory. A get of one takes no place of its own, and is read wherever it is used,
/// so each set is moved to just after the last such use.
void split(Program& program, std::uint32_t size, bool all_loops_are_large = false);

/// Like split(), but a part either only combines flags or does all the rest, and no part holds a loop or a guard. The
/// first kind can then serve several vectors of lanes at once. Instructions move within runs of about `size`.
void split_in_phases(Program& program, std::uint32_t size);

/// Whether this is such a get.
inline bool reads_image(const Program& program, const Instruction& instruction) {
    return instruction.code == Code::get && program.variables[instruction.imm].kind != Variable::Kind::temporary;
}

} // namespace replay::kernels
