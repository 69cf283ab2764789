#include "kernels/machine/placed.hpp"

#include "design/netlist/history.hpp"
#include "design/netlist/reserved_names.hpp"
#include "kernels/input_table.hpp"
#include "kernels/machine/bundles.hpp"
#include "kernels/page_tables.hpp"

#include <algorithm>
#include <cstring>

namespace replay::machine {
namespace {

/// The registers and memories whose change logic must see.
struct Visible {
    explicit Visible(const PlacedDesign& design)
        : registers(design.netlist.registers.size()), memories(design.netlist.memories.size()) {
        const Netlist& netlist = design.netlist;
        std::vector<bool> used(netlist.cells.size());
        const auto use = [&](auto... nets) { ((used[index_of(nets)] = true), ...); };
        for (const Flop& flop : netlist.flops) {
            registers[flop.target.reg] = true;
            use(flop.trigger.net);
            for (const AsyncLoad& load : flop.loads) use(load.active, load.value);
        }
        for (const Latch& latch : netlist.latches) use(latch.enable, latch.data);
        for (const NetId net : design.domains.nets) use(net);
        for (const Emit& emit : netlist.emits)
            if (emit.when_settled) use(emit.enable, emit.payload.value_or(emit.enable));
        for (const Processes::Input& input : netlist.processes->inputs) use(input.net);
        for (const Processes::Sense& sense : netlist.processes->senses) use(sense.net, sense.gate);
        for (const Processes::Sample& sample : netlist.processes->samples) use(sample.net);
        for (std::size_t net = used.size(); net-- > 0;) {
            const Cell& cell = netlist.cells[net];
            if (!used[net]) continue;
            for (const NetId argument : cell.args) use(argument);
            if (cell.op == Op::state) registers[cell.index] = true;
            if (cell.op == Op::read) memories[cell.index] = true;
        }
    }

