#include "kernels/ir/arranger.hpp"

#include <algorithm>

namespace replay::kernels {
namespace {

/// Without a bound, a long chain would move from group to group once for each of its links.
constexpr std::uint8_t most_tries = 8;
/// What waits keeps its inputs alive, which past this costs more than opening a guard again.
constexpr std::size_t most_waiting = 100;

} // namespace

bool is_barrier(const Program& program, const Instruction& instruction) {
    if (instruction.code == Code::set) return program.variables[instruction.imm].kind == Variable::Kind::temporary;
    return instruction.code == Code::store || is_loop_mark(instruction.code);
}

void Arranger::arrange(std::span<const std::uint32_t> instructions) {
    for (const std::uint32_t index : instructions) {
        const std::vector<Condition> conditions = plan_.needs.conditions_of(index);
        if (conditions.size() > depth_)
            add_guarded(index, std::span(conditions).first(conditions.size() - depth_));
        else
            add_own(index);
        if (const std::optional<Waiting> place = waiting(Ref{index});
            place && groups_[place->flag].after.size() > most_waiting)
            flush(place->flag);
    }
    flush_all();
}

std::optional<Arranger::Waiting> Arranger::waiting(Ref ref) const {
    const auto found = waiting_.find(index_of(ref));
    return found == waiting_.end() ? std::nullopt : std::optional(found->second);
}

/// `conditions` are those within this node, the innermost first.
void Arranger::add_guarded(std::uint32_t index, std::span<const Condition> conditions) {
    const Condition& outermost = conditions.back();
    Args inputs = program_.code[index].args;
    for (const Condition& condition : conditions) inputs.push_back(condition.flag);
    for (const Ref input : inputs) {
        for (auto source = waiting(input); source && (source->flag != outermost.flag || !source->guard);
             source = waiting(input))
            flush(source->flag);
    }
    groups_[outermost.flag].guarded[outermost.value ? 1 : 0].push_back(index);
    waiting_[index] = {.flag = outermost.flag, .guard = outermost.value};
}

void Arranger::add_own(std::uint32_t index) {
    const Instruction instruction = program_.code[index];
    if (is_barrier(program_, instruction)) flush_all();
    // It can wait behind one group at most, and an emit keeps its place among the others.
    const bool may_wait = instruction.code != Code::emit && ++plan_.tries[index] <= most_tries;
    std::set<Ref> awaited;
    while (true) {
        awaited.clear();
        for (const Ref argument : instruction.args) {
            if (const std::optional<Waiting> source = waiting(argument)) awaited.insert(source->flag);
        }
        if (awaited.size() <= (may_wait ? 1 : 0)) break;
        flush(*awaited.begin());
    }
    if (awaited.empty()) {
        plan_.order.push_back(index);
    } else {
        groups_[*awaited.begin()].after.push_back(index);
        waiting_[index] = {.flag = *awaited.begin()};
    }
}

void Arranger::flush(Ref flag) {
    const Group group = std::move(groups_.extract(flag).mapped());
    for (const bool value : {true, false}) {
        const std::vector<std::uint32_t>& guarded = group.guarded[value ? 1 : 0];
        if (!guarded.empty()) write_guard({.flag = flag, .value = value}, guarded);
        for (const std::uint32_t index : guarded) waiting_.erase(index);
    }
    // Nothing that still waits depends on these, so they start afresh, and may join other groups.
    for (const std::uint32_t index : group.after) waiting_.erase(index);
    for (const std::uint32_t index : group.after) add_own(index);
}

void Arranger::write_guard(const Condition& condition, std::span<const std::uint32_t> guarded) {
    append({.code = Code::guard, .imm = Word{condition.value}, .args = {condition.flag}});
    Arranger(plan_, depth_ + 1).arrange(guarded);
    append({.code = Code::guard_end, .imm = Word{condition.value}, .args = {condition.flag}});
}

void Arranger::flush_all() {
    while (!groups_.empty()) flush(groups_.begin()->first);
}

void Arranger::append(Instruction instruction) {
    plan_.order.push_back(static_cast<std::uint32_t>(program_.code.size()));
    program_.code.push_back(std::move(instruction));
}

} // namespace replay::kernels
