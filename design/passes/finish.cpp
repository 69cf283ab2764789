#include "design/passes/finish.hpp"

#include "design/netlist/append.hpp"
#include "design/passes/feedback.hpp"
#include "design/passes/split_loops.hpp"

#include <algorithm>
#include <cassert>

namespace replay {

namespace {

/// Replaces every use of net n with `renamed[n]`.
void rename_nets(Netlist& netlist, const std::vector<NetId>& renamed) {
    for_each_use(netlist, [&](NetId& net) { net = renamed[index_of(net)]; });
}

/// Makes every use of a wire a use of its driver, which leaves the wires unread.
void bypass_wires(Netlist& netlist) {
    std::vector<NetId> driver(netlist.cells.size());
    for (std::uint32_t net = 0; net < driver.size(); ++net) driver[net] = NetId{net};
    std::vector<bool> seen(driver.size());
    std::vector<std::uint32_t> chain;
    for (std::uint32_t start = 0; start < driver.size(); ++start) {
        std::uint32_t end = start;
        for (chain.clear(); netlist.cells[end].op == Op::wire && !seen[end];) {
            seen[end] = true;
            chain.push_back(end);
            if (!netlist.cells[end].args.empty()) end = index_of(netlist.cells[end].args[0]);
        }
        // A chain that still ends on a wire is undriven, or drives only itself.
        if (Cell& last = netlist.cells[index_of(driver[end])]; last.op == Op::wire) {
            last = {Op::constant, last.width, static_cast<std::uint32_t>(netlist.constants.size()), {}, last.origin};
            netlist.constants.emplace_back(last.width);
        }
        for (const std::uint32_t wire : chain) driver[wire] = driver[end];
    }
    rename_nets(netlist, driver);
}

void reorder_cells(Netlist& netlist, const std::vector<std::uint32_t>& order) {
    std::vector<NetId> renamed(order.size());
    std::vector<Cell> cells;
    cells.reserve(order.size());
    for (const std::uint32_t net : order) {
        if (netlist.cells[net].op == Op::wire) continue;
        renamed[net] = static_cast<NetId>(cells.size());
        cells.push_back(std::move(netlist.cells[net]));
    }
    netlist.cells = std::move(cells);
    rename_nets(netlist, renamed);
}

void sort_cells(Netlist& netlist) {
    const auto sort = [&] {
        bypass_wires(netlist);
        return sort_graph(Graph::of_cells(netlist));
    };
    GraphOrder order = sort();
    for (const Split depth : {Split::wiring, Split::logic}) {
        for (const auto& loop : order.cycles) split_loop(netlist, loop, depth);
        if (!order.cycles.empty()) order = sort();
    }
    cut_loops(netlist, order.cycles);
    if (!order.cycles.empty()) order = sort();
    assert(order.cycles.empty());
    reorder_cells(netlist, order.nodes);
}

void sort_rings(Netlist& netlist) {
    const std::vector<Ring> before = netlist.rings;
    std::ranges::sort(netlist.rings, {}, &Ring::name);
    const auto renumber = [&](std::uint32_t& ring) {
        const auto place = std::ranges::lower_bound(netlist.rings, before[ring].name, {}, &Ring::name);
        ring = static_cast<std::uint32_t>(place - netlist.rings.begin());
    };
    for (Emit& emit : netlist.emits) renumber(emit.ring);
    for (LiveLink& link : netlist.live_links)
        if (link.reply_ring) renumber(*link.reply_ring);
}

} // namespace

void finish(Netlist& netlist) {
    sort_cells(netlist);
    order_latches(netlist);
    record_loops(netlist);
    sort_rings(netlist);
    std::ranges::sort(netlist.outputs, {},
                      [&](std::uint32_t signal) { return std::string_view(netlist.signals[signal].name); });
}

} // namespace replay