    std::vector<bool> registers;
    std::vector<bool> memories;
};

template <typename Row>
u32 append(std::vector<Word>& words, const std::vector<Row>& rows) {
    const std::size_t start = words.size();
    words.resize(start + rows.size() * sizeof(Row) / sizeof(Word));
    if (!rows.empty()) std::memcpy(&words[start], rows.data(), rows.size() * sizeof(Row));
    return static_cast<u32>(start);
}

std::vector<PlacedVariable> place_variables(const PlacedDesign& design, u32 memory, std::vector<Word>& words) {
    const Visible visible(design);
    std::vector<PlacedVariable> all;
    for (const Processes::Variable& variable : design.netlist.processes->variables) {
        PlacedVariable& placed =
            all.emplace_back(PlacedVariable{.home = PlacedVariable::dense,
                                            .offset = memory + variable.index,
                                            .width = variable.width,
                                            .count = variable.count,
                                            .stride = static_cast<u32>(words_for(variable.width) * word_bits),
                                            .watch = variable.watch,
                                            .has_handles = variable.has_handles ? 1U : 0U});
        if (variable.home == Processes::Variable::Home::memory) {
            const Element& element = *design.map.memories[variable.index];
            if (element.is_sparse) placed.home = PlacedVariable::sparse;
            placed.offset = element.is_sparse ? element.sparse_index : static_cast<u32>(element.offset);
            placed.stride = static_cast<u32>(entry_stride(variable.width));
            placed.reversed = variable.is_reversed ? 1 : 0;
            placed.is_visible = visible.memories[variable.index] ? 1 : 0;
        } else if (variable.home == Processes::Variable::Home::registers) {
            placed.offset =
                static_cast<u32>(variable.count == 1 ? design.map.registers[variable.index]->offset : words.size());
            if (variable.count > 1) placed.home = PlacedVariable::scattered;
            for (u32 reg = variable.index; reg < variable.index + variable.count; ++reg) {
                if (variable.count > 1) words.push_back(static_cast<Word>(design.map.registers[reg]->offset));
                if (visible.registers[reg]) placed.is_visible = 1;
            }
        }
    }
    return all;
}

bool has_cell(const Netlist& netlist, Op op) { return std::ranges::count(netlist.cells, op, &Cell::op) != 0; }

} // namespace

std::vector<Word> place_processes(const PlacedDesign& design) {
    const Netlist& netlist = design.netlist;
    const Processes& processes = *netlist.processes;
    const kernels::PageTables pages(*design.map.layout);
    const Element& memory = *design.map.memories[processes.memory];
    Tables tables{.instruction_count = static_cast<u32>(processes.code.size()),
                  .variable_count = static_cast<u32>(processes.variables.size()),
                  .sense_count = static_cast<u32>(processes.senses.size()),
                  .memory = static_cast<u32>(memory.offset),
                  .watches = processes.watches,
                  .arena = processes.arena,
                  .dense_words = static_cast<u32>(memory.depth),
                  .heap = design.map.memories[processes.heap]->sparse_index,
                  .next_free = pages.next_free,
                  .display_site = processes.display_site,
                  .warning_site = processes.warning_site,
                  .file_site = processes.file_site,
                  .precision = processes.precision,
                  .runs_dry = processes.runs_dry ? 1U : 0U,
                  .watches_boxes = processes.watches_boxes ? 1U : 0U,
                  .calls_window = none,
                  .has_own_time = processes.time ? 1U : 0U};
    for (u32 ring = 0; ring < netlist.input_rings.size(); ++ring)
        if (netlist.input_rings[ring].name == calls_stream)
            tables.calls_window = kernels::InputTable::blocks_word(ring);
    std::vector<Word> words(sizeof(Tables) / sizeof(Word));
    tables.instructions = append(words, processes.code);
    tables.function_of = static_cast<u32>(words.size());
    for (u32 pc = 0, function = 0; pc < processes.code.size(); ++pc) {
        while (function + 1 < processes.functions.size() && processes.functions[function + 1].first <= pc) ++function;
        words.push_back(function);
    }
    tables.functions = append(words, processes.functions);
    tables.operands = append(words, processes.operands);
    tables.constants = append(words, processes.constants);
    tables.scopes = append(words, processes.scopes);
    const std::vector<PlacedVariable> variables = place_variables(design, tables.memory, words);
    tables.variables = append(words, variables);
    const Bundles bundles = make_bundles(processes, variables);
    tables.bundles = append(words, bundles.all);
    tables.bundle_count = static_cast<u32>(bundles.all.size());
    tables.bundle_of = append(words, bundles.of_instruction);
    tables.senses = static_cast<u32>(words.size());
    for (const Processes::Sense& sense : processes.senses) words.push_back(sense.watch);
    tables.sites = static_cast<u32>(words.size());
    for (const Emit& emit : netlist.emits)
        words.insert(words.end(), {static_cast<Word>(image_word::ring_count(emit.ring)), history::key(emit.format)});
    tables.pages = static_cast<u32>(words.size());
    for (const kernels::PageTables::Place& place : pages.places)
        words.insert(words.end(), {place.tables, place.data, place.fills, place.directory, place.shared_directory,
                                   static_cast<Word>(place.paging.words())});
    std::memcpy(words.data(), &tables, sizeof(tables));
    return words;
}

bool may_run_ahead(const Netlist& netlist) {
    return netlist.processes->samples.empty() && std::ranges::none_of(netlist.emits, &Emit::when_settled) &&
           !has_cell(netlist, Op::time) && !netlist.processes->time;
}

bool is_one_time_step(const Netlist& netlist) { return netlist.processes->time && netlist.tallies.empty(); }

bool has_zero_delays(const Netlist& netlist) {
    return std::ranges::count(netlist.processes->variables, inactive_flag, &Processes::Variable::name) != 0;
}

bool skips_idle_cycles(const PlacedDesign& design, bool is_tracked) {
    const Netlist& netlist = design.netlist;
    if (!netlist.runs_processes() || netlist.clocks.size() > 1 || is_tracked || design.watched ||
        !netlist.inputs.empty() || !netlist.outputs.empty() || has_cell(netlist, Op::cycle) ||
        has_cell(netlist, Op::receive))
        return false;
    // Nothing that acts at once may depend on the clock, or on the time.
    std::vector<bool> moves(netlist.cells.size());
    const auto is_moving = [&](NetId net) -> bool { return moves[index_of(net)]; };
    for (std::size_t net = 0; net < moves.size(); ++net) {
        const Cell& cell = netlist.cells[net];
        moves[net] = cell.op == Op::time || (cell.op == Op::state && cell.index == netlist.clocks[0].reg) ||
                     std::ranges::any_of(cell.args, is_moving);
    }
    bool acts = false;
    const std::vector<std::array<bool, 2>> used = used_edges(design);
    for (std::size_t i = 0; i < used.size(); ++i)
        acts |= (used[i][0] || used[i][1]) && is_moving(design.domains.nets[i]);
    for (const Latch& latch : netlist.latches) acts |= is_moving(latch.enable) || is_moving(latch.data);
    for (const Flop& flop : netlist.flops)
        for (const AsyncLoad& load : flop.loads) acts |= is_moving(load.active);
    for (const Emit& emit : netlist.emits) acts |= emit.when_settled && is_moving(emit.enable);
    for (const Processes::Sense& sense : netlist.processes->senses) acts |= is_moving(sense.net);
    for (const Processes::Sample& sample : netlist.processes->samples) acts |= is_moving(sample.net);
    return !acts && netlist.processes->runs_dry;
}

std::vector<std::array<bool, 2>> used_edges(const PlacedDesign& design) {
    const Netlist& netlist = design.netlist;
    std::vector<std::array<bool, 2>> used(design.domains.nets.size());
    const auto use = [&](const Trigger& trigger) {
        used[design.domains.domain_of[index_of(trigger.net)]][trigger.rising ? 1 : 0] = true;
    };
    for (const Flop& flop : netlist.flops) use(flop.trigger);
    for (const Memory& memory : netlist.memories)
        for (const WritePort& port : memory.writes) use(port.trigger);
    for (const Emit& emit : netlist.emits)
        if (!emit.when_settled) use(emit.trigger);
    for (const Tally& tally : netlist.tallies) use(tally.trigger);
    return used;
}

} // namespace replay::machine
