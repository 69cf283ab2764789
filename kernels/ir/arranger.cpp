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
            place && groups_[place->flag].size() > most_waiting)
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
    std::vector<Ref> inputs = program_.code[index].args;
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
    if (const std::optional<Update> update = as_update(index)) {
        groups_[update->condition.flag].updates[update->condition.value ? 1 : 0].push_back(*update);
        waiting_[index] = {.flag = update->condition.flag};
    } else if (awaited.empty()) {
        plan_.order.push_back(index);
    } else {
        groups_[*awaited.begin()].after.push_back(index);
        waiting_[index] = {.flag = *awaited.begin()};
    }
}

std::optional<Arranger::Update> Arranger::as_update(std::uint32_t index) {
    const Instruction instruction = program_.code[index];
    const auto usable = [&](Ref flag) { return plan_.popular_flags.contains(flag) && !waiting(flag); };
    const std::vector<Ref>& args = instruction.args;
    if (instruction.flag && (instruction.code == Code::bit_and || instruction.code == Code::bit_or)) {
        const bool deciding = instruction.code == Code::bit_or;
        for (std::size_t i = 0; i < 2; ++i) {
            if (!usable(args[i]) || waiting(args[1 - i])) continue;
            // The flag itself has the deciding value there.
            return Update{index, {.flag = args[i], .value = deciding}, args[i], args[1 - i]};
        }
    }
    if (instruction.code != Code::select || !usable(args[0])) return std::nullopt;
    // The arm that is likelier to stand should be `otherwise`: a register that holds, and not a constant that resets.
    const auto rank = [&](Ref arm) {
        if (waiting(arm) || program_[arm].code == Code::constant) return waiting(arm) ? 0 : 1;
        return program_[arm].code == Code::get ? 3 : 2;
    };
    const bool value = rank(args[1]) <= rank(args[2]);
    const Update update{index, {.flag = args[0], .value = value}, args[value ? 1 : 2], args[value ? 2 : 1]};
    const std::optional<Waiting> source = waiting(update.value);
    if (waiting(update.otherwise) || (source && (source->flag != args[0] || source->guard != value)))
        return std::nullopt;
    return update;
}

void Arranger::flush(Ref flag) {
    const Group group = std::move(groups_.extract(flag).mapped());
    for (const bool value : {true, false}) {
        const std::vector<std::uint32_t>& guarded = group.guarded[value ? 1 : 0];
        const std::vector<Update>& updates = group.updates[value ? 1 : 0];
        if (guarded.empty() && updates.size() < plan_.least_updates) {
            for (const Update& update : updates) plan_.order.push_back(update.index);
        } else if (!guarded.empty() || !updates.empty()) {
            write_guard({.flag = flag, .value = value}, guarded, updates);
        }
        for (const std::uint32_t index : guarded) waiting_.erase(index);
        for (const Update& update : updates) waiting_.erase(update.index);
    }
    // Nothing that still waits depends on these, so they start afresh, and may join other groups.
    for (const std::uint32_t index : group.after) waiting_.erase(index);
    for (const std::uint32_t index : group.after) add_own(index);
}

void Arranger::write_guard(const Condition& condition, std::span<const std::uint32_t> guarded,
                           std::span<const Update> updates) {
    for (const Update& update : updates) {
        program_.code[update.index].code = Code::copy;
        program_.code[update.index].args = {update.otherwise};
        plan_.order.push_back(update.index);
    }
    append({.code = Code::guard, .imm = Word{condition.value}, .args = {condition.flag}});
    Arranger(plan_, depth_ + 1).arrange(guarded);
    for (const Update& update : updates) append({.code = Code::update, .args = {Ref{update.index}, update.value}});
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
