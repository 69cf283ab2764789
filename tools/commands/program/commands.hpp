// The commands in their forms for GPU programs. The words after `--` are the argument PROGRAM.
#pragma once

#include "models/program/recording.hpp"
#include "models/program/signature.hpp"
#include "tools/cli/command.hpp"

namespace replay::program {

Command record_command();
Command resume_command();
Command bisect_command();
Command verify_command();
Command info_command();
Command log_command();
Command show_command();
Command find_command();

Option type_option();
NumberType type_of(const Arguments& arguments);

/// Throws Error if there is none. A recording's own command line is only shown, since the file may be anyone's.
const std::vector<std::string>& command_of(const Arguments& arguments, const Recording& recording);
std::string shell_words(std::span<const std::string> words);

} // namespace replay::program
