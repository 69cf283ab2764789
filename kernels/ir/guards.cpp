#include "kernels/ir/guards.hpp"

#include "kernels/ir/needs.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <unordered_map>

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

/// Whether nothing may move across it.
bool is_barrier(const Program& program, const Instruction& instruction) {
    if (instruction.code == Code::set) return program.variables[instruction.imm].kind == Variable::Kind::temporary;
    return instruction.code == Code::store || is_loop_mark(instruction.code);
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

/// Orders the instructions of one node. Those of its children wait until something needs them, and so does what only
/// consumes their results, so that each guard opens as seldom as it can.
class Arranger {
public:
    Arranger(Program& program, const Needs& needs, std::uint32_t depth, std::vector<std::uint32_t>& order)
        : program_(program), needs_(needs), depth_(depth), order_(order) {}

    void arrange(std::span<const std::uint32_t> instructions) {
        for (const std::uint32_t index : instructions) {
            const std::vector<Condition> conditions = needs_.conditions_of(index);
            if (conditions.size() > depth_)
                add_guarded(index, std::span(conditions).first(conditions.size() - depth_));
            else
                add_own(index);
        }
        flush_all();
    }

private:
    struct Group {
        std::array<std::vector<std::uint32_t>, 2> guarded; ///< By the flag's value.
        std::vector<std::uint32_t> after;
    };
    struct Waiting {
        Ref flag;
        bool after;
    };

    std::optional<Waiting> waiting(Ref ref) const {
        const auto found = waiting_.find(index_of(ref));
        return found == waiting_.end() ? std::nullopt : std::optional(found->second);
    }

    /// `conditions` are those within this node, the innermost first.
    void add_guarded(std::uint32_t index, std::span<const Condition> conditions) {
        const Condition& outermost = conditions.back();
        std::vector<Ref> inputs = program_.code[index].args;
        for (const Condition& condition : conditions) inputs.push_back(condition.flag);
        for (const Ref input : inputs) {
            const std::optional<Waiting> source = waiting(input);
            if (source && (source->flag != outermost.flag || source->after)) flush(source->flag);
        }
        groups_[outermost.flag].guarded[outermost.value ? 1 : 0].push_back(index);
        waiting_[index] = {.flag = outermost.flag, .after = false};
    }

    void add_own(std::uint32_t index) {
        const Instruction instruction = program_.code[index];
        if (is_barrier(program_, instruction)) flush_all();
        const bool may_wait = instruction.code != Code::emit;
        std::optional<Ref> kept;
        for (const Ref argument : instruction.args) {
            const std::optional<Waiting> source = waiting(argument);
            if (!source || source->flag == kept) continue;
            if (may_wait && !kept)
                kept = source->flag;
            else
                flush(source->flag);
        }
        if (!kept) {
            order_.push_back(index);
            return;
        }
        groups_[*kept].after.push_back(index);
        waiting_[index] = {.flag = *kept, .after = true};
    }

    void flush(Ref flag) {
        const Group group = std::move(groups_.extract(flag).mapped());
        for (const Word value : {1U, 0U}) {
            if (group.guarded[value].empty()) continue;
            add_mark(Code::guard, flag, value);
            Arranger(program_, needs_, depth_ + 1, order_).arrange(group.guarded[value]);
            add_mark(Code::guard_end, flag, value);
            for (const std::uint32_t index : group.guarded[value]) waiting_.erase(index);
        }
        for (const std::uint32_t index : group.after) {
            order_.push_back(index);
            waiting_.erase(index);
        }
    }

    void flush_all() {
        while (!groups_.empty()) flush(groups_.begin()->first);
    }

    void add_mark(Code code, Ref flag, Word value) {
        order_.push_back(static_cast<std::uint32_t>(program_.code.size()));
        program_.code.push_back({.code = code, .imm = value, .args = {flag}});
    }

    Program& program_;
    const Needs& needs_;
    std::uint32_t depth_;
    std::vector<std::uint32_t>& order_;
    std::map<Ref, Group> groups_;
    std::unordered_map<std::uint32_t, Waiting> waiting_;
};

/// A flag may have been written after the work that it is to guard. This order has it before.
std::vector<std::uint32_t> flags_first(const Program& program, const Needs& needs) {
    std::vector<std::uint32_t> order;
    std::vector<bool> placed(program.code.size());
    for (std::uint32_t next = 0; next < program.code.size(); ++next) {
        std::vector<std::uint32_t> path{next};
        while (!path.empty()) {
            const std::uint32_t index = path.back();
            const std::size_t before = path.size();
            const auto need = [&](Ref ref) {
                if (!placed[index] && !placed[index_of(ref)]) path.push_back(index_of(ref));
            };
            for (const Ref argument : program.code[index].args) need(argument);
            for (const Condition& condition : needs.conditions_of(index)) need(condition.flag);
            if (path.size() != before) continue;
            if (!placed[index]) order.push_back(index);
            placed[index] = true;
            path.pop_back();
        }
    }
    return order;
}

} // namespace

void add_guards(Program& program, std::uint32_t least_cost) {
    const Needs needs = find_worthwhile_needs(program, least_cost);
    std::vector<std::uint32_t> order;
    Arranger(program, needs, 0, order).arrange(flags_first(program, needs));
    reorder(program, order);
}

} // namespace replay::kernels
