#include "design/process/link/zero_delays.hpp"

#include <algorithm>

namespace replay::process {
namespace {

/// Calls `visit(block)` for each block that may run from the exit of `first` on, before the thread must wait again.
void follow(const Module& module, const Function& function, BlockId first, const std::function<void(BlockId)>& visit) {
    std::vector<bool> seen(function.blocks.size());
    for (std::vector<BlockId> pending = function.blocks[first].exit.targets; !pending.empty();) {
        const BlockId block = pending.back();
        pending.pop_back();
        if (seen[block]) continue;
        seen[block] = true;
        visit(block);
        const Exit& exit = function.blocks[block].exit;
        if (exit.kind == Exit::Kind::again) pending.push_back(0);
        if (exit.kind != Exit::Kind::wait &&
            (exit.kind != Exit::Kind::delay || fixed_delay(module, function, exit.operands[0]) == 0U))
            pending.insert(pending.end(), exit.targets.begin(), exit.targets.end());
    }
}

/// The blocks that end in `#0`. A computed delay counts only right after an event control, as it would otherwise send
/// all that an ordinary `#(n) reset = 0` reaches to the machine. Neither does a `#0` that runs only at time zero.
std::set<BlockId> zero_delays(const Module& module, const Function& function, bool runs_once) {
    std::set<BlockId> found;
    bool is_time_zero = runs_once;
    for (BlockId block = 0; block < function.blocks.size(); ++block) {
        const Exit& exit = function.blocks[block].exit;
        if (exit.kind == Exit::Kind::delay && fixed_delay(module, function, exit.operands[0]) == 0U) {
            const auto comes_back = [&](const Block& later) {
                return std::ranges::any_of(later.exit.targets, [&](BlockId target) { return target <= block; });
            };
            if (!is_time_zero || std::ranges::any_of(std::span(function.blocks).subspan(block), comes_back))
                found.insert(block);
            continue;
        }
        is_time_zero &= !exit.suspends() && function.calls.empty();
        if (exit.kind != Exit::Kind::wait) continue;
        follow(module, function, block, [&](BlockId next) {
            const Exit& end = function.blocks[next].exit;
            if (end.kind == Exit::Kind::delay && !fixed_delay(module, function, end.operands[0])) found.insert(next);
        });
    }
    return found;
}

struct Acts {
    std::set<std::uint32_t> changed;
    bool prints = false;
};

/// What a thread may do at once after a `#0`, or at any time if `is_late` says that it may be woken after one.
Acts late_acts(const Hierarchy& hierarchy, const Thread& thread, std::uint32_t root, bool is_late) {
    const Module& module = hierarchy.module(thread);
    Acts acts;
    const auto note = [&](const Function& function, const Instruction& instruction) {
        const auto add = [&](std::uint32_t place) {
            if (function.places[place].root == Place::Root::variable) acts.changed.insert(function.places[place].index);
        };
        const Code code = instruction.code;
        acts.prints |= code == Code::print;
        if (code == Code::store || code == Code::clear || (code == Code::address && instruction.is_signed))
            add(instruction.index);
        if (code == Code::force || code == Code::release) add(function.overrides[instruction.index].place);
        if (code == Code::call || code == Code::fork)
            std::ranges::for_each(function.calls[instruction.index].references, add);
    };
    const auto note_all = [&](std::uint32_t index) {
        for (const Instruction& each : module.functions[index].instructions) note(module.functions[index], each);
    };
    for_each_reached(module, root, [&](std::uint32_t index) {
        const Function& function = module.functions[index];
        const bool runs_once = index == root && hierarchy.process(thread).kind == Process::Kind::initial;
        for (const BlockId delay : zero_delays(module, function, runs_once)) {
            follow(module, function, delay, [&](BlockId block) {
                is_late |= index != root && function.blocks[block].exit.kind == Exit::Kind::stop;
                for (ValueId id = start_of(function, block); id < function.blocks[block].end; ++id) {
                    const Instruction& each = function.instructions[id];
                    note(function, each);
                    if (each.code == Code::call || each.code == Code::fork)
                        for_each_reached(module, function.calls[each.index].function, note_all);
                }
            });
        }
    });
    if (is_late) for_each_reached(module, root, note_all);
    return acts;
}

} // namespace

std::vector<Thread> flops_before_zero_delays(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow) {
    std::vector<bool> is_late(hierarchy.variables());
    std::vector<std::uint32_t> pending;
    bool prints = false;
    const auto add = [&](const Thread& thread, const Acts& acts) {
        prints |= acts.prints;
        for (const std::uint32_t own : acts.changed)
            if (const std::uint32_t node = flow.node(thread, own);
                !is_late[node] && !hierarchy.module(thread).variables[own].is_scratch)
                is_late[pending.emplace_back(node)] = true;
    };
    for (const Thread& thread : hierarchy.threads)
        if (hierarchy.role(thread) == Role::machine)
            add(thread, late_acts(hierarchy, thread, habits.function(thread), false));

    std::vector<Thread> flops;
    std::vector<bool> is_done(hierarchy.threads.size());
    while (!pending.empty()) {
        const std::uint32_t node = pending.back();
        pending.pop_back();
        for (const std::uint32_t index : flow.readers(node)) {
            const Thread& thread = hierarchy.threads[index];
            const auto is_it = [&](std::uint32_t own) { return flow.node(thread, own) == node; };
            if (is_done[index]) continue;
            if (hierarchy.role(thread) == Role::machine) {
                if (std::ranges::none_of(habits[thread].awaited, is_it)) continue;
                add(thread, late_acts(hierarchy, thread, habits.function(thread), true));
            } else if (flow.is_combinational(thread)) {
                add(thread, {.changed = hierarchy.usage(thread).blocking});
            } else if (hierarchy.usage(thread).is_clocked) {
                // A late clock does no harm by itself.
                if (hierarchy.logic(thread).events.size() == 1 && std::ranges::any_of(habits[thread].edges, is_it))
                    continue;
                flops.push_back(thread);
            }
            is_done[index] = true;
        }
    }
    for (const Thread& thread : hierarchy.threads)
        if (prints && hierarchy.role(thread) == Role::compiled && hierarchy.usage(thread).is_clocked &&
            habits[thread].prints)
            flops.push_back(thread);
    return flops;
}

} // namespace replay::process
