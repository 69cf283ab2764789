#pragma once

#include "design/netlist/builder.hpp"
#include "state/image/signals.hpp"

namespace replay {

Element element_of(const Netlist& netlist, const Signal& signal);
Element element_of(const Netlist& netlist, const Register& reg);
Element element_of(const Netlist& netlist, const Memory& memory);

/// The structs, unions and enums of its signals and memories, each after those within it.
std::vector<const DataType*> declared_types(const Netlist& netlist);

/// All that a netlist names, in the form that find_signal() takes.
struct SignalTable {
    explicit SignalTable(const Netlist& netlist);

    /// What a signal reads: a cell, a register or a memory of the netlist.
    struct Source {
        enum class Kind : std::uint8_t { net, reg, memory } kind;
        std::uint32_t index;
    };
    std::vector<Element> signals; ///< In the order of their names.
    std::vector<Source> sources;  ///< Of each.

    /// A net with the value, in the netlist that this was made from or a copy of it.
    NetId read(Builder& builder, const SignalRef& ref) const;
};

} // namespace replay
