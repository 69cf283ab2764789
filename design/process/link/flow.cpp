#include "design/process/link/flow.hpp"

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

bool Flow::is_combinational(const Thread& thread) const {
    const Process::Kind kind = hierarchy_.process(thread).kind;
    return hierarchy_.role(thread) == Role::compiled && kind > Process::Kind::initial && kind != Process::Kind::final &&
           !hierarchy_.usage(thread).is_clocked;
}

std::vector<std::uint32_t> Flow::mark_sources(std::vector<std::uint32_t> nodes, std::vector<bool>& marks) const {
    std::vector<std::uint32_t> found;
    std::vector<bool> followed(nodes.empty() ? 0 : hierarchy_.threads.size());
    while (!nodes.empty()) {
        const std::uint32_t each = nodes.back();
        nodes.pop_back();
        if (marks[each]) continue;
        marks[found.emplace_back(each)] = true;
        for (const std::uint32_t index : writers(each)) {
            const Thread& thread = hierarchy_.threads[index];
            if (followed[index] || !is_combinational(thread)) continue;
            followed[index] = true;
            for (const std::uint32_t own : habits_[thread].read) nodes.push_back(node(thread, own));
        }
    }
    return found;
}

} // namespace replay::process
