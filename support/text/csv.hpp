#pragma once

#include <string>
#include <string_view>

namespace replay {

/// Quoted, and with a mark before a sign that would make a spreadsheet take it for a formula.
std::string csv_field(std::string_view text);

} // namespace replay
