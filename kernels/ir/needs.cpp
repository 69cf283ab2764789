#include "kernels/ir/needs.hpp"

#include <algorithm>

namespace replay::kernels {
namespace {

constexpr std::uint32_t no_node = UINT32_MAX;
/// Keeps the work linear, and generated code within every compiler's limit on nesting.
constexpr std::uint32_t deepest = 32;

bool is_free(const Instruction& instruction) {
    return instruction.code == Code::constant || instruction.code == Code::get;
}

} // namespace

Needs::Needs(const Program& program, const Rule& rule) : node_of_(program.code.size(), no_node) {
    for (std::size_t i = program.code.size(); i-- > 0;) {
        const Instruction& user = program.code[i];
        if (node_of_[i] == no_node) node_of_[i] = root;
        while (nodes_[node_of_[i]].earliest > i) node_of_[i] = nodes_[node_of_[i]].parent;
        for (std::size_t position = 0; position < user.args.size(); ++position) {
            std::uint32_t& known = node_of_[index_of(user.args[position])];
            if (known == root || is_free(program[user.args[position]])) continue;
            const Use use = rule(user, position);
            std::uint32_t node = use.always ? root : node_of_[i];
            if (use.only_if) node = child(node, *use.only_if, use.earliest);
            known = known == no_node ? node : common(known, node);
        }
    }
}

std::optional<Condition> Needs::choice(const Instruction& user, std::size_t position) {
    const bool chooses = user.code == Code::select || user.code == Code::store || user.code == Code::emit;
    if (!chooses || position == 0) return std::nullopt;
    return Condition{.flag = user.args[0], .value = user.code != Code::select || position == 1};
}

std::uint32_t Needs::child(std::uint32_t parent, const Condition& condition, std::uint32_t earliest) {
    if (nodes_[parent].depth == deepest) return parent;
    for (std::uint32_t above = parent; above != root; above = nodes_[above].parent) {
        if (nodes_[above].condition.flag == condition.flag) return parent;
    }
    const auto [entry, added] = children_.try_emplace({parent, condition}, static_cast<std::uint32_t>(nodes_.size()));
    if (added) {
        nodes_.push_back({.parent = parent,
                          .depth = nodes_[parent].depth + 1,
                          .condition = condition,
                          .earliest = std::max(earliest, nodes_[parent].earliest)});
    }
    return entry->second;
}

std::uint32_t Needs::common(std::uint32_t a, std::uint32_t b) const {
    while (a != b) {
        std::uint32_t& deeper = nodes_[a].depth > nodes_[b].depth ? a : b;
        deeper = nodes_[deeper].parent;
    }
    return a;
}

void Needs::dissolve(const std::function<bool(std::uint32_t)>& unwanted) {
    for (std::uint32_t& node : node_of_) {
        while (node != root && unwanted(node)) node = nodes_[node].parent;
    }
}

std::vector<Condition> Needs::conditions_of(std::uint32_t instruction) const {
    std::vector<Condition> conditions;
    for (std::uint32_t node = node_of_[instruction]; node != root; node = nodes_[node].parent)
        conditions.push_back(nodes_[node].condition);
    return conditions;
}

} // namespace replay::kernels
