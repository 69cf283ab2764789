#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace replay {

/// "; did you mean 'x'?" for the candidate nearest to a name that is wrong. Empty if there are no candidates.
std::string suggestion(std::string_view wrong, std::span<const std::string_view> candidates);

/// "a", "a and b", "a, b and c".
std::string listed(std::span<const std::string> names);

/// "1 cycle", "2 cycles".
std::string counted(std::uint64_t count, std::string_view noun);

} // namespace replay
