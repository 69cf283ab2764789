#include "kernels/ir/facts.hpp"

namespace replay::kernels {
namespace {

bool has_constant(const Program& program, const Instruction& instruction, Code code) {
    return instruction.code == code && program[instruction.args[1]].code == Code::constant;
}

} // namespace

Facts::Facts(const Program& program, Ref flag, bool value) : program_(program) {
    const auto add = [&](Ref known, bool level) {
        const bool inverted = has_constant(program, program[known], Code::bit_xor);
        if (count_ < facts_.size()) facts_[count_++] = {inverted ? program[known].args[0] : known, level != inverted};
    };
    add(flag, value);
    for (std::size_t i = 0; i < count_; ++i) {
        const Instruction& instruction = program[facts_[i].flag];
        if (instruction.code != (facts_[i].value ? Code::bit_and : Code::bit_or)) continue;
        for (const Ref argument : instruction.args) add(argument, facts_[i].value);
    }
}

std::optional<bool> Facts::decide(Ref flag, int depth) const {
    const Instruction& instruction = program_[flag];
    if (has_constant(program_, instruction, Code::bit_xor)) {
        const std::optional<bool> plain = decide(instruction.args[0], depth);
        return plain ? std::optional(!*plain) : std::nullopt;
    }
    const bool compares = has_constant(program_, instruction, Code::equal);
    for (const Fact& fact : std::span(facts_).first(count_)) {
        if (fact.flag == flag) return fact.value;
        // A word that equals one constant equals no other.
        const Instruction& known = program_[fact.flag];
        if (compares && fact.value && has_constant(program_, known, Code::equal) && known.args[0] == instruction.args[0])
            return known.args[1] == instruction.args[1];
    }
    if (depth == 0 || (instruction.code != Code::bit_and && instruction.code != Code::bit_or)) return std::nullopt;
    const bool deciding = instruction.code == Code::bit_or;
    const std::optional<bool> left = decide(instruction.args[0], depth - 1);
    if (left == deciding) return deciding;
    const std::optional<bool> right = decide(instruction.args[1], depth - 1);
    return right == deciding || left ? right : std::nullopt;
}

} // namespace replay::kernels
