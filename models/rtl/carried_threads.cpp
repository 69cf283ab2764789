#include "models/rtl/carried_threads.hpp"

#include "models/rtl/explain/edited_lines.hpp"
#include "models/rtl/explain/threads.hpp"
#include "runtime/interp/host_machine.hpp"
#include "state/image/entry_ranges.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <format>

namespace replay {
namespace {

using Home = Processes::Variable::Home;

/// ", first at tb.sv:12", if a line of the machine's code was edited.
std::string first_edit(const Netlist& design, const Netlist& earlier) {
    std::map<std::uint32_t, std::set<std::uint32_t>> by_file;
    for (const Origin& origin : design.processes->origins) {
        const auto [file, is_new] = by_file.try_emplace(origin.file);
        if (is_new) file->second = explain::edited_lines(design, earlier, origin.file);
        if (file->second.contains(origin.line)) return std::format(", first at {}", design.source(origin));
    }
    return {};
}

/// Empty if there is none.
std::string obstacle(const Netlist& design, const Netlist& earlier) {
    if (design.runs_processes() != earlier.runs_processes())
        return std::format("only the {} design has a testbench's threads", design.runs_processes() ? "new" : "old");
    if (!design.runs_processes()) return {};
    const Processes& now = *design.processes;
    const Processes& before = *earlier.processes;
    if (!explain::same_bytecode(now, before))
        return "the code of the testbench's threads has changed" + first_edit(design, earlier);
    if (design.tick_femtoseconds != earlier.tick_femtoseconds || now.precision != before.precision ||
        design.clocks[0].half_period != earlier.clocks[0].half_period)
        return "the length of a cycle or the precision of time has changed, which the testbench's timers count in";
    const auto shape = [](const Processes::Variable& one) {
        return std::tuple(one.name, one.home, one.home == Home::own ? one.index : 0, one.width, one.count, one.watch);
    };
    const auto [ours, theirs] = std::ranges::mismatch(now.variables, before.variables, {}, shape, shape);
    if (ours != now.variables.end() || theirs != before.variables.end())
        return std::format("the testbench's threads keep or wait for {} in another way",
                           (ours != now.variables.end() ? ours : theirs)->name);
    const auto edge = [](const Processes::Sense& one) { return std::pair(one.edge, one.watch); };
    if (!std::ranges::equal(now.senses, before.senses, {}, edge, edge) || now.watches != before.watches ||
        now.arena != before.arena || design.memories[now.memory].depth != earlier.memories[before.memory].depth)
        return "the testbench's threads wait for other signals";
    return {};
}

} // namespace

void require_same_threads(const Netlist& design, const Netlist& earlier, Cycle cycle) {
    std::string reason = obstacle(design, earlier);
    // What time zero has printed waits in the image, by the numbers of its statements.
    if (reason.empty() && cycle == Cycle{} && earlier.processes &&
        !std::ranges::equal(design.emits, earlier.emits, {}, &Emit::format, &Emit::format))
        reason = "the statements that print have changed, and cycle 0 has yet to print what time zero did";
    if (!reason.empty())
        throw Error("the state cannot be carried into the new design: {}; a fork can change only logic, so run the new "
                    "design from the start",
                    reason);
}

void wake_threads(const PlacedDesign& design, interp::Evaluator& now, Image image, const PlacedDesign& earlier,
                  interp::Evaluator& then, ConstImage before) {
    const Processes& processes = *design.netlist.processes;
    const Processes& old = *earlier.netlist.processes;
    std::vector<std::uint32_t> watches;
    now.bind(image, {});
    then.bind(before, {});
    for (std::size_t i = 0; i < processes.senses.size(); ++i) {
        const Processes::Sense& sense = processes.senses[i];
        const Bits value = now.bits(sense.net);
        const bool has_edge =
            sense.edge == machine::Edge::change || value.bit(0) == (sense.edge == machine::Edge::rising);
        if (value != then.bits(old.senses[i].net) && has_edge && now.high(sense.gate)) watches.push_back(sense.watch);
    }
    for (std::size_t i = 0; i < processes.variables.size(); ++i) {
        const Processes::Variable& variable = processes.variables[i];
        if (variable.watch == machine::none || variable.home == Home::own) continue;
        const bool is_memory = variable.home == Home::memory;
        for (std::uint32_t part = 0; part < (is_memory ? 1 : variable.count); ++part) {
            const Element& ours = *(is_memory ? design.map.memories : design.map.registers)[variable.index + part];
            const Element& theirs =
                *(is_memory ? earlier.map.memories : earlier.map.registers)[old.variables[i].index + part];
            if (same_entries({image, ours}, {before, theirs})) continue;
            watches.push_back(variable.watch);
            const bool is_high = value_of(image, ours).bit(0);
            if (!is_memory && part == 0 && is_high != value_of(before, theirs).bit(0))
                watches.push_back(variable.watch +
                                  static_cast<std::uint32_t>(is_high ? machine::Edge::rising : machine::Edge::falling));
        }
    }
    if (!watches.empty()) interp::HostMachine(design).fire(image, watches);
}

} // namespace replay
