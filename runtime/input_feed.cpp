#include "runtime/input_feed.hpp"

#include "design/netlist/reserved_names.hpp"

namespace replay {

using kernels::InputTable;

InputFeed::InputFeed(const PlacedDesign& design)
    : table_(design.netlist.input_rings), cursors_(design.netlist.input_rings.size()) {
    std::vector<bool> is_read(cursors_.size());
    for (const Cell& cell : design.netlist.cells) {
        if (cell.op != Op::receive) continue;
        if (design.netlist.input_rings[cell.index].name == inputs_stream)
            streams_[cell.index] = {design.map.registers[design.netlist.cell(cell.args[0]).index]->offset,
                                    words_for(cell.width)};
        cursors_[cell.index] = is_read[cell.index] ? std::nullopt : cursor_of(design, cell.args[0]);
        is_read[cell.index] = true;
    }
    for (std::uint32_t ring = 0; ring < cursors_.size(); ++ring)
        if (design.netlist.input_rings[ring].name == calls_stream)
            streams_[ring] = {
                design.map.memories[design.netlist.processes->memory]->offset + machine::word::host_position, 0};
}

std::span<Word> InputFeed::harness_entry() {
    for (const auto& [ring, cursor] : streams_)
        if (cursor.pace != 0) return table_.spare_entry(ring);
    return {};
}

void InputFeed::ready_streams(Engine& engine, LiveInput live, Ready& ready) {
    for (const auto& [ring, cursor] : streams_) {
        if (ring >= live.size() || live[ring].empty()) continue;
        std::vector<Word> words(2 * std::size_t{engine.lanes()});
        engine.read_words({}, cursor.offset, 2, words);
        std::vector<std::uint64_t> positions;
        for (std::size_t lane = 0; lane < engine.lanes(); ++lane) positions.push_back(read64(words, 2 * lane));
        const kernels::StreamWindow::Held held = table_.hold_stream(live, ring, positions);
        ready.changed |= held.changed;
        if (cursor.pace != 0)
            ready.cycles = static_cast<std::uint32_t>(std::min<std::uint64_t>(ready.cycles, held.ahead / cursor.pace));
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
        if (streams_.contains(ring)) continue;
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
    ready_streams(engine, live, ready);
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
