#include "runtime/input_feed.hpp"

namespace replay {

using kernels::InputTable;

InputFeed::InputFeed(const PlacedDesign& design)
    : table_(design.netlist.input_rings), cursors_(design.netlist.input_rings.size()) {
    std::vector<bool> is_read(cursors_.size());
    for (const Cell& cell : design.netlist.cells) {
        if (cell.op != Op::receive) continue;
        cursors_[cell.index] = is_read[cell.index] ? std::nullopt : cursor_of(design, cell.args[0]);
        is_read[cell.index] = true;
    }
}

std::optional<InputFeed::Cursor> InputFeed::cursor_of(const PlacedDesign& design, NetId position) {
    const Netlist& netlist = design.netlist;
    const Cell& cell = netlist.cell(position);
    const auto flop = std::ranges::find(netlist.flops, cell.index, [](const Flop& one) { return one.target.reg; });
    if (cell.op != Op::state || cell.width != word_bits || flop == netlist.flops.end()) return std::nullopt;
    const Cell& trigger = netlist.cell(flop->trigger.net);
    const auto edges = [&](const Clock& clock) { return 2 * netlist.clocks[0].half_period / clock.half_period + 1; };
    // A clock that the design derives may turn in every round.
    std::uint64_t pace = design.domains.round_limit;
    for (const Clock& clock : netlist.clocks) pace += edges(clock) * design.domains.round_limit;
    for (const Clock& clock : netlist.clocks) {
        if (trigger.op == Op::state && trigger.index == clock.reg) pace = (edges(clock) + 1) / 2;
    }
    if (pace >= InputTable::block_entries) return std::nullopt;
    return Cursor{.offset = design.map.registers[cell.index]->offset, .pace = pace};
}

InputFeed::Ready InputFeed::ready(Engine& engine, LiveInput live) {
    constexpr std::uint64_t each = InputTable::block_entries;
    if (std::ranges::all_of(live, &Log<LiveEntry>::empty)) return {};
    struct Reader {
        std::uint32_t lane;
        InputTable::Block last; ///< That it has.
    };
    std::set<InputTable::Block> blocks;
    std::vector<Reader> readers;
    for (std::uint32_t ring = 0; ring < std::min(live.size(), cursors_.size()); ++ring) {
        const std::uint64_t first = table_.presets(ring) / each;
        const std::uint64_t last = (table_.presets(ring) + live[ring].size()) / each;
        if (!cursors_[ring] || last - first < 4) {
            for (std::uint64_t block = first; block <= last; ++block) blocks.emplace(ring, block);
            continue;
        }
        std::vector<Word> positions(engine.lanes());
        engine.read_words({}, cursors_[ring]->offset, 1, positions);
        for (std::uint32_t lane = 0; lane < positions.size(); ++lane) {
            const std::uint64_t block = std::max(first, positions[lane] / each);
            blocks.insert({{ring, block}, {ring, block + 1}});
            if (block + 1 < last) readers.push_back({lane, {ring, block + 1}});
        }
    }
    Ready ready{.changed = table_.hold(live, std::move(blocks))};
    if (readers.empty()) return ready;
    const std::vector<Identity> lanes = engine.identities();
    for (const auto& [lane, last] : readers) {
        if (status_of(lanes[lane]) != Status::running) continue;
        const Cycle now = cycle_of(lanes[lane]);
        const std::uint64_t until_due = std::max(table_.last_cycle(last), now) - now;
        ready.cycles = static_cast<std::uint32_t>(
            std::min<std::uint64_t>(ready.cycles, std::max(each / cursors_[last.first]->pace, until_due)));
    }
    return ready;
}

} // namespace replay
