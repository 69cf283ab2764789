#pragma once

#include "kernels/emit/target.hpp"
#include "kernels/ir/program.hpp"

#include <string>

namespace replay::kernels {

/// The text of one program, in the macros that every dialect defines.
struct Functions {
    std::string run;                ///< Defines `run_NAME`.
    std::vector<std::string> parts; ///< What that calls, in units that compile apart.
    std::uint32_t lane_words = 0;
};

/// In C++, an instruction that needs no context, with the text of its `imm` and its arguments.
std::string plain_text(const Instruction& instruction, std::string_view imm, std::span<const std::string> args);
/// The same for Code::emit.
std::string emit_text(const Program& program, std::uint32_t number, std::span<const std::string> args);

/// Appends the tables that the text needs to `rom`.
Functions emit_functions(const Program& program, const Target& target, const Tuning& tuning, std::string_view name,
                         std::vector<Word>& rom);

} // namespace replay::kernels
