#pragma once

#include <span>
#include <string>
#include <string_view>

namespace replay {

/// "; did you mean 'x'?" for the candidate nearest to a name that is wrong. Empty if there are no candidates.
std::string suggestion(std::string_view wrong, std::span<const std::string_view> candidates);

} // namespace replay
