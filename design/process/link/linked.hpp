#pragma once

#include "design/process/ir.hpp"

namespace replay::process {

struct Port {
    std::string name;
    Direction direction = Direction::input;
    std::uint32_t signal = 0; ///< Index into Netlist::signals. For an inout, the resolved value.
    /// For an input or inout: an undriven wire for the value from outside. The design's own drivers of an inout win.
    NetId outside{};
    /// For an inout: an undriven wire for the bits that are driven from outside. The others follow the design's pulls.
    NetId outside_enable{};
};

struct Linked {
    Netlist netlist; ///< Unfinished, and with no clock.
    std::vector<Port> ports;
    NetId cycle_clock{}; ///< An undriven wire for the first clock. Combinational cover statements count at its rising
                         ///< edge.
};

} // namespace replay::process
