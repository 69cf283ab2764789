#include "design/process/link/zero_delays.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace replay::process {
namespace {

bool is_zero_delay(const Module& module, const Function& function, const Exit& exit) {
    return exit.kind == Exit::Kind::delay && fixed_delay(module, function, exit.operands[0]) == 0U;
}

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

/// Finds the computed delays that a thread may reach at the time of an edge: with no time passing since an event
/// control, or since it has assigned a clock. To count all would send what an ordinary `#(n) reset = 0` reaches to the
/// machine.
class DelaysAtEdges {
public:
    DelaysAtEdges(const Module& module, std::uint32_t root, const std::set<std::uint32_t>& clocks)
        : module_(module), clocks_(clocks) {
        for (std::size_t before = SIZE_MAX; std::exchange(before, facts()) != facts();)
            for_each_reached(module, root, [&](std::uint32_t index) { scan(index); });
    }

    bool has(std::uint32_t function, BlockId block) const { return found_.contains({function, block}); }

private:
    std::size_t facts() const { return entered_.size() + returning_.size(); }

    void scan(std::uint32_t index) {
        const Function& function = module_.functions[index];
        for (BlockId block = 0; block < function.blocks.size(); ++block) {
            bool is_at_edge = entered_.contains({index, block});
            for (ValueId id = start_of(function, block); id < function.blocks[block].end; ++id) {
                const Instruction& each = function.instructions[id];
                if (each.code == Code::store && function.places[each.index].root == Place::Root::variable)
                    is_at_edge |= clocks_.contains(function.places[each.index].index);
                if (each.code != Code::call && each.code != Code::fork) continue;
                const std::uint32_t callee = function.calls[each.index].function;
                if (is_at_edge) entered_.emplace(callee, 0);
                is_at_edge |= returning_.contains(callee);
            }
            const Exit& exit = function.blocks[block].exit;
            if (exit.kind == Exit::Kind::delay) {
                const std::optional<std::uint64_t> fixed = fixed_delay(module_, function, exit.operands[0]);
                if (is_at_edge && !fixed) found_.emplace(index, block);
                is_at_edge &= fixed == 0U;
            }
            if (!is_at_edge && exit.kind != Exit::Kind::wait) continue;
            if (exit.kind == Exit::Kind::stop) returning_.insert(index);
            if (exit.kind == Exit::Kind::again) entered_.emplace(index, 0);
            for (const BlockId target : exit.targets) entered_.emplace(index, target);
        }
    }

