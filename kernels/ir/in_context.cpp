#include "kernels/ir/in_context.hpp"

#include "kernels/ir/facts.hpp"

#include <utility>

namespace replay::kernels {
namespace {

Needs::Use use_of(const Instruction& user, std::size_t position) {
    switch (user.code) {
    // These run even when their value is not needed, so an index or a divisor must always be right.
    case Code::load:
    case Code::load_rom:
    case Code::load_input: return {.always = true};
    case Code::divide:
    case Code::remainder: return {.always = position == 1};
    case Code::divide64: return {.always = position >= 2};
    case Code::bit_and:
    case Code::bit_or:
        if (!user.flag || position == 0) return {};
        return {.only_if = Condition{.flag = user.args[0], .value = user.code == Code::bit_and}};
    default: return {.only_if = Needs::choice(user, position)};
    }
}

} // namespace

Ref rewrite(Assembler& as, const Instruction& instruction, Args args) {
    switch (instruction.code) {
    case Code::constant: return instruction.flag ? as.flag(instruction.imm != 0) : as.word(instruction.imm);
    case Code::get: return as.get(instruction.imm);
    case Code::load:
    case Code::load_rom:
    case Code::load_input: return as.load(instruction.code, instruction.imm, args[0]);
    case Code::strobe: return as.strobe(args[0], instruction.imm != 0);
    case Code::parity: return as.parity(args[0]);
    case Code::divide64: return as.divide64(std::move(args), instruction.imm);
    case Code::select: return as.select(args[0], args[1], args[2]);
    case Code::store: as.store(instruction.imm, args[0], args[1], args[2], args[3]); break;
    case Code::set:
    case Code::emit: as.effect(instruction.code, instruction.imm, std::move(args)); break;
    case Code::loop:
    case Code::cycles:
        as.open(instruction.code, instruction.imm);
        for (const Word region : as.program().regions) as.outdate(region);
        break;
    case Code::repeat:
    case Code::next_cycle: as.close(instruction.code, args[0]); break;
    default: return as.op(instruction.code, args[0], args[1]);
    }
    return {};
}

Program simplify_in_context(const Program& program) {
    const Needs needs(program, use_of);
    Program result{static_cast<const ProgramFrame&>(program)};
    result.code.reserve(program.code.size());
    Assembler as(result);
    std::vector<Ref> moved_to(program.code.size());
    std::optional<Facts> facts;
    for (std::uint32_t i = 0, node_of_facts = Needs::root; i < program.code.size(); ++i) {
        const Instruction& instruction = program.code[i];
        if (needs.node_of(i) != Needs::root && (instruction.flag || instruction.code == Code::select)) {
            if (std::exchange(node_of_facts, needs.node_of(i)) != needs.node_of(i))
                facts.emplace(program, needs.conditions_of(i));
            const std::optional<bool> known = instruction.flag ? facts->decide(Ref{i}) : std::nullopt;
            const std::optional<Ref> passed = facts->passed_on(Ref{i});
            if (known || passed) {
                moved_to[i] = known ? as.flag(*known) : moved_to[index_of(*passed)];
                continue;
            }
        }
        Args args = instruction.args;
        for (Ref& argument : args) argument = moved_to[index_of(argument)];
        moved_to[i] = rewrite(as, instruction, std::move(args));
    }
    prune(result);
    return result;
}

} // namespace replay::kernels
