#include "kernels/ir/facts.hpp"

#include <algorithm>

namespace replay::kernels {
namespace {

constexpr int most_steps = 24;

bool has_constant(const Program& program, const Instruction& instruction, Code code) {
    return instruction.code == code && program[instruction.args[1]].code == Code::constant;
}

bool is_junction(const Instruction& instruction) {
    return instruction.flag && (instruction.code == Code::bit_and || instruction.code == Code::bit_or);
}

std::uint64_t bit_of(Ref ref) { return std::uint64_t{1} << index_of(ref) % 64; }

} // namespace

Facts::Facts(const Program& program, std::span<const Condition> given) : program_(program) {
    const auto add = [&](Ref flag, bool value) {
        const bool inverted = has_constant(program, program[flag], Code::bit_xor);
        const Condition fact{.flag = inverted ? program[flag].args[0] : flag, .value = value != inverted};
        if (count_ == facts_.size() ||
            ((flags_ & bit_of(fact.flag)) != 0 && std::ranges::count(std::span(facts_).first(count_), fact) != 0))
            return;
        facts_[count_++] = fact;
        flags_ |= bit_of(fact.flag);
    };
    for (const Condition& condition : given) add(condition.flag, condition.value);
    for (std::size_t i = 0; i < count_; ++i) {
        const Instruction& instruction = program[facts_[i].flag];
        const bool is_equality = facts_[i].value && has_constant(program, instruction, Code::equal);
        if (is_equality) compared_ |= bit_of(instruction.args[0]);
        earliest_ = std::min(earliest_, is_equality ? instruction.args[0] : facts_[i].flag);
        if (instruction.code != (facts_[i].value ? Code::bit_and : Code::bit_or)) continue;
        for (const Ref argument : instruction.args) add(argument, facts_[i].value);
    }
}

std::optional<bool> Facts::decide(Ref flag) const {
    int steps = most_steps;
    return decide(flag, steps);
}

std::optional<bool> Facts::decide(Ref flag, int& steps) const {
    if (flag < earliest_) return std::nullopt;
    const Instruction& instruction = program_[flag];
    if (has_constant(program_, instruction, Code::bit_xor)) {
        const std::optional<bool> plain = decide(instruction.args[0], steps);
        return plain ? std::optional(!*plain) : std::nullopt;
    }
    const bool compares = instruction.code == Code::equal && (compared_ & bit_of(instruction.args[0])) != 0 &&
                          has_constant(program_, instruction, Code::equal);
    for (const Condition& fact : std::span(facts_).first(compares || (flags_ & bit_of(flag)) != 0 ? count_ : 0)) {
        if (fact.flag == flag) return fact.value;
        if (!compares || !fact.value) continue;
        // A word that equals one constant equals no other.
        const Instruction& known = program_[fact.flag];
        if (has_constant(program_, known, Code::equal) && known.args[0] == instruction.args[0])
            return known.args[1] == instruction.args[1];
    }
    if (!is_junction(instruction) || --steps < 0) return std::nullopt;
    const bool deciding = instruction.code == Code::bit_or;
    const std::optional<bool> left = decide(instruction.args[0], steps);
    if (left == deciding) return deciding;
    const std::optional<bool> right = decide(instruction.args[1], steps);
    return right == deciding || left ? right : std::nullopt;
}

std::optional<Ref> Facts::passed_on(Ref ref) const {
    const Instruction& instruction = program_[ref];
    if (instruction.code == Code::select) {
        if (const std::optional<bool> known = decide(instruction.args[0])) return instruction.args[*known ? 1 : 2];
    }
    for (std::size_t i = 0; i < 2 && is_junction(instruction); ++i) {
        if (decide(instruction.args[i]) == (instruction.code == Code::bit_and)) return instruction.args[1 - i];
    }
    return std::nullopt;
}

} // namespace replay::kernels