    const Module& module_;
    const std::set<std::uint32_t>& clocks_;
    std::set<std::pair<std::uint32_t, BlockId>> entered_;
    std::set<std::uint32_t> returning_;
    std::set<std::pair<std::uint32_t, BlockId>> found_;
};

/// The blocks that may end in `#0`, other than at time zero.
std::set<BlockId> zero_delays(const Module& module, std::uint32_t index, bool runs_once,
                              const std::optional<DelaysAtEdges>& computed) {
    const Function& function = module.functions[index];
    std::set<BlockId> found;
    bool is_time_zero = runs_once;
    for (BlockId block = 0; block < function.blocks.size(); ++block) {
        const Exit& exit = function.blocks[block].exit;
        for (ValueId id = start_of(function, block); id < function.blocks[block].end; ++id)
            is_time_zero &= function.instructions[id].code != Code::call;
        if (exit.kind == Exit::Kind::delay &&
            (fixed_delay(module, function, exit.operands[0]) == 0U || (computed && computed->has(index, block)))) {
            const auto comes_back = [&](const Block& later) {
                return std::ranges::any_of(later.exit.targets, [&](BlockId target) { return target <= block; });
            };
            if (!is_time_zero || std::ranges::any_of(std::span(function.blocks).subspan(block), comes_back))
                found.insert(block);
        }
        is_time_zero &= is_zero_delay(module, function, exit) || !exit.suspends();
    }
    return found;
}

struct Acts {
    std::set<std::uint32_t> changed;
    bool prints = false;
};

/// What a thread may do at once after a `#0`, or at any time if `is_late` says that it may be woken after one.
/// `clocks` are those that it assigns. Without them, no computed delay counts.
Acts late_acts(const Hierarchy& hierarchy, const Thread& thread, std::uint32_t root, bool is_late,
               const std::optional<std::set<std::uint32_t>>& clocks = {}) {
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
    std::optional<DelaysAtEdges> computed;
    if (clocks) computed.emplace(module, root, *clocks);
    for_each_reached(module, root, [&](std::uint32_t index) {
        const Function& function = module.functions[index];
        const bool runs_once = index == root && hierarchy.process(thread).kind == Process::Kind::initial;
        for (const BlockId delay : zero_delays(module, index, runs_once, computed)) {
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

/// Calls `visit(variable, whether at time zero, whether after a `#0`)` for each assignment with `=`.
void for_each_store(const Module& module, std::uint32_t index, bool runs_once,
                    const std::function<void(std::uint32_t, bool, bool)>& visit) {
    const Function& function = module.functions[index];
    std::vector<bool> is_late(function.blocks.size());
    for (const BlockId delay : zero_delays(module, index, false, {}))
        follow(module, function, delay, [&](BlockId block) { is_late[block] = true; });
    bool is_time_zero = runs_once;
    for (BlockId block = 0; block < function.blocks.size(); ++block) {
        for (ValueId id = start_of(function, block); id < function.blocks[block].end; ++id)
            if (const Instruction& each = function.instructions[id];
                each.code == Code::store && function.places[each.index].root == Place::Root::variable)
                visit(function.places[each.index].index, is_time_zero, is_late[block]);
        const Exit& exit = function.blocks[block].exit;
        is_time_zero &= !exit.suspends() || is_zero_delay(module, function, exit);
    }
}

/// The clocks that may be assigned both before and after a `#0` of one time step, each with a thread that does so.
std::vector<std::pair<Thread, std::uint32_t>> pulsed_clocks(const Hierarchy& hierarchy, HabitTable& habits,
                                                            const Flow& flow, const std::vector<bool>& is_clock) {
    std::set<std::tuple<std::uint32_t, bool, bool>> seen;
    std::vector<std::pair<Thread, std::uint32_t>> found;
    for (const Thread& thread : hierarchy.threads) {
        if (hierarchy.role(thread) != Role::machine) continue;
        const Module& module = hierarchy.module(thread);
        const auto note = [&](std::uint32_t own, bool is_time_zero, bool is_late) {
            const std::uint32_t node = flow.node(thread, own);
            if (!is_clock[node]) return;
            seen.emplace(node, is_time_zero, is_late);
            if (seen.contains({node, is_time_zero, !is_late})) found.emplace_back(thread, own);
        };
        for_each_reached(module, habits.function(thread), [&](std::uint32_t index) {
            const bool runs_once =
                index == habits.function(thread) && hierarchy.process(thread).kind == Process::Kind::initial;
            for_each_store(module, index, runs_once, note);
        });
    }
    return found;
}

/// How a node changes after the flops have woken. Each includes those before it.
enum class Lateness : std::uint8_t {
    none,
    possible,
    certain, ///< After a `#0` that is spelt out.
    pulse,   ///< The same, and it may have changed before that too, as the output of a gate may.
};

class LateChanges {
public:
    LateChanges(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow)
        : hierarchy_(hierarchy), habits_(habits), flow_(flow), nodes_(hierarchy.variables()),
          threads_(hierarchy.threads.size()) {}

    void add(const Thread& thread, const Acts& acts, Lateness lateness) {
        prints_ |= acts.prints;
        // These pass values on through hidden variables.
        const Process& process = hierarchy_.process(thread);
        const bool is_wiring = process.is_primitive || process.kind == Process::Kind::continuous;
        for (const std::uint32_t own : acts.changed) {
            const Variable& declared = hierarchy_.module(thread).variables[own];
            if (const std::uint32_t node = flow_.node(thread, own);
                nodes_[node] < lateness && (!declared.is_scratch || (is_wiring && !declared.in_subroutine)))
                nodes_[pending_.emplace_back(node)] = lateness;
        }
    }

    std::vector<Thread> flops() && {
        while (!pending_.empty()) {
            const std::uint32_t node = pending_.back();
            pending_.pop_back();
            for (const std::uint32_t index : flow_.readers(node))
                if (const Lateness lateness = nodes_[node];
                    threads_[index] < lateness && reach(hierarchy_.threads[index], node))
                    threads_[index] = lateness;
        }
        for (const Thread& thread : hierarchy_.threads)
            if (prints_ && hierarchy_.role(thread) == Role::compiled && hierarchy_.usage(thread).is_clocked &&
                habits_[thread].prints)
                flops_.push_back(thread);
        return std::move(flops_);
    }

private:
    /// False if that node means nothing to the thread.
    bool reach(const Thread& thread, std::uint32_t node) {
        const Lateness lateness = nodes_[node];
        if (hierarchy_.role(thread) == Role::machine) {
            if (std::ranges::count(flow_.nodes(thread, habits_[thread].awaited), node) == 0) return false;
            add(thread, late_acts(hierarchy_, thread, habits_.function(thread), true), lateness);
        } else if (flow_.is_combinational(thread)) {
            const bool is_gate = lateness == Lateness::certain && habits_[thread].read.size() > 1;
            add(thread, {.changed = hierarchy_.usage(thread).blocking}, is_gate ? Lateness::pulse : lateness);
        } else if (hierarchy_.usage(thread).is_clocked) {
            // A late clock does no harm by itself, unless it takes back an edge.
            if (lateness < Lateness::pulse && flow_.clock_nodes(thread) == std::vector{node}) return false;
            flops_.push_back(thread);
        }
        return true;
    }

    const Hierarchy& hierarchy_;
    HabitTable& habits_;
    const Flow& flow_;
    std::vector<Lateness> nodes_;
    std::vector<Lateness> threads_;
    std::vector<std::uint32_t> pending_;
    std::vector<Thread> flops_;
    bool prints_ = false;
};

} // namespace

std::vector<Thread> flops_before_zero_delays(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow,
                                             const std::set<Thread>& early) {
    const std::vector<bool> is_clock = flow.clock_sources();
    LateChanges changes(hierarchy, habits, flow);
    for (const Thread& thread : hierarchy.threads) {
        if (hierarchy.role(thread) != Role::machine) continue;
        const std::uint32_t root = habits.function(thread);
        changes.add(thread, late_acts(hierarchy, thread, root, false), Lateness::certain);
        std::set<std::uint32_t> clocks = habits[thread].written;
        std::erase_if(clocks, [&](std::uint32_t own) { return !is_clock[flow.node(thread, own)]; });
        // The half period of a clock is never 0.
        Acts acts = late_acts(hierarchy, thread, root, false, clocks);
        for (const std::uint32_t own : clocks) acts.changed.erase(own);
        changes.add(thread, acts, Lateness::possible);
    }
    for (const auto& [thread, own] : pulsed_clocks(hierarchy, habits, flow, is_clock))
        changes.add(thread, {.changed = {own}}, Lateness::pulse);
    for (const Thread& thread : early) changes.add(thread, {.changed = habits[thread].written}, Lateness::possible);
    return std::move(changes).flops();
}

} // namespace replay::process
