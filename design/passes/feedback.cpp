#include "design/passes/feedback.hpp"

#include "design/netlist/builder.hpp"

#include <algorithm>
#include <map>

namespace replay {

namespace {

constexpr std::uint32_t none = UINT32_MAX;

/// For each loop, the signals that carry its nodes' bits. Splitting leaves names on wiring just outside a loop, so that
/// counts too. Nodes past the last cell are skipped.
std::vector<std::vector<std::uint32_t>> signals_of(const Netlist& netlist,
                                                   const std::vector<std::vector<std::uint32_t>>& loops) {
    std::vector<std::uint32_t> loop_of(netlist.cells.size(), none);
    for (std::uint32_t loop = 0; loop < loops.size(); ++loop)
        for (const std::uint32_t node : loops[loop])
            if (node < loop_of.size()) loop_of[node] = loop;

    std::vector<std::vector<std::uint32_t>> signals(loops.size());
    std::vector<NetId> pending;
    for (std::uint32_t signal = 0; signal < netlist.signals.size(); ++signal) {
        for (pending.push_back(netlist.signals[signal].net); !pending.empty();) {
            const Cell& cell = netlist.cell(pending.back());
            const std::uint32_t loop = loop_of[index_of(pending.back())];
            pending.pop_back();
            if (loop != none && (signals[loop].empty() || signals[loop].back() != signal))
                signals[loop].push_back(signal);
            if (loop == none && cell.op == Op::concat)
                pending.insert(pending.end(), cell.args.begin(), cell.args.end());
        }
    }
    for (auto& list : signals)
        std::ranges::sort(list, {},
                          [&](std::uint32_t signal) { return std::string_view(netlist.signals[signal].name); });
    return signals;
}

/// The cells of a loop that one at or before them reads. Without those edges no cycle is left.
std::vector<NetId> cut_points(const Netlist& netlist, const std::vector<std::uint32_t>& loop) {
    std::map<std::uint32_t, bool> read_early;
    for (const std::uint32_t cell : loop) read_early[cell] = false;
    std::vector<NetId> points;
    for (const std::uint32_t cell : loop) {
        for (const NetId arg : netlist.cells[cell].args)
            if (const auto later = read_early.find(index_of(arg)); later != read_early.end()) later->second = true;
        if (read_early.extract(cell).mapped()) points.push_back(NetId{cell});
    }
    return points;
}

void cut(Netlist& netlist, NetId net, std::string name) {
    Builder builder(netlist);
    const Cell cell = netlist.cell(net);
    builder.set_origin(cell.origin);
    const std::uint32_t reg = builder.add_register(name, Bits(cell.width));
    netlist.registers[reg].defined = Bits(cell.width);
    netlist.cells[index_of(net)] = {.op = Op::state, .width = cell.width, .index = reg, .origin = cell.origin};
    netlist.latches.push_back(
        {{reg, 0}, builder.constant(1, 1), builder.cell(cell.op, cell.width, cell.args, cell.index)});
    netlist.signals.push_back({.name = std::move(name), .net = net, .origin = cell.origin});
}

enum class Through : std::uint8_t { latches, latches_and_flops };

/// Nodes: the cells, then the registers, then the latches. An edge is a way for a change to spread without a clock.
Graph settling_graph(const Netlist& netlist, Through through) {
    const auto first_register = static_cast<std::uint32_t>(netlist.cells.size());
    auto next_latch = static_cast<std::uint32_t>(first_register + netlist.registers.size());
    std::vector<std::vector<std::uint32_t>> drivers(netlist.registers.size());
    for (const Latch& latch : netlist.latches) drivers[latch.target.reg].push_back(next_latch++);
    if (through == Through::latches_and_flops) {
        for (const Flop& flop : netlist.flops) {
            auto& nodes = drivers[flop.target.reg];
            nodes.push_back(index_of(flop.trigger.net));
            for (const AsyncLoad& load : flop.loads)
                nodes.insert(nodes.end(), {index_of(load.active), index_of(load.value)});
        }
    }

    Graph graph;
    for (const Cell& cell : netlist.cells) {
        graph.add_node();
        for (const NetId arg : cell.args) graph.add_edge(index_of(arg));
        if (cell.op == Op::state) graph.add_edge(first_register + cell.index);
    }
    for (const auto& nodes : drivers) {
        graph.add_node();
        for (const std::uint32_t node : nodes) graph.add_edge(node);
    }
    for (const Latch& latch : netlist.latches) {
        graph.add_node();
        graph.add_edge(index_of(latch.enable));
        graph.add_edge(index_of(latch.data));
    }
    return graph;
}

} // namespace

void cut_loops(Netlist& netlist, const std::vector<std::vector<std::uint32_t>>& loops) {
    if (loops.empty()) return;
    const auto signals = signals_of(netlist, loops);
    std::map<std::string, std::uint32_t> uses;
    for (std::size_t loop = 0; loop < loops.size(); ++loop) {
        const std::string stem = signals[loop].empty() ? "$loop" : "$loop." + netlist.signals[signals[loop][0]].name;
        for (const NetId net : cut_points(netlist, loops[loop])) {
            const std::uint32_t earlier = uses[stem]++;
            cut(netlist, net, earlier == 0 ? stem : stem + "." + std::to_string(earlier));
        }
    }
}

void order_latches(Netlist& netlist) {
    if (netlist.latches.empty()) return;
    const std::size_t first_latch = netlist.cells.size() + netlist.registers.size();
    std::vector<Latch> ordered;
    for (const std::uint32_t node : sort_graph(settling_graph(netlist, Through::latches)).nodes)
        if (node >= first_latch) ordered.push_back(netlist.latches[node - first_latch]);
    netlist.latches = std::move(ordered);
}

void record_loops(Netlist& netlist) {
    netlist.loops.clear();
    const auto cycles = sort_graph(settling_graph(netlist, Through::latches_and_flops)).cycles;
    if (cycles.empty()) return;
    auto signals = signals_of(netlist, cycles);
    const auto first_register = static_cast<std::uint32_t>(netlist.cells.size());
    for (std::size_t cycle = 0; cycle < cycles.size(); ++cycle) {
        Loop loop{.signals = std::move(signals[cycle])};
        std::erase_if(loop.signals,
                      [&](std::uint32_t each) { return netlist.signals[each].name.starts_with("$loop"); });
        for (const std::uint32_t node : cycles[cycle])
            if (node >= first_register && node - first_register < netlist.registers.size())
                loop.registers.push_back(node - first_register);
        netlist.loops.push_back(std::move(loop));
    }
}

} // namespace replay
