// Finds the conditions under which each node of the graph is needed.
#include "kernels/activity/graph.hpp"

#include <algorithm>
#include <ranges>

namespace replay::kernels {
namespace {

/// A condition that holds more often than this is no reason for a branch.
constexpr double most_share = 0.9;
constexpr std::size_t most_conditions = 12;

/// Whether a wrong value of this argument could fault. Any value keeps to the bits that it may have set.
bool must_be_right(const Program& program, const Instruction& user, std::size_t position) {
    const std::uint64_t last = std::uint64_t{user.imm} + program[user.args[position]].possible;
    switch (user.code) {
    case Code::load: return last >= program.image_words;
    case Code::load_rom: return last >= program.rom.size();
    case Code::load_input: return true;
    case Code::divide:
    case Code::remainder: return position == 1;
    case Code::divide64: return position >= 2;
    default: return false;
    }
}

} // namespace

/// Adds a condition and those that follow from it, if they are worth a branch.
void Graph::add_condition(std::vector<Condition>& conditions, const Condition& added) const {
    boost::container::small_vector<Condition, 16> found{plain(added.flag, added.value)};
    for (std::size_t i = 0; i < found.size(); ++i) {
        const Condition condition = found[i];
        const Instruction& flag = program_[condition.flag];
        if (found.size() < most_conditions && flag.code == (condition.value ? Code::bit_and : Code::bit_or)) {
            for (const Ref argument : flag.args) found.push_back(plain(argument, condition.value));
        }
        if ((share(condition) <= most_share || is_domain(condition)) && std::ranges::count(conditions, condition) == 0)
            conditions.push_back(condition);
    }
    if (conditions.size() <= most_conditions) return;
    std::ranges::stable_sort(conditions, {},
                             [&](const Condition& condition) { return is_domain(condition) ? -1 : share(condition); });
    conditions.resize(most_conditions);
}

/// Notes that a value is needed under these conditions, of which it can use those that are known before it.
void Graph::add_need(Ref value, std::vector<Condition> conditions, std::vector<bool>& is_used) {
    const std::uint32_t index = index_of(value);
    Node& node = nodes_[index];
    if (is_used[index]) {
        std::erase_if(node.needed,
                      [&](const Condition& condition) { return std::ranges::count(conditions, condition) == 0; });
        return;
    }
    is_used[index] = true;
    std::erase_if(conditions, [&](const Condition& condition) {
        const Node& flag = nodes_[index_of(condition.flag)];
        return positions_[index_of(condition.flag)] >= positions_[index] ||
               (flag.is_read_at_use && flag.section != node.section);
    });
    node.needed = std::move(conditions);
}

void Graph::find_needs() {
    std::vector<bool> is_used(size());
    for (const Section& section : std::views::reverse(sections_)) {
        if (section.mark) {
            for (const Ref flag : program_.code[*section.mark].args) add_need(flag, {}, is_used);
        }
        for (const std::uint32_t node : std::views::reverse(section.nodes)) {
            const Instruction& user = program_.code[node];
            std::optional<Ref>& domain = nodes_[node].domain;
            const auto is_strobe = [&](const Condition& condition) { return is_domain(condition); };
            if (const auto found = std::ranges::find_if(nodes_[node].needed, is_strobe);
                found != nodes_[node].needed.end())
                domain = found->flag;
            std::erase_if(nodes_[node].needed, is_strobe);
            // A domain is never entered without its strobe, whereas other conditions may go untested.
            std::vector<Condition> certain;
            if (domain) certain.push_back({*domain, true});
            if (domain) add_need(*domain, {}, is_used);
            std::vector<Condition> needed = certain;
            needed.insert(needed.end(), nodes_[node].needed.begin(), nodes_[node].needed.end());
            for (const Condition& condition : nodes_[node].required) {
                add_need(condition.flag, needed, is_used);
                add_condition(needed, condition);
            }
            if (!has_value(user.code)) add_need(Ref{node}, needed, is_used);
            std::erase_if(nodes_[node].needed, is_strobe);
            for (std::size_t i = 0; i < user.args.size(); ++i) {
                if (program_[user.args[i]].code == Code::constant || nodes_[index_of(user.args[i])].is_read_at_use)
                    continue;
                std::vector<Condition> conditions = must_be_right(program_, user, i) ? certain : needed;
                if (i != 0 && user.code == Code::select) add_condition(conditions, {user.args[0], i == 1});
                if (i != 0 && is_junction(user)) add_condition(conditions, {user.args[0], user.code == Code::bit_and});
                add_need(user.args[i], std::move(conditions), is_used);
            }
        }
    }
}

} // namespace replay::kernels
