#include "design/process/link/zero_delays.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace replay::process {
namespace {

bool is_delay_of(const Module& module, const Function& function, const Exit& exit, std::optional<std::uint64_t> ticks) {
    return exit.kind == Exit::Kind::delay && fixed_delay(module, function, exit.operands[0]) == ticks;
}

bool may_be_zero(const Module& module, const Function& function, const Exit& exit) {
    return is_delay_of(module, function, exit, 0) || (!exit.number && is_delay_of(module, function, exit, {}));
}

/// From where a thread counts as late, until it must wait again.
enum class After : std::uint8_t { literal_zero, any_zero, waking };

/// The instructions that a thread of the machine may run while it is late.
class LateCode {
public:
    /// With `first`, only the delays count that it reaches while it is late in that way already.
    LateCode(const Hierarchy& hierarchy, HabitTable& habits, const Thread& thread, After after,
             const LateCode* first = nullptr)
        : module_(hierarchy.module(thread)), root_(habits.function(thread)), after_(after), first_(first),
          runs_once_(hierarchy.process(thread).kind == Process::Kind::initial) {
        // Flops have had their turn before a program has its own.
        if (hierarchy.process(thread).in_program) return;
        for (std::size_t before = SIZE_MAX; std::exchange(before, facts()) != facts();)
            for_each_reached(module_, root_, [&](std::uint32_t index) { scan(index); });
    }

    bool has(const Instruction& instruction) const { return late_.contains(&instruction); }

    std::set<std::uint32_t> read;
    std::set<std::uint32_t> stored;
    std::set<std::uint32_t> forced;
    bool prints = false;

private:
    std::size_t facts() const { return entered_.size() + returning_.size(); }

    void scan(std::uint32_t index) {
        const Function& function = module_.functions[index];
        const std::set<BlockId> delays = zero_delays(module_, index, runs_once_ && index == root_);
        const bool joins_late =
            std::ranges::any_of(function.calls, [&](const Call& call) { return returning_.contains(call.function); });
        for (BlockId block = 0; block < function.blocks.size(); ++block) {
            bool is_late = entered_.contains({index, block});
            for (ValueId id = start_of(function, block); id < function.blocks[block].end; ++id) {
                const Instruction& each = function.instructions[id];
                if (is_late) note(function, each);
                if (each.code != Code::call) continue;
                is_late = returning_.contains(function.calls[each.index].function);
                if (is_late) note_references(function, each);
            }
            const Exit& exit = function.blocks[block].exit;
            if (exit.kind == Exit::Kind::delay) {
                if (is_late) late_delays_.insert(&exit);
                is_late &= may_be_zero(module_, function, exit);
                is_late |= delays.contains(block) && (first_ == nullptr || first_->late_delays_.contains(&exit)) &&
                           (after_ == After::any_zero ||
                            (after_ == After::literal_zero && is_delay_of(module_, function, exit, 0)));
            }
            if (exit.kind == Exit::Kind::wait && exit.operands.empty()) is_late = false;
            is_late |= exit.kind == Exit::Kind::join && joins_late;
            is_late |= after_ == After::waking && (exit.kind == Exit::Kind::wait || exit.kind == Exit::Kind::until ||
                                                   exit.kind == Exit::Kind::again);
            if (!is_late) continue;
            if (exit.kind == Exit::Kind::stop) returning_.insert(index);
            if (exit.kind == Exit::Kind::again) entered_.emplace(index, 0);
            for (const BlockId target : exit.targets) entered_.emplace(index, target);
        }
    }

    static void add(std::set<std::uint32_t>& some, const Place& place) {
        if (place.root == Place::Root::variable) some.insert(place.index);
    }

    void note_references(const Function& function, const Instruction& instruction) {
        const Call& call = function.calls[instruction.index];
        for (std::uint32_t i = 0; i < call.references.size(); ++i) {
            add(read, function.places[call.references[i]]);
            if (writes_reference(module_, call.function, i)) add(stored, function.places[call.references[i]]);
        }
    }

    void note(const Function& function, const Instruction& instruction) {
        late_.insert(&instruction);
        const std::uint32_t index = instruction.index;
        switch (instruction.code) {
        case Code::print: prints = true; break;
        case Code::load: return add(read, function.places[index]);
        case Code::store:
        case Code::clear: return add(stored, function.places[index]);
        case Code::address: return add(instruction.is_signed ? stored : read, function.places[index]);
        case Code::load_file: return add(stored, function.places[function.files[index].place]);
        case Code::force:
        case Code::release: return add(forced, function.places[function.overrides[index].place]);
        case Code::call:
        case Code::fork:
            entered_.emplace(function.calls[index].function, 0);
            return note_references(function, instruction);
        default: break;
        }
    }

