#include "kernels/ir/assembler.hpp"

#include <bit>
#include <cassert>

namespace replay::kernels {
namespace {

bool commutes(Code code) {
    return (code >= Code::bit_and && code <= Code::add) || code == Code::multiply || code == Code::multiply_high ||
           code == Code::equal;
}

} // namespace

std::size_t Assembler::Hash::operator()(const Instruction& instruction) const {
    std::size_t hash = static_cast<std::size_t>(instruction.code) << word_bits | instruction.imm;
    for (const Ref argument : instruction.args) hash = hash * 0x9e3779b97f4a7c15 + index_of(argument);
    return hash;
}

std::optional<Word> Assembler::constant_of(Ref ref) const {
    return program_[ref].code == Code::constant ? std::optional(program_[ref].imm) : std::nullopt;
}

Ref Assembler::append(Instruction instruction, Word possible) {
    instruction.possible = instruction.flag ? possible & 1U : possible;
    program_.code.push_back(std::move(instruction));
    return static_cast<Ref>(program_.code.size() - 1);
}

Ref Assembler::intern(Instruction instruction, Word possible) {
    if (const auto found = known_.find(instruction); found != known_.end()) return *found;
    return *known_.insert(append(std::move(instruction), possible)).first;
}

Ref Assembler::op(Code code, Ref a, Ref b) {
    assert(is_flag(a) == is_flag(b));
    const auto rank = [&](Ref ref) { return std::pair(constant_of(ref).has_value(), ref); };
    if (commutes(code) && rank(a) > rank(b)) std::swap(a, b);
    if (const std::optional<Ref> simpler = simplify(code, a, b)) return *simpler;
    const bool gives_flag = is_flag(a) || code >= Code::equal;
    const Word bits = possible_result(code, a, b);
    if (bits == 0) return gives_flag ? flag(false) : word(0);
    return intern({.code = code, .flag = gives_flag, .args = {a, b}}, bits);
}

Ref Assembler::select(Ref condition, Ref if_set, Ref if_clear) {
    assert(is_flag(condition) && is_flag(if_set) == is_flag(if_clear));
    if (const std::optional<Ref> simpler = simplify_select(condition, if_set, if_clear)) return *simpler;
    return intern({.code = Code::select, .flag = is_flag(if_set), .args = {condition, if_set, if_clear}},
                  possible(if_set) | possible(if_clear));
}

Ref Assembler::parity(Ref value) {
    if (const std::optional<Word> known = constant_of(value)) return flag(std::popcount(*known) % 2 != 0);
    if (std::has_single_bit(possible(value))) return test(value);
    return intern({.code = Code::parity, .flag = true, .args = {value}}, 1);
}

Ref Assembler::strobe(Ref flag, bool is_edge) {
    if (!program_.has_strobes || constant_of(flag)) return flag;
    return intern({.code = Code::strobe, .flag = true, .imm = Word{is_edge}, .args = {flag}}, 1);
}

std::uint32_t Assembler::add_variable(const Variable& variable) {
    program_.variables.push_back(variable);
    return static_cast<std::uint32_t>(program_.variables.size() - 1);
}

Ref Assembler::get(std::uint32_t variable) {
    const Variable& source = program_.variables[variable];
    Instruction instruction{.code = Code::get, .flag = source.flag, .imm = variable};
    if (source.kind == Variable::Kind::temporary) return append(std::move(instruction), source.possible);
    return intern(std::move(instruction), source.possible);
}

Ref Assembler::load(Code code, Word base, Ref index) {
    Instruction instruction{.code = code, .imm = base, .args = {index}};
    if (const auto earlier = known_.find(instruction); earlier != known_.end() && code == Code::load) {
        if (index_of(*earlier) < stored_[base]) known_.erase(earlier);
    }
    return intern(std::move(instruction), ~Word{0});
}

void Assembler::store(Word base, Ref condition, Ref index, Ref data, Ref mask) {
    effect(Code::store, base, {condition, index, data, mask});
    outdate(base);
}

void Assembler::effect(Code code, Word imm, Args args) {
    append({.code = code, .imm = imm, .args = std::move(args)}, 0);
}

void Assembler::open(Code code, Word most_turns) {
    if (code == Code::cycles) forget_from(0, false);
    open_loops_.push_back(program_.code.size());
    effect(code, most_turns, {});
}

void Assembler::close(Code code, Ref condition) {
    effect(code, 0, {condition});
    forget_from(open_loops_.back(), false);
    open_loops_.pop_back();
}

void Assembler::forget_from(std::size_t position, bool constants_too) {
    const auto goes = [&](Ref ref) { return index_of(ref) >= position && (constants_too || !constant_of(ref)); };
    if (program_.code.size() - position > known_.size() / 4) return void(erase_if(known_, goes));
    for (auto i = static_cast<std::uint32_t>(position); i < program_.code.size(); ++i)
        if (goes(Ref{i})) known_.erase(Ref{i});
}

void Assembler::roll_back(const Mark& mark) {
    forget_from(mark.instructions, true);
    program_.code.resize(mark.instructions);
    program_.variables.resize(mark.variables);
    stored_ = mark.stored;
    while (!open_loops_.empty() && open_loops_.back() >= mark.instructions) open_loops_.pop_back();
}

} // namespace replay::kernels
