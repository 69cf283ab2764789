#pragma once

#include "design/netlist/netlist.hpp"

#include <string_view>

namespace replay {

/// Appends the cells of a Verilog expression over the names of a finished netlist, and returns the bit that says
/// whether its value is other than zero. Throws an Error that points into the text.
NetId add_expression(Netlist& netlist, std::string_view text);

} // namespace replay