    const Module& module_;
    std::uint32_t root_;
    After after_;
    const LateCode* first_;
    bool runs_once_;
    std::set<std::pair<std::uint32_t, BlockId>> entered_;
    std::set<std::uint32_t> returning_;
    std::set<const Instruction*> late_;
    std::set<const Exit*> late_delays_;
};

/// Calls `visit(instruction, variable, whether at time zero)` for each assignment with `=`.
void for_each_store(const Module& module, const Function& function, bool runs_once,
                    const std::function<void(const Instruction&, std::uint32_t, bool)>& visit) {
    bool is_time_zero = runs_once;
    for (BlockId block = 0; block < function.blocks.size(); ++block) {
        for (ValueId id = start_of(function, block); id < function.blocks[block].end; ++id)
            if (const Instruction& each = function.instructions[id];
                each.code == Code::store && function.places[each.index].root == Place::Root::variable)
                visit(each, function.places[each.index].index, is_time_zero);
        const Exit& exit = function.blocks[block].exit;
        is_time_zero &= !exit.suspends() || is_delay_of(module, function, exit, 0);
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
        const LateCode late(hierarchy, habits, thread, After::literal_zero);
        const LateCode later(hierarchy, habits, thread, After::literal_zero, &late);
        for_each_reached(module, habits.function(thread), [&](std::uint32_t index) {
            const Function& function = module.functions[index];
            const bool runs_once =
                index == habits.function(thread) && hierarchy.process(thread).kind == Process::Kind::initial;
            // zero_delays() leaves out those of time zero, where a pulse counts too.
            const auto first_zero = std::ranges::find_if(
                function.blocks, [&](const Block& block) { return is_delay_of(module, function, block.exit, 0); });
            for_each_store(
                module, function, runs_once, [&](const Instruction& store, std::uint32_t own, bool is_time_zero) {
                    const std::uint32_t node = flow.node(thread, own);
                    if (!is_clock[node]) return;
                    const bool is_late = late.has(store) || (is_time_zero && first_zero != function.blocks.end() &&
                                                             &store >= function.instructions.data() + first_zero->end);
                    seen.emplace(node, is_time_zero, is_late);
                    if (later.has(store) || seen.contains({node, is_time_zero, !is_late}))
                        found.emplace_back(thread, own);
                });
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

/// Follows late changes through logic and threads.
class Spread {
public:
    /// `is_held` says whether flops read held values in place of what these changes assign.
    Spread(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow, bool is_held, std::vector<Thread>& flops)
        : hierarchy_(hierarchy), habits_(habits), flow_(flow), is_held_(is_held), flops_(flops),
          nodes_(hierarchy.variables()), threads_(hierarchy.threads.size()) {}

    std::set<std::uint32_t> stored; ///< By the machine.
    bool prints = false;

    void add(const Thread& thread, const std::set<std::uint32_t>& changed, Lateness lateness) {
        // These pass values on through hidden variables.
        const Process& process = hierarchy_.process(thread);
        const bool is_wiring = process.is_primitive || process.kind == Process::Kind::continuous;
        for (const std::uint32_t own : changed) {
            const Variable& declared = hierarchy_.module(thread).variables[own];
            if (const std::uint32_t node = flow_.node(thread, own);
                nodes_[node] < lateness && (!declared.is_scratch || (is_wiring && !declared.in_subroutine)))
                nodes_[pending_.emplace_back(node)] = lateness;
        }
    }

    void add(const Thread& thread, const LateCode& code, Lateness lateness) {
        prints |= code.prints;
        for (const std::uint32_t own : code.stored) stored.insert(hierarchy_.bound(thread.instance, own));
        add(thread, code.stored, lateness);
        add(thread, code.forced, lateness);
    }

    void run() {
        while (!pending_.empty()) {
            const std::uint32_t node = pending_.back();
            pending_.pop_back();
            for (const std::uint32_t index : flow_.readers(node))
                if (const Lateness lateness = nodes_[node];
                    threads_[index] < lateness && reach(hierarchy_.threads[index], node))
                    threads_[index] = lateness;
        }
    }

private:
    /// Whether a block with another clock assigns one of its registers too.
    bool has_rival(const Thread& thread) {
        const auto is_rival = [&](std::uint32_t index) {
            const Thread& other = hierarchy_.threads[index];
            return hierarchy_.usage(other).is_clocked && flow_.clock_nodes(other) != flow_.clock_nodes(thread);
        };
        return std::ranges::any_of(habits_[thread].written, [&](std::uint32_t own) {
            return !hierarchy_.is_memory(hierarchy_.bound(thread.instance, own)) &&
                   std::ranges::any_of(flow_.writers(flow_.node(thread, own)), is_rival);
        });
    }

    /// False if that node means nothing to the thread.
    bool reach(const Thread& thread, std::uint32_t node) {
        const Lateness lateness = nodes_[node];
        const auto awaits = [&] { return std::ranges::count(flow_.nodes(thread, habits_[thread].awaited), node) != 0; };
        if (hierarchy_.role(thread) == Role::machine) {
            if (!awaits()) return false;
            add(thread, LateCode(hierarchy_, habits_, thread, After::waking), lateness);
        } else if (flow_.is_combinational(thread)) {
            // A level port writes one entry in a round.
            if (lateness >= Lateness::certain && !hierarchy_.logic(thread).entry_writes.empty())
                flops_.push_back(thread);
            const bool is_gate = lateness == Lateness::certain && habits_[thread].read.size() > 1;
            add(thread, hierarchy_.usage(thread).blocking, is_gate ? Lateness::pulse : lateness);
        } else if (hierarchy_.usage(thread).is_clocked) {
            // A flop runs once in a round, where a thread runs for each of its events.
            if (is_held_ && (lateness < Lateness::certain || !awaits())) return false;
            if (lateness < Lateness::pulse && flow_.clock_nodes(thread) == std::vector{node} && !has_rival(thread))
                return false;
            flops_.push_back(thread);
        }
        return true;
    }

    const Hierarchy& hierarchy_;
    HabitTable& habits_;
    const Flow& flow_;
    bool is_held_;
    std::vector<Thread>& flops_;
    std::vector<Lateness> nodes_;
    std::vector<Lateness> threads_;
    std::vector<std::uint32_t> pending_;
};

bool is_flop(const Hierarchy& hierarchy, const Thread& thread) {
    return hierarchy.role(thread) == Role::compiled && hierarchy.usage(thread).is_clocked;
}

/// A primitive's output changes with no delay between, so nothing holds the value before.
void add_flops_behind_primitives(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow,
                                 const std::set<Thread>& early, std::vector<Thread>& flops) {
    Spread spread(hierarchy, habits, flow, false, flops);
    for (const Thread& thread : early) spread.add(thread, habits[thread].written, Lateness::possible);
    spread.run();
    for (const Thread& thread : hierarchy.threads)
        if (spread.prints && is_flop(hierarchy, thread) && habits[thread].prints) flops.push_back(thread);
}

/// A flop that keeps its value reads its register, and would take back what a thread has assigned to that.
void add_flops_of(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow, std::uint32_t variable,
                  std::vector<Thread>& flops) {
    if (hierarchy.is_memory(variable) || hierarchy.declaration(variable).is_scratch) return;
    for (const std::uint32_t index : flow.writers(flow.node(variable))) {
        const Thread& thread = hierarchy.threads[index];
        const auto is_it = [&](std::uint32_t own) { return hierarchy.bound(thread.instance, own) == variable; };
        if (is_flop(hierarchy, thread) && std::ranges::any_of(habits[thread].written, is_it)) flops.push_back(thread);
    }
}

} // namespace

std::set<BlockId> zero_delays(const Module& module, std::uint32_t index, bool runs_once) {
    const Function& function = module.functions[index];
    std::set<BlockId> found;
    bool is_time_zero = runs_once;
    for (BlockId block = 0; block < function.blocks.size(); ++block) {
        const Exit& exit = function.blocks[block].exit;
        for (ValueId id = start_of(function, block); id < function.blocks[block].end; ++id)
            is_time_zero &= function.instructions[id].code != Code::call;
        if (may_be_zero(module, function, exit)) {
            const auto comes_back = [&](const Block& later) {
                return std::ranges::any_of(later.exit.targets, [&](BlockId target) { return target <= block; });
            };
            if (!is_time_zero || std::ranges::any_of(std::span(function.blocks).subspan(block), comes_back))
                found.insert(block);
        }
        is_time_zero &= is_delay_of(module, function, exit, 0) || !exit.suspends();
    }
    return found;
}

LateChanges find_late_changes(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow,
                              const std::set<Thread>& early) {
    const std::vector<bool> is_clock = flow.clock_sources();
    LateChanges changes;
    Spread spread(hierarchy, habits, flow, true, changes.flops);
    std::vector<std::pair<Thread, LateCode>> computed;
    for (const Thread& thread : hierarchy.threads) {
        if (hierarchy.role(thread) != Role::machine) continue;
        spread.add(thread, LateCode(hierarchy, habits, thread, After::literal_zero), Lateness::certain);
        LateCode code = computed.emplace_back(thread, LateCode(hierarchy, habits, thread, After::any_zero)).second;
        // A computed half period sends nothing to the machine, or all that the clock wakes would be late.
        std::erase_if(code.stored, [&](std::uint32_t own) { return is_clock[flow.node(thread, own)]; });
        spread.add(thread, code, Lateness::possible);
    }
    for (const auto& [thread, own] : pulsed_clocks(hierarchy, habits, flow, is_clock))
        spread.add(thread, std::set{own}, Lateness::pulse);
    spread.run();
    for (const std::uint32_t variable : spread.stored) add_flops_of(hierarchy, habits, flow, variable, changes.flops);
    for (const auto& [thread, code] : computed) spread.add(thread, code, Lateness::possible);
    spread.run();
    changes.variables = std::move(spread.stored);
    if (!early.empty()) add_flops_behind_primitives(hierarchy, habits, flow, early, changes.flops);
    return changes;
}

std::vector<std::uint32_t> read_after_zero_delays(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow,
                                                  const Thread& thread) {
    return flow.nodes(thread, LateCode(hierarchy, habits, thread, After::any_zero).read);
}

} // namespace replay::process
