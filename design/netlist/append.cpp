#include "design/netlist/append.hpp"

#include "design/netlist/builder.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <functional>

namespace replay {
namespace {

template <typename Item>
std::uint32_t size_of(const std::vector<Item>& items) {
    return static_cast<std::uint32_t>(items.size());
}

template <typename Item>
void move_all(std::vector<Item>& to, std::vector<Item>& from) {
    from.insert(from.begin(), std::make_move_iterator(to.begin()), std::make_move_iterator(to.end()));
    to = std::move(from);
}

/// Returns where each of `from` is in `to`, having added those whose names were not there.
template <typename Item, typename Name>
std::vector<std::uint32_t> unite(std::vector<Item>& to, const std::vector<Item>& from, Name name) {
    std::map<std::string, std::uint32_t> known;
    for (std::uint32_t index = 0; index < to.size(); ++index) known.emplace(std::invoke(name, to[index]), index);
    std::vector<std::uint32_t> places;
    for (const Item& item : from) {
        const auto [place, added] = known.emplace(std::invoke(name, item), size_of(to));
        if (added) to.push_back(item);
        places.push_back(place->second);
    }
    return places;
}

void move_origins(Netlist& netlist, Netlist& part) {
    const std::vector<std::uint32_t> files = unite(netlist.files, part.files, std::identity());
    for (auto& [line, text] : part.lines) netlist.lines.try_emplace({files[line.first], line.second}, std::move(text));
    // The user's design takes the place of the nameless first scope.
    const bool is_top = part.scopes[0].path.empty();
    const std::uint32_t first_scope = size_of(netlist.scopes) - (is_top ? 1 : 0);
    const auto move_one = [&](Origin& origin) {
        origin = {is_top && origin.scope == 0 ? 0 : first_scope + origin.scope, files[origin.file], origin.line};
    };
    const auto move = [&](auto& items) {
        for (auto& item : items) move_one(item.origin);
    };
    const auto move_each = [&](auto&... lists) { (move(lists), ...); };
    move_each(part.scopes, part.cells, part.signals, part.registers, part.memories, part.emits, part.covers);
    for (std::size_t i = 0; part.processes && i < part.processes->origins.size(); ++i)
        move_one(part.processes->origins[i]);
    if (is_top) netlist.scopes[0] = part.scopes[0];
    netlist.scopes.insert(netlist.scopes.end(), part.scopes.begin() + (is_top ? 1 : 0), part.scopes.end());
}

void move_processes(Netlist& netlist, Processes& processes) {
    for (Processes::Variable& variable : processes.variables) {
        if (variable.home == Processes::Variable::Home::registers) variable.index += size_of(netlist.registers);
        if (variable.home == Processes::Variable::Home::memory) variable.index += size_of(netlist.memories);
    }
    for (Processes::Sample& sample : processes.samples) sample.reg += size_of(netlist.registers);
    processes.memory += size_of(netlist.memories);
    processes.heap += size_of(netlist.memories);
    assert(netlist.emits.empty()); // The bytecode has their numbers.
    netlist.processes = std::move(processes);
}

} // namespace

std::uint32_t ring_named(Netlist& netlist, std::string_view name) {
    const auto index = std::ranges::find(netlist.rings, name, &Ring::name) - netlist.rings.begin();
    if (index == std::ssize(netlist.rings)) netlist.rings.push_back({.name = std::string(name)});
    return static_cast<std::uint32_t>(index);
}

void append_netlist(Netlist& netlist, Netlist part) {
    move_origins(netlist, part);
    const std::vector<std::uint32_t> rings = unite(netlist.rings, part.rings, &Ring::name);
    const std::vector<std::uint32_t> tables = unite(netlist.tables, part.tables, &TableHeading::name);
    const std::vector<std::uint32_t> input_rings = unite(netlist.input_rings, part.input_rings, &InputRing::name);
    for (std::uint32_t ring = 0; ring < input_rings.size(); ++ring)
        if (const InputRing& known = netlist.input_rings[input_rings[ring]];
            known.width != part.input_rings[ring].width)
            throw Error("the ring '{}' is {} bits wide, not {}", known.name, known.width, part.input_rings[ring].width);
    for (Emit& emit : part.emits) emit.ring = rings[emit.ring];
    // Its only tallies are those of cover points, whose numbers move.
    Builder builder(part);
    for (Tally& tally : part.tallies) {
        tally.table = tables[tally.table];
        if (!netlist.covers.empty()) tally.key = builder.plus(tally.key, netlist.covers.size());
    }
    for (Flop& flop : part.flops) flop.target.reg += size_of(netlist.registers);
    for (Latch& latch : part.latches) latch.target.reg += size_of(netlist.registers);
    for (Cell& cell : part.cells) {
        if (cell.op == Op::constant) cell.index += size_of(netlist.constants);
        if (cell.op == Op::state) cell.index += size_of(netlist.registers);
        if (cell.op == Op::read) cell.index += size_of(netlist.memories);
        if (cell.op == Op::receive) cell.index = input_rings[cell.index];
    }
    for_each_use(part, [&](NetId& net) { net = NetId{index_of(net) + size_of(netlist.cells)}; });
    if (part.processes) move_processes(netlist, *part.processes);
    if (part.boundary) netlist.boundary = part.boundary;

    move_all(netlist.cells, part.cells);
    move_all(netlist.constants, part.constants);
    move_all(netlist.signals, part.signals);
    move_all(netlist.registers, part.registers);
    move_all(netlist.flops, part.flops);
    move_all(netlist.latches, part.latches);
    move_all(netlist.memories, part.memories);
    move_all(netlist.emits, part.emits);
    move_all(netlist.tallies, part.tallies);
    move_all(netlist.covers, part.covers);
}

} // namespace replay
