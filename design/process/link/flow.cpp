#include "design/process/link/flow.hpp"

#include <algorithm>
#include <numeric>

namespace replay::process {

Flow::Flow(const Hierarchy& hierarchy, HabitTable& habits)
    : hierarchy_(hierarchy), habits_(habits), nodes_(hierarchy.variables()), writers_(nodes_.size()),
      readers_(nodes_.size()) {
    std::iota(nodes_.begin(), nodes_.end(), 0);
    const auto root = [&](std::uint32_t variable) {
        while (nodes_[variable] != variable) variable = nodes_[variable] = nodes_[nodes_[variable]];
        return variable;
    };
    for (std::uint32_t instance = 0; instance < hierarchy.instances.size(); ++instance) {
        for (const Alias& alias : hierarchy.instances[instance].module->aliases) {
            const std::uint32_t outer = root(hierarchy.bound(instance, alias.outer.variable));
            nodes_[root(hierarchy.bound(instance, alias.inner.variable))] = outer;
        }
    }
    for (std::uint32_t variable = 0; variable < nodes_.size(); ++variable) nodes_[variable] = root(variable);
    for (std::uint32_t index = 0; index < hierarchy.threads.size(); ++index) {
        const Thread& thread = hierarchy.threads[index];
        for (const std::uint32_t own : habits[thread].written) writers_[node(thread, own)].push_back(index);
        for (const std::uint32_t own : habits[thread].overridden) writers_[node(thread, own)].push_back(index);
        for (const std::uint32_t own : habits[thread].read) readers_[node(thread, own)].push_back(index);
    }
}

std::vector<std::uint32_t> Flow::nodes(const Thread& thread, const std::set<std::uint32_t>& own) const {
    std::vector<std::uint32_t> all;
    for (const std::uint32_t each : own) all.push_back(node(thread, each));
    return all;
}

std::vector<std::uint32_t> Flow::clock_nodes(const Thread& thread) const {
    const Process& process = hierarchy_.process(thread);
    if (process.is_primitive) {
        if (!hierarchy_.usage(thread).is_clocked) return nodes(thread, habits_[thread].awaited);
        const Function& function = hierarchy_.module(thread).functions[process.function];
        const ValueId clock = function.blocks[0].exit.events[0].value;
        return nodes(thread, variables_read(hierarchy_.module(thread), function, 0, clock + 1));
    }
    const ModuleLogic& whole = *hierarchy_.instances[thread.instance].logic;
    const Logic& logic = hierarchy_.logic(thread);
    std::vector<std::uint32_t> all;
    for (std::size_t event = 0; logic.is_clocked && event < logic.events.size(); ++event) {
        if (logic.is_control(event)) continue;
        for (const Term& input : whole.inputs({logic.events[event].value}))
            if (const Leaf* leaf = whole.leaf(input)) all.push_back(node(thread, leaf->bits.variable));
    }
    return all;
}

bool Flow::is_latch(const Thread& thread) const {
    const Logic& logic = hierarchy_.logic(thread);
    const auto may_keep = [](const Write& write) { return write.written != always; };
    return is_combinational(thread) && (!logic.entry_writes.empty() || std::ranges::any_of(logic.writes, may_keep));
}

bool Flow::is_combinational(const Thread& thread) const {
    const Process::Kind kind = hierarchy_.process(thread).kind;
    return hierarchy_.role(thread) == Role::compiled && kind > Process::Kind::initial && kind != Process::Kind::final &&
           !hierarchy_.usage(thread).is_clocked;
}

std::vector<std::uint32_t> Flow::mark_sources(std::vector<std::uint32_t> nodes, std::vector<bool>& marks,
                                              Latches latches) const {
    std::vector<std::uint32_t> found;
    std::vector<bool> followed(nodes.empty() ? 0 : hierarchy_.threads.size());
    while (!nodes.empty()) {
        const std::uint32_t each = nodes.back();
        nodes.pop_back();
        if (marks[each]) continue;
        marks[found.emplace_back(each)] = true;
        for (const std::uint32_t index : writers(each)) {
            const Thread& thread = hierarchy_.threads[index];
            if (followed[index] || !is_combinational(thread) || (latches == Latches::stop && is_latch(thread)))
                continue;
            followed[index] = true;
            for (const std::uint32_t own : habits_[thread].read) nodes.push_back(node(thread, own));
        }
    }
    return found;
}

std::vector<bool> Flow::clock_sources() const {
    std::vector<std::uint32_t> clocks;
    for (const Thread& thread : hierarchy_.threads) std::ranges::copy(clock_nodes(thread), std::back_inserter(clocks));
    std::vector<bool> marks(nodes_.size());
    mark_sources(std::move(clocks), marks, Latches::stop);
    return marks;
}

} // namespace replay::process
