#pragma once

#include "design/netlist/netlist.hpp"

#include <string_view>

namespace replay {

struct Condition {
    NetId holds{};                ///< Whether the value is other than zero.
    std::uint32_t looks_back = 0; ///< Over how many cycles. Unless that is 0, the netlist has gained a History.
};

/// Appends the cells of a Verilog expression over the names of a finished netlist. Throws an Error that points into the
/// text.
Condition add_expression(Netlist& netlist, std::string_view text);

} // namespace replay
