// Which bytes of its parameters a kernel's code can load. The others are padding or unused members, whatever the data.
// Where the code is not understood in full there is no answer, and an answer may name too many bytes but never too few.
#pragma once

#include "models/program/entries.hpp"

#include <optional>

namespace replay::program {

/// In order, and apart from each other.
using Loads = std::optional<std::vector<Parameter>>;

/// From the section `.text.NAME` of a cubin, and sass::parameter_base().
Loads loads_of_sass(std::string_view text, std::uint32_t base);
/// From the text of one `.entry`.
Loads loads_of_ptx(std::string_view entry);

} // namespace replay::program
