#include "design/process/link/level_lists.hpp"

#include <algorithm>

namespace replay::process {
namespace {

using Kind = Process::Kind;

/// Null unless the thread is an `always` block that starts with a list of levels.
const Function* with_levels(const Hierarchy& hierarchy, const Thread& thread) {
    const Process& process = hierarchy.process(thread);
    const Function& function = hierarchy.module(thread).functions[process.function];
    const Exit& first = function.blocks[0].exit;
    const auto is_level = [](const Event& event) { return event.edge == Edge::change && !event.enable; };
    return process.kind == Kind::always && first.kind == Exit::Kind::wait && first.operands.empty() &&
                   std::ranges::all_of(first.events, is_level)
               ? &function
               : nullptr;
}

std::set<std::uint32_t> listed(const Module& module, const Function& function) {
    const bool is_implicit = function.blocks[0].exit.events.empty();
    return variables_read(module, function, 0,
                          is_implicit ? static_cast<ValueId>(function.instructions.size()) : function.blocks[0].end);
}

class Starts {
public:
    Starts(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow)
        : hierarchy_(hierarchy), habits_(habits), flow_(flow) {}

    template <typename Test>
    bool has_writer(std::uint32_t variable, const Test& such) const {
        return std::ranges::any_of(flow_.writers(flow_.node(variable)),
                                   [&](std::uint32_t index) { return such(hierarchy_.threads[index]); });
    }

    bool is_among(const Thread& thread, const std::set<std::uint32_t>& some, std::uint32_t variable) const {
        return std::ranges::any_of(some,
                                   [&](std::uint32_t own) { return flow_.node(thread, own) == flow_.node(variable); });
    }

    Kind kind(const Thread& thread) const { return hierarchy_.process(thread).kind; }

    bool is_from_outside(std::uint32_t variable) const {
        return std::ranges::any_of(hierarchy_.design.ports, [&](const TopPort& port) {
            return port.direction != Direction::output &&
                   flow_.node({Hierarchy::top}, port.variable) == flow_.node(variable);
        });
    }

    bool starts_known(std::uint32_t variable) const {
        return hierarchy_.declaration(variable).start ||
               has_writer(variable, [&](const Thread& other) { return kind(other) == Kind::initializer; });
    }

    bool writes_at_once(const Thread& thread, std::uint32_t variable) const {
        return !hierarchy_.process(thread).timed && is_among(thread, habits_[thread].written_at_once, variable);
    }

    /// Whether it is x until a plain assignment of the machine, which does not come with the first of time zero.
    bool is_set_later(std::uint32_t variable) const {
        const auto is_unfit = [&](const Thread& other) {
            const Habits& own = habits_[other];
            return hierarchy_.role(other) != Role::machine || kind(other) == Kind::continuous ||
                   is_among(other, own.written_indirectly, variable) || is_among(other, own.overridden, variable) ||
                   (writes_at_once(other, variable) && !is_among(other, own.deferred, variable));
        };
        return !flow_.writers(flow_.node(variable)).empty() && hierarchy_.declaration(variable).net == NetKind::none &&
               !starts_known(variable) && !has_writer(variable, is_unfit);
    }

    /// The variables from which logic makes this one. None unless they are few, and all set later.
    std::vector<std::uint32_t> late_sources(std::uint32_t variable) const {
        constexpr std::size_t most_nodes = 64;
        std::vector<std::uint32_t> found;
        std::set<std::uint32_t> seen;
        for (std::vector<std::uint32_t> pending{variable}; !pending.empty();) {
            const std::uint32_t each = pending.back();
            pending.pop_back();
            if (!seen.insert(flow_.node(each)).second) continue;
            if (is_set_later(each)) {
                found.push_back(each);
                continue;
            }
            if (seen.size() > most_nodes || flow_.writers(flow_.node(each)).empty()) return {};
            for (const std::uint32_t index : flow_.writers(flow_.node(each))) {
                const Thread& other = hierarchy_.threads[index];
                if (!flow_.is_combinational(other) || habits_[other].read.empty()) return {};
                for (const std::uint32_t own : habits_[other].read)
                    pending.push_back(hierarchy_.bound(other.instance, own));
            }
        }
        return found;
    }

