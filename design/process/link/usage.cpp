#include "design/process/link/usage.hpp"

#include <algorithm>
#include <utility>

namespace replay::process {
namespace {

/// For each block, the arrays that some path has assigned with `=` on its way there.
using Assigned = std::vector<std::set<std::uint32_t>>;

void scan_block(Usage& usage, const Module& module, const Function& function, BlockId block, bool is_called,
                std::set<std::uint32_t>& assigned) {
    const auto access = [&](std::uint32_t index, Code code, bool is_plain) {
        const Place& place = function.places[index];
        if (place.root != Place::Root::variable) return;
        const bool writes = code == Code::store || code == Code::defer;
        if (writes) (code == Code::store ? usage.blocking : usage.deferred).insert(place.index);
        if (module.variables[place.index].shape.unpacked.empty()) return;
        if (code == Code::store) assigned.insert(place.index);
        if (!is_plain || place.steps.empty() || place.steps[0].length != 1 || (writes && is_called) ||
            (code == Code::load && assigned.contains(place.index)))
            usage.unlike_ram.insert(place.index);
    };
    for (ValueId id = block == 0 ? 0 : function.blocks[block - 1].end; id < function.blocks[block].end; ++id) {
        const Instruction& instruction = function.instructions[id];
        if (instruction.code >= Code::load && instruction.code <= Code::defer)
            access(instruction.index, instruction.code, true);
        if (instruction.code != Code::call) continue;
        for (const std::uint32_t place : function.calls[instruction.index].references)
            access(place, Code::store, false);
    }
}

void scan_floating(Usage& usage, const Module& module, const Function& function) {
    std::vector<bool> has_z;
    for (const Instruction& instruction : function.instructions) {
        has_z.push_back(instruction.code == Code::constant
                            ? module.constants[instruction.index].z.width() != 0
                            : std::ranges::any_of(instruction.wired(), [&](ValueId id) -> bool { return has_z[id]; }));
        usage.spells_z |= has_z.back() && instruction.is_stored;
        if ((instruction.code != Code::store && instruction.code != Code::defer) || !has_z[instruction.operands[0]])
            continue;
        const Place& place = function.places[instruction.index];
        if (place.root == Place::Root::variable && !module.variables[place.index].shape.unpacked.empty())
            usage.floating.insert(place.index);
    }
}

void scan_timing(Usage& usage, const Module& module, const Process& process, const Function& function) {
    for (const Instruction& instruction : function.instructions) {
        usage.has_delay |= instruction.code == Code::defer && instruction.operands.size() > 1;
        usage.needs_machine |= instruction.code > Code::builtin ||
                               (instruction.code == Code::builtin && !instruction.is_signed) ||
                               (instruction.code == Code::clear && usage.is_clocked) ||
                               (instruction.code == Code::format && instruction.width == 0);
    }
    for (const Place& place : function.places) {
        usage.needs_machine |= place.root == Place::Root::variable && place.index < module.variables.size() &&
                               place.steps.empty() && module.variables[place.index].is_event;
        for (const Step& step : place.steps) usage.needs_machine |= step.kind != Step::Kind::fixed;
    }
    for (const Block& block : function.blocks) {
        const Exit& exit = block.exit;
        const bool is_first = &block == module.functions[process.function].blocks.data();
        if (exit.kind == Exit::Kind::wait)
            usage.needs_machine |= !is_first || process.kind != Process::Kind::always || !exit.operands.empty();
        else if (exit.kind == Exit::Kind::delay)
            usage.needs_machine |=
                process.kind != Process::Kind::initial || fixed_delay(module, function, exit.operands[0]) != 0U;
        else
            usage.needs_machine |= exit.suspends();
    }
}

void scan_function(Usage& usage, const Module& module, const Function& function, bool is_called) {
    scan_floating(usage, module, function);
    Assigned entering(function.blocks.size());
    // Once more if a loop carries an assignment back to its start.
    for (bool is_done = false; !std::exchange(is_done, true);) {
        for (BlockId block = 0; block < function.blocks.size(); ++block) {
            std::set<std::uint32_t> assigned = entering[block];
            scan_block(usage, module, function, block, is_called, assigned);
            for (const BlockId target : function.blocks[block].exit.targets)
                for (const std::uint32_t array : assigned)
                    if (entering[target].insert(array).second && target <= block) is_done = false;
        }
    }
}

} // namespace

std::optional<std::uint64_t> fixed_delay(const Module& module, const Function& function, ValueId delay) {
    const Instruction& instruction = function.instructions[delay];
    if (instruction.code != Code::constant) return {};
    return module.constants[instruction.index].value.low64();
}

Usage::Usage(const Module& module, const Process& process)
    : needs_machine(process.in_program), has_delay(process.timed.has_value()) {
    const Exit& first = module.functions[process.function].blocks[0].exit;
    is_clocked = process.kind == Process::Kind::always &&
                 std::ranges::any_of(first.events, [](const Event& event) { return event.edge != Edge::change; });
    std::set<std::uint32_t> seen{process.function};
    for (std::vector<std::uint32_t> pending{process.function}; !pending.empty();) {
        const std::uint32_t index = pending.back();
        pending.pop_back();
        scan_timing(*this, module, process, module.functions[index]);
        scan_function(*this, module, module.functions[index], index != process.function);
        for (const Call& call : module.functions[index].calls)
            if (seen.insert(call.function).second) pending.push_back(call.function);
    }
}

} // namespace replay::process
