#pragma once

#include "design/process/ir.hpp"
#include "support/text/memory_file.hpp"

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

/// A clock that the design generates. Its times are in ticks, as in a Clock.
struct OwnClock {
    std::string name;
    std::uint64_t half_period = 0;
    std::uint64_t phase = 0;
    bool is_inverted = false;   ///< Whether the variable is high while the Clock is low.
    bool rises_at_zero = false; ///< If so, the Clock is high before time zero.
    NetId level{};              ///< An undriven wire for the Clock.
};

/// A $readmem after which time zero does nothing with its memory. So the file can be loaded into the finished netlist.
struct LateLoad {
    std::uint32_t memory = 0; ///< Index into Netlist::memories. Before there are any, the variable.
    std::int64_t bias = 0;    ///< From an address to its entry.
    std::string name;
    MemoryLoad load;
    Origin origin;
};

inline std::string missing_memory_file(const std::string& name) {
    return "there is no memory file '" + name + "' in the current folder or beside the source";
}

struct Linked {
    Netlist netlist; ///< Unfinished, and with no clock. Its tick is finer than was asked for if its delays need that.
    std::vector<Port> ports;
    std::vector<OwnClock> clocks;     ///< The fastest first.
    std::vector<LateLoad> late_loads; ///< For the caller to do, in order.
    NetId cycle_clock{}; ///< An undriven wire for the first clock. Combinational cover statements count at its rising
                         ///< edge.
};

} // namespace replay::process
