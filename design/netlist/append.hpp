#pragma once

#include "design/netlist/netlist.hpp"

#include <string_view>

namespace replay {

/// Calls `visit(NetId&)` for every use of a net.
template <typename Visit>
void for_each_use(Netlist& netlist, const Visit& visit) {
    const auto use = [&](auto&... nets) { (visit(nets), ...); };
    for (Cell& cell : netlist.cells)
        for (NetId& arg : cell.args) use(arg);
    for (Signal& signal : netlist.signals) use(signal.net);
    for (Flop& flop : netlist.flops) {
        use(flop.trigger.net, flop.data);
        for (AsyncLoad& load : flop.loads) use(load.active, load.value);
    }
    for (Latch& latch : netlist.latches) use(latch.enable, latch.data);
    for (Memory& memory : netlist.memories)
        for (WritePort& port : memory.writes) use(port.trigger.net, port.entry, port.data, port.mask);
    for (Emit& emit : netlist.emits) {
        use(emit.trigger.net, emit.enable);
        if (emit.payload) use(*emit.payload);
    }
    for (Tally& tally : netlist.tallies) use(tally.trigger.net, tally.enable, tally.key);
    for (Input& input : netlist.inputs) use(input.value);
    if (!netlist.processes) return;
    for (Processes::Input& input : netlist.processes->inputs) use(input.net);
    for (Processes::Sense& sense : netlist.processes->senses) use(sense.net, sense.gate);
    for (Processes::Sample& sample : netlist.processes->samples) use(sample.net);
    if (netlist.processes->time) use(*netlist.processes->time);
}

/// The index of the ring, which is added if there is none of that name.
std::uint32_t ring_named(Netlist& netlist, std::string_view name);

/// Adds what was linked from Verilog to an unfinished netlist. The part's cells and signals keep their order, after
/// those that are there. Rings, input rings and files of the same name become one.
void append_netlist(Netlist& netlist, Netlist part);

} // namespace replay