    /// Whether a block does no more than logic would, for variables that would be x until a flop changes.
    bool follows_flops(const Thread& thread, const Function& function) const {
        const Habits& own = habits_[thread];
        const auto acts = [](const Instruction& each) {
            return each.code == Code::call || (each.code >= Code::print && each.code <= Code::load_file) ||
                   each.code >= Code::fork;
        };
        const auto is_known = [&](std::uint32_t each) {
            return starts_known(hierarchy_.bound(thread.instance, each)) ||
                   flow_.writers(flow_.node(thread, each)).size() > 1;
        };
        const auto is_flop = [&](std::uint32_t each) {
            return has_writer(hierarchy_.bound(thread.instance, each),
                              [&](const Thread& other) { return hierarchy_.usage(other).is_clocked; });
        };
        return std::ranges::count_if(function.blocks, [](const Block& block) { return block.exit.suspends(); }) == 1 &&
               std::ranges::none_of(function.instructions, acts) && std::ranges::none_of(own.written, is_known) &&
               std::ranges::none_of(own.written, [&](std::uint32_t each) { return own.read.contains(each); }) &&
               std::ranges::any_of(own.awaited, is_flop);
    }

private:
    const Hierarchy& hierarchy_;
    HabitTable& habits_;
    const Flow& flow_;
};

} // namespace

std::vector<Thread> blocks_with_known_results(const Hierarchy& hierarchy, HabitTable& habits) {
    std::vector<bool> is_set(hierarchy.variables());
    const auto for_written = [&](const Thread& thread, const auto& visit) {
        for (const auto* some : {&hierarchy.usage(thread).blocking, &hierarchy.usage(thread).deferred})
            for (const std::uint32_t own : *some) visit(hierarchy.bound(thread.instance, own));
    };
    for (const Thread& thread : hierarchy.threads)
        if (hierarchy.process(thread).kind <= Kind::initial)
            for_written(thread, [&](std::uint32_t variable) {
                // An initial block may only count a loop with it too.
                const Variable& declared = hierarchy.declaration(variable);
                if (!declared.is_scratch ||
                    (hierarchy.process(thread).kind == Kind::initializer && !declared.in_subroutine))
                    is_set[variable] = true;
            });
    std::vector<Thread> found;
    for (const Thread& thread : hierarchy.threads) {
        if (hierarchy.role(thread) != Role::compiled || hierarchy.process(thread).lists_more ||
            with_levels(hierarchy, thread) == nullptr)
            continue;
        bool is_seen = !hierarchy.logic(thread).effects.empty();
        for_written(thread, [&](std::uint32_t variable) {
            const Variable& declared = hierarchy.declaration(variable);
            is_seen |= is_set[variable] || (declared.start && !declared.is_scratch);
        });
        const auto is_net = [&](std::uint32_t own) {
            return hierarchy.declaration(hierarchy.bound(thread.instance, own)).net != NetKind::none;
        };
        if (is_seen && std::ranges::none_of(habits[thread].awaited, is_net)) found.push_back(thread);
    }
    return found;
}

FirstRun first_run(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow, const Thread& thread) {
    const Starts starts(hierarchy, habits, flow);
    FirstRun first = FirstRun::none;
    for (const std::uint32_t own : habits[thread].awaited) {
        const std::uint32_t variable = hierarchy.bound(thread.instance, own);
        if (starts.is_from_outside(variable)) return FirstRun::at_time_zero;
        for (const std::uint32_t index : flow.writers(flow.node(variable))) {
            const Thread& other = hierarchy.threads[index];
            if (other == thread || starts.kind(other) == Kind::initializer || hierarchy.role(other) == Role::idle)
                continue;
            // What follows a flop is meant as hardware, whose flops may have values from the start.
            const bool is_instant = starts.kind(other) == Kind::initial && !habits[other].lets_time_pass;
            if (hierarchy.role(other) == Role::compiled || hierarchy.usage(other).is_clocked || is_instant ||
                starts.kind(other) == Kind::continuous || starts.writes_at_once(other, variable))
                return FirstRun::at_time_zero;
            first = FirstRun::later;
        }
    }
    return first;
}

Wakening wakening_of(const Hierarchy& hierarchy, HabitTable& habits, const Flow& flow, const Thread& thread) {
    const Function* function = with_levels(hierarchy, thread);
    if (function == nullptr) return {};
    const Starts starts(hierarchy, habits, flow);
    const bool lists_whole = std::ranges::all_of(function->blocks[0].exit.events, [&](const Event& event) {
        const Instruction& value = function->instructions[event.value];
        if (value.code != Code::load) return false;
        const Place& place = function->places[value.index];
        return place.root == Place::Root::variable && place.steps.empty() &&
               !hierarchy.module(thread).variables[place.index].has_handles;
    });
    Wakening wakening{.at_time_zero = starts.follows_flops(thread, *function)};
    for (const std::uint32_t own : listed(hierarchy.module(thread), *function)) {
        const std::uint32_t variable = hierarchy.bound(thread.instance, own);
        if (starts.starts_known(variable) || hierarchy.declaration(variable).is_event) continue;
        if (lists_whole && starts.is_set_later(variable)) {
            wakening.variables.push_back(variable);
        } else if (auto sources = lists_whole ? starts.late_sources(variable) : std::vector<std::uint32_t>();
                   !sources.empty()) {
            wakening.groups.push_back(std::move(sources));
        } else {
            wakening.at_time_zero |= starts.has_writer(variable, [&](const Thread& other) {
                return flow.is_combinational(other) || starts.writes_at_once(other, variable);
            });
        }
    }
    return wakening;
}

} // namespace replay::process
