// Where this code is installed: in a program in some `bin/`, or in a library in the `lib/` beside that.
#pragma once

#include <filesystem>
#include <string_view>

namespace replay {

/// The program or library that holds this code.
const std::filesystem::path& own_binary();

/// The place of one of our programs. It may be missing.
std::filesystem::path helper_program(std::string_view name);

} // namespace replay
