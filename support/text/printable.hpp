#pragma once

#include <string>
#include <string_view>

namespace replay {

/// With an escape in place of each control character but newline and tab, so that text from a file cannot command a
/// terminal. JSON keeps its meaning.
std::string printable(std::string_view text);

/// A path as a shell must be given it, for the commands that we suggest.
std::string shell_word(const std::string& word);

} // namespace replay
