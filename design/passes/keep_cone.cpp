#include "design/passes/keep_cone.hpp"

#include "design/netlist/builder.hpp"

#include <algorithm>

namespace replay {
namespace {

/// All that a net depends on, over any number of cycles.
struct Cone {
    Cone(const Netlist& netlist, NetId root)
        : cells(netlist.cells.size()), registers(netlist.registers.size()), memories(netlist.memories.size()) {
        std::vector<std::vector<NetId>> register_inputs(registers.size());
        for (const Flop& flop : netlist.flops) {
            std::vector<NetId>& inputs = register_inputs[flop.target.reg];
            inputs.insert(inputs.end(), {flop.trigger.net, flop.data});
            for (const AsyncLoad& load : flop.loads) inputs.insert(inputs.end(), {load.active, load.value});
        }
        for (const Latch& latch : netlist.latches) {
            register_inputs[latch.target.reg].push_back(latch.enable);
            register_inputs[latch.target.reg].push_back(latch.data);
        }
        for (const Input& input : netlist.inputs) register_inputs[input.reg].push_back(input.value);

        for (std::vector<NetId> work{root}; !work.empty();) {
            const NetId net = work.back();
            work.pop_back();
            if (cells[index_of(net)]) continue;
            cells[index_of(net)] = true;
            const Cell& cell = netlist.cell(net);
            work.insert(work.end(), cell.args.begin(), cell.args.end());
            reads_time = reads_time || cell.op == Op::time;
            if (cell.op == Op::state && !registers[cell.index]) {
                registers[cell.index] = true;
                work.insert(work.end(), register_inputs[cell.index].begin(), register_inputs[cell.index].end());
            } else if (cell.op == Op::read && !memories[cell.index]) {
                memories[cell.index] = true;
                for (const WritePort& port : netlist.memories[cell.index].writes)
                    work.insert(work.end(), {port.trigger.net, port.entry, port.data, port.mask});
            }
        }
    }

    std::vector<bool> cells;
    std::vector<bool> registers;
    std::vector<bool> memories;
    bool reads_time = false;
};

} // namespace

Netlist keep_cone(Netlist netlist, NetId root) {
    // The machine may pass anything on to anything.
    if (netlist.processes) return netlist;
    const Cone cone(netlist, root);
    Netlist kept{.top = std::move(netlist.top),
                 .tick_femtoseconds = netlist.tick_femtoseconds,
                 .files = std::move(netlist.files),
                 .scopes = std::move(netlist.scopes),
                 .cells = std::move(netlist.cells),
                 .constants = std::move(netlist.constants),
                 .registers = std::move(netlist.registers),
                 .flops = std::move(netlist.flops),
                 .latches = std::move(netlist.latches),
                 .memories = std::move(netlist.memories),
                 .clocks = std::move(netlist.clocks),
                 .inputs = std::move(netlist.inputs),
                 .rings = std::move(netlist.rings),
                 .input_rings = std::move(netlist.input_rings)};
    std::erase_if(kept.flops, [&](const Flop& flop) { return !cone.registers[flop.target.reg]; });
    std::erase_if(kept.latches, [&](const Latch& latch) { return !cone.registers[latch.target.reg]; });
    std::erase_if(kept.inputs, [&](const Input& input) { return !cone.registers[input.reg]; });
    // The first clock counts the cycles, and a latch that takes the time sees the edges of all.
    const std::uint32_t first_clock = kept.clocks[0].reg;
    std::erase_if(kept.clocks, [&](const Clock& clock) {
        return clock.reg != first_clock && !cone.registers[clock.reg] && !cone.reads_time;
    });

    Builder builder(kept);
    const NetId zero = builder.constant(1, 0);
    for (std::size_t i = 0; i < cone.cells.size(); ++i) {
        if (!cone.cells[i]) kept.cells[i] = kept.cell(zero);
    }
    for (std::size_t i = 0; i < cone.memories.size(); ++i) {
        if (cone.memories[i] || kept.memories[i].writes.empty()) continue;
        // A port that never fires keeps it in the image.
        const NetId nothing = builder.constant(kept.memories[i].width, 0);
        kept.memories[i].writes = {{.trigger = {.net = zero}, .entry = zero, .data = nothing, .mask = nothing}};
    }
    return kept;
}

} // namespace replay
