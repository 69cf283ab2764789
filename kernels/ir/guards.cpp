#include "kernels/ir/guards.hpp"

#include "kernels/ir/arranger.hpp"

#include <algorithm>
#include <ranges>

namespace replay::kernels {
namespace {

std::uint32_t cost_of(Code code) {
    switch (code) {
    case Code::constant:
    case Code::get: return 0;
    case Code::load:
    case Code::load_rom:
    case Code::load_input: return 4;
    case Code::mix_low:
    case Code::mix_high: return 6;
    case Code::divide:
    case Code::remainder:
    case Code::divide64: return 30;
    default: return 1;
    }
}

/// For each instruction, the first position to which it could move with all that it needs.
std::vector<std::uint32_t> find_earliest(const Program& program) {
    std::vector<std::uint32_t> earliest(program.code.size());
    std::uint32_t after_loop_mark = 0;
    std::uint32_t after_barrier = 0;
    for (std::uint32_t i = 0; i < program.code.size(); ++i) {
        const Instruction& instruction = program.code[i];
        earliest[i] = instruction.code == Code::load || instruction.code == Code::get ? after_barrier : after_loop_mark;
        for (const Ref argument : instruction.args) earliest[i] = std::max(earliest[i], earliest[index_of(argument)]);
        if (is_barrier(program, instruction)) after_barrier = i + 1;
        if (is_loop_mark(instruction.code)) after_loop_mark = i + 1;
    }
    return earliest;
}

/// The cost of each node, with all under it.
std::vector<std::uint64_t> find_costs(const Program& program, const Needs& needs) {
    std::vector<std::uint64_t> costs(needs.nodes().size());
    for (std::uint32_t i = 0; i < program.code.size(); ++i) costs[needs.node_of(i)] += cost_of(program.code[i].code);
    for (std::size_t node = costs.size(); node-- > 1;) costs[needs.nodes()[node].parent] += costs[node];
    return costs;
}

/// Conditions that are not worth a guard would hide those under them that are, so they are found and left out first.
Needs find_worthwhile_needs(const Program& program, std::uint32_t least_cost) {
    const std::vector<std::uint32_t> earliest = find_earliest(program);
    std::set<Condition> left_out;
    const Needs::Rule rule = [&](const Instruction& user, std::size_t position) -> Needs::Use {
        const std::optional<Condition> choice = Needs::choice(user, position);
        if (!choice || left_out.contains(*choice)) return {};
        return {.only_if = choice, .earliest = earliest[index_of(choice->flag)]};
    };
    const Needs all(program, rule);
    std::vector<std::uint64_t> costs = find_costs(program, all);
    std::map<Condition, std::uint64_t> totals;
    for (std::size_t node = 1; node < costs.size(); ++node) totals[all.nodes()[node].condition] += costs[node];
    for (const auto& [condition, total] : totals) {
        if (total < least_cost) left_out.insert(condition);
    }
    Needs needs(program, rule);
    costs = find_costs(program, needs);
    needs.dissolve([&](std::uint32_t node) { return costs[node] < least_cost; });
    return needs;
}

/// An order in which each value comes just before its first use, so that it is short-lived, and after the flags that
/// are to guard it. What reads or writes state keeps its place, and nothing enters or leaves a loop.
std::vector<std::uint32_t> order_by_demand(const Program& program, const Needs& needs) {
    std::vector<std::uint32_t> order;
    std::vector<bool> placed(program.code.size());
    const auto place = [&](std::uint32_t wanted) {
        for (std::vector<std::uint32_t> path{wanted}; !path.empty();) {
            const std::uint32_t index = path.back();
            const std::size_t before = path.size();
            const auto need = [&](Ref ref) {
                if (!placed[index] && !placed[index_of(ref)]) path.push_back(index_of(ref));
            };
            for (const Ref argument : std::views::reverse(program.code[index].args)) need(argument);
            for (const Condition& condition : needs.conditions_of(index)) need(condition.flag);
            if (path.size() != before) continue;
            if (!placed[index]) order.push_back(index);
            placed[index] = true;
            path.pop_back();
        }
    };
    std::uint32_t settled = 0;
    for (std::uint32_t i = 0; i < program.code.size(); ++i) {
        const Code code = program.code[i].code;
        while (is_loop_mark(code) && settled < i) place(settled++);
        if (!has_value(code) || code == Code::get || code == Code::load) place(i);
    }
    return order;
}

} // namespace

void add_guards(Program& program, std::uint32_t least_cost) {
    const Needs needs = find_worthwhile_needs(program, least_cost);
    Arranger::Plan plan{.program = program, .needs = needs};
    Arranger(plan, 0).arrange(order_by_demand(program, needs));
    reorder(program, plan.order);
}

} // namespace replay::kernels
