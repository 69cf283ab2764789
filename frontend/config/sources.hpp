#pragma once

#include "frontend/config/setting.hpp"
#include "frontend/verilog/frontend.hpp"

namespace replay {

/// The HDL that a table names. Any key but those for HDL and `other_keys` is refused.
Sources read_sources(const Setting& table, std::vector<std::string_view> other_keys = {});

} // namespace replay
