#pragma once

#include "frontend/config/setting.hpp"
#include "frontend/verilog/frontend.hpp"

namespace replay {

/// The HDL that a table names. Any key but those for HDL and `other_keys` is refused.
Sources read_sources(const Setting& table, std::vector<std::string_view> other_keys = {});

/// A whole number such as 5000000000 or 0xff as a Verilog literal that is wide enough. Any other text stays as it is.
std::string verilog_integer(const std::string& text);

} // namespace replay
