#include "kernels/ir/guards.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>

namespace replay::kernels {
namespace {

constexpr std::uint32_t none = UINT32_MAX;
constexpr std::uint32_t root = 0;
/// Keeps generated code within every compiler's limit on nesting.
constexpr std::uint32_t deepest = 32;

using Condition = std::pair<Ref, bool>;

/// Nested conditions. An instruction belongs to the innermost node under which all its uses lie.
class Tree {
public:
    struct Node {
        std::uint32_t parent;
        std::uint32_t depth;
        Condition condition;
        std::uint32_t earliest; ///< The first position at which all its conditions can be known.
    };
    const Node& operator[](std::uint32_t node) const { return nodes_[node]; }
    std::uint32_t size() const { return static_cast<std::uint32_t>(nodes_.size()); }

    std::uint32_t child(std::uint32_t parent, const Condition& condition, std::uint32_t earliest) {
        if (nodes_[parent].depth == deepest) return parent;
        for (std::uint32_t above = parent; above != root; above = nodes_[above].parent) {
            if (nodes_[above].condition.first == condition.first) return parent;
        }
        const auto [entry, added] = children_.try_emplace({parent, condition}, size());
        if (added)
            nodes_.push_back({.parent = parent,
                              .depth = nodes_[parent].depth + 1,
                              .condition = condition,
                              .earliest = std::max(earliest, nodes_[parent].earliest)});
        return entry->second;
    }

    std::uint32_t common(std::uint32_t a, std::uint32_t b) const {
        while (a != b) {
            std::uint32_t& deeper = nodes_[a].depth > nodes_[b].depth ? a : b;
            deeper = nodes_[deeper].parent;
        }
        return a;
    }

    std::uint32_t ancestor(std::uint32_t node, std::uint32_t depth) const {
        while (nodes_[node].depth > depth) node = nodes_[node].parent;
        return node;
    }

private:
    std::vector<Node> nodes_{Node{}};
    std::map<std::pair<std::uint32_t, Condition>, std::uint32_t> children_;
};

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

struct Needs {
    Tree tree;
    std::vector<std::uint32_t> node_of;
    std::vector<std::uint64_t> cost; ///< Of each node, with all under it.
};

/// With `allowed` null, every condition is.
Needs find_needs(const Program& program, const std::set<Condition>* allowed) {
    Needs needs{.node_of = std::vector(program.code.size(), none)};
    const std::vector<std::uint32_t> earliest = find_earliest(program);
    for (std::size_t i = program.code.size(); i-- > 0;) {
        const Instruction& instruction = program.code[i];
        if (needs.node_of[i] == none || cost_of(instruction.code) == 0) needs.node_of[i] = root;
        while (needs.tree[needs.node_of[i]].earliest > i) needs.node_of[i] = needs.tree[needs.node_of[i]].parent;
        const bool conditional =
            instruction.code == Code::select || instruction.code == Code::store || instruction.code == Code::emit;
        for (std::size_t position = 0; position < instruction.args.size(); ++position) {
            const std::uint32_t argument = index_of(instruction.args[position]);
            if (cost_of(program.code[argument].code) == 0) continue;
            std::uint32_t node = needs.node_of[i];
            const Condition condition{instruction.args[0], instruction.code != Code::select || position == 1};
            if (conditional && position > 0 && (allowed == nullptr || allowed->contains(condition)))
                node = needs.tree.child(node, condition, earliest[index_of(condition.first)]);
            std::uint32_t& known = needs.node_of[argument];
            known = known == none ? node : needs.tree.common(known, node);
        }
    }
    needs.cost.resize(needs.tree.size());
    for (std::size_t i = 0; i < program.code.size(); ++i) needs.cost[needs.node_of[i]] += cost_of(program.code[i].code);
    for (std::uint32_t node = needs.tree.size(); node-- > 1;) needs.cost[needs.tree[node].parent] += needs.cost[node];
    return needs;
}

/// Conditions that are not worth a guard would hide those under them that are, so they are found and left out first.
Needs find_worthwhile_needs(const Program& program, std::uint32_t least_cost) {
    const Needs all = find_needs(program, nullptr);
    std::map<Condition, std::uint64_t> totals;
    for (std::uint32_t node = 1; node < all.tree.size(); ++node) totals[all.tree[node].condition] += all.cost[node];
    std::set<Condition> allowed;
    for (const auto& [condition, total] : totals) {
        if (total >= least_cost) allowed.insert(condition);
    }
    Needs needs = find_needs(program, &allowed);
    for (std::uint32_t& node : needs.node_of) {
        while (node != root && needs.cost[node] < least_cost) node = needs.tree[node].parent;
    }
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
            const std::uint32_t node = needs_.node_of[index];
            if (needs_.tree[node].depth > depth_)
                add_guarded(index, needs_.tree[needs_.tree.ancestor(node, depth_ + 1)].condition);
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

    void add_guarded(std::uint32_t index, const Condition& condition) {
        if (const std::optional<Waiting> flag = waiting(condition.first)) flush(flag->flag);
        for (const Ref argument : std::vector(program_.code[index].args)) {
            const std::optional<Waiting> source = waiting(argument);
            if (source && (source->flag != condition.first || source->after)) flush(source->flag);
        }
        groups_[condition.first].guarded[condition.second ? 1 : 0].push_back(index);
        waiting_[index] = {.flag = condition.first, .after = false};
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
            for (std::uint32_t node = needs.node_of[index]; node != root; node = needs.tree[node].parent)
                need(needs.tree[node].condition.first);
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
