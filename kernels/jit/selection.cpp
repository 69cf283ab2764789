#include "kernels/jit/selection.hpp"

#include "design/netlist/history.hpp"
#include "kernels/jit/native_code.hpp"

#include <bit>
#include <cassert>

namespace replay::kernels {

using Xbyak::Operand;
using Xbyak::Reg32;
using Xbyak::Reg64;
using namespace Xbyak::util;

bool Selection::is_folded(Ref value) const {
    const Code code = program_[value].code;
    return lifetimes_[value].form == Lifetimes::Form::folded && code != Code::constant && code != Code::load;
}

std::optional<Word> Selection::constant_of(Ref value) const {
    return program_[value].code == Code::constant ? std::optional(program_[value].imm) : std::nullopt;
}

Selection::Subject Selection::subject_of(Ref value) const {
    const bool is_variable = lifetimes_[value].form == Lifetimes::Form::in_place;
    return {is_variable, is_variable ? program_[value].imm : index_of(value)};
}

void Selection::compute(Ref value) {
    const Code code = program_[value].code;
    registers_.define(result_of(value));
    // Loads leave the condition codes alone, and a choice has seen to them itself.
    if (code > Code::strobe && code != Code::select) tested_.reset();
    const bool is_xor = code == Code::bit_xor && !is_inversion(program_, program_[value]);
    if (code == Code::bit_or || is_xor || (code == Code::bit_and && program_[value].flag)) tested_ = subject_of(value);
}

Reg32 Selection::result_of(Ref value) {
    const Instruction& instruction = program_[value];
    switch (instruction.code) {
    case Code::get:
    case Code::load:
    case Code::load_rom:
    case Code::load_input: return loaded(instruction);
    case Code::copy:
    case Code::strobe: return registers_.overwritable(instruction.args[0]);
    case Code::shift_left:
    case Code::shift_right:
    case Code::signed_shift_right: return shifted(instruction);
    case Code::multiply_high:
    case Code::divide:
    case Code::remainder: return wide_product_or_quotient(instruction);
    case Code::divide64: return long_quotient(instruction);
    case Code::mix_low:
    case Code::mix_high: return mixed(instruction);
    case Code::select: return chosen(instruction);
    case Code::parity: {
        const Reg32 result = registers_.overwritable(instruction.args[0]);
        out_->popcnt(result, result);
        out_->and_(result, 1);
        return result;
    }
    default:
        if (is_inversion(program_, instruction)) return scaled(instruction.args[0], false, 1);
        for (std::size_t i = 0; instruction.code == Code::bit_and && i < 2; ++i)
            if (is_folded(instruction.args[i])) return conjunction(instruction.args[i], instruction.args[1 - i]);
        return is_comparison(instruction) ? truth_of(value, true) : combined(instruction);
    }
}

/// They are not both memory.
void Selection::combine(Code code, const Operand& into, const Place& with) {
    const auto write = [&](const auto& other) {
        if (code == Code::bit_and) out_->and_(into, other);
        if (code == Code::bit_or) out_->or_(into, other);
        if (code == Code::bit_xor) out_->xor_(into, other);
        if (code == Code::add) out_->add(into, other);
        if (code == Code::subtract) out_->sub(into, other);
    };
    if (with.is_constant())
        write(with.constant);
    else
        with.as_operand(write);
}

Reg32 Selection::combined(const Instruction& instruction) {
    const Code code = instruction.code;
    Ref a = instruction.args[0];
    Ref b = instruction.args[1];
    if (code != Code::subtract && (constant_of(a) || (registers_.is_spent(b) && !registers_.is_spent(a))))
        std::swap(a, b);
    const Place other = registers_.place_of(b);
    const bool is_byte = code == Code::bit_and && other.is_constant() && other.constant == UINT8_MAX;
    if (!constant_of(a) && other.is_constant() && (is_byte || code == Code::multiply)) {
        const bool is_spent = registers_.is_spent(a);
        const Place from = registers_.place_of(a);
        const Reg32 result = is_spent ? from.reg : registers_.temporary();
        if (!is_byte)
            from.as_operand([&](const Operand& word) { out_->imul(result, word, static_cast<int>(other.constant)); });
        else if (from.is_register())
            out_->movzx(result, from.reg.cvt8());
        else
            out_->movzx(result, byte[from.address]);
        return result;
    }
    const Reg32 result = registers_.overwritable(a);
    if (code != Code::multiply)
        combine(code, result, other);
    else if (other.is_constant())
        out_->imul(result, result, static_cast<int>(other.constant));
    else
        other.as_operand([&](const Operand& word) { out_->imul(result, word); });
    return result;
}

Reg32 Selection::shifted(const Instruction& instruction) {
    const std::optional<Word> count = constant_of(instruction.args[1]);
    if (!count) {
        registers_.claim(ecx);
        registers_.move(ecx, registers_.place_of(instruction.args[1]));
    }
    const Reg32 result = registers_.overwritable(instruction.args[0]);
    const auto write = [&](const auto& by) {
        if (instruction.code == Code::shift_left) out_->shl(result, by);
        if (instruction.code == Code::shift_right) out_->shr(result, by);
        if (instruction.code == Code::signed_shift_right) out_->sar(result, by);
    };
    if (count)
        write(static_cast<int>(*count % word_bits));
    else
        write(cl);
    return result;
}

Reg32 Selection::wide_product_or_quotient(const Instruction& instruction) {
    registers_.claim(eax);
    registers_.claim(edx);
    registers_.move(eax, registers_.place_of(instruction.args[0]));
    const Reg32 other = registers_.in_register(instruction.args[1]);
    if (instruction.code == Code::multiply_high) {
        out_->mul(other);
        return edx;
    }
    out_->xor_(edx, edx);
    out_->div(other);
    return instruction.code == Code::divide ? eax : edx;
}

Reg32 Selection::long_quotient(const Instruction& instruction) {
    for (const Reg32& reg : {eax, ecx, edx}) registers_.claim(reg);
    for (const auto& [whole, low] : {std::pair(rax, 0), std::pair(rcx, 2)}) {
        registers_.move(whole.cvt32(), registers_.place_of(instruction.args[low + 1]));
        registers_.move(edx, registers_.place_of(instruction.args[low]));
        out_->shl(whole, word_bits);
        out_->or_(whole, rdx);
    }
    out_->xor_(edx, edx);
    out_->div(rcx);
    const Reg64 whole = instruction.imm < 2 ? rax : rdx;
    if (instruction.imm % 2 != 0)
        out_->shr(whole, word_bits);
    else
        out_->mov(whole.cvt32(), whole.cvt32()); // A register that is an index must have no high half.
    return whole.cvt32();
}

Reg32 Selection::mixed(const Instruction& instruction) {
    const Reg32 result = combined({.code = Code::add, .args = instruction.args});
    const Reg32 high = registers_.temporary();
    const auto stir = [&](Word factor, int shift) {
        out_->imul(result, result, static_cast<int>(factor));
        out_->mov(high, result);
        out_->shr(high, shift);
        out_->xor_(result, high);
    };
    if (instruction.code == Code::mix_high) {
        stir(history::third, 16);
    } else {
        stir(history::first, 15);
        stir(history::second, 13);
    }
    return result;
}

Reg64 Selection::caller_field(std::size_t offset) {
    const Reg64 field = registers_.temporary().cvt64();
    out_->mov(field, qword[rsp]);
    out_->mov(field, qword[field + offset]);
    return field;
}

Xbyak::RegExp Selection::indexed(Word base, Ref index) {
    if (const std::optional<Word> known = constant_of(index)) return registers_.word_at(std::uint64_t{base} + *known);
    const Reg64 scaled = registers_.in_register(index).cvt64();
    return registers_.word_at(base) + scaled * sizeof(Word);
}

Reg32 Selection::loaded(const Instruction& instruction) {
    Xbyak::RegExp address;
    if (instruction.code == Code::get) {
        address = registers_.variable_at(instruction.imm);
    } else if (instruction.code == Code::load) {
        address = indexed(instruction.imm, instruction.args[0]);
    } else {
        const bool is_rom = instruction.code == Code::load_rom;
        const Reg64 index = registers_.in_register(instruction.args[0]).cvt64();
        const Reg64 words = caller_field(is_rom ? offsetof(NativeCaller, rom) : offsetof(NativeCaller, inputs));
        const Reg32 base = registers_.temporary();
        out_->mov(base, is_rom ? instruction.imm : 0);
        out_->lea(words, ptr[words + base.cvt64() * sizeof(Word)]);
        address = words + index * sizeof(Word);
    }
    const Reg32 result = registers_.temporary();
    out_->mov(result, dword[address]);
    return result;
}

When Selection::test(Ref value) {
    const Subject subject = subject_of(value);
    if (tested_ == subject) return When::not_zero;
    const Place place = constant_of(value) ? Place{.kind = Place::Kind::reg, .reg = registers_.in_register(value)}
                                           : registers_.place_of(value);
    if (place.is_register())
        out_->test(place.reg, place.reg);
    else
        out_->cmp(dword[place.address], 0);
    tested_ = subject;
    return When::not_zero;
}

When Selection::compare(const Instruction& comparison) {
    const bool is_equality = comparison.code == Code::equal;
    const bool masks = is_folded(comparison.args[0]);
    if (is_equality && !masks && constant_of(comparison.args[1]) == 0) return opposite(test(comparison.args[0]));
    tested_.reset();
    const auto& args = masks ? program_[comparison.args[0]].args : comparison.args;
    const Place right = registers_.place_of(args[1]);
    Place left = registers_.place_of(args[0]);
    if (left.is_constant() || (left.is_memory() && right.is_memory()))
        left = {.kind = Place::Kind::reg, .reg = registers_.in_register(args[0])};
    // Only the lowest: AMD's Zen takes dozens of cycles to load another byte of a word that has just been stored.
    const bool fits_byte = masks && right.is_constant() && right.constant <= UINT8_MAX;
    if (fits_byte && left.is_memory()) {
        out_->test(byte[left.address], right.constant);
    } else if (fits_byte) {
        out_->test(left.reg.cvt8(), right.constant);
    } else if (right.is_constant()) {
        left.as_operand(
            [&](const Operand& word) { masks ? out_->test(word, right.constant) : out_->cmp(word, right.constant); });
    } else if (masks) {
        const Reg32& reg = left.is_register() ? left.reg : right.reg;
        (left.is_register() ? right : left).as_operand([&](const Operand& word) { out_->test(word, reg); });
    } else {
        left.as_operand([&](const Operand& a) { right.as_operand([&](const Operand& b) { out_->cmp(a, b); }); });
    }
    return is_equality ? When::zero : comparison.code == Code::less ? When::below : When::less;
}

When Selection::condition(Ref flag) {
    if (!is_folded(flag)) return test(flag);
    const Instruction& instruction = program_[flag];
    return is_comparison(instruction) ? compare(instruction) : opposite(condition(instruction.args[0]));
}

/// 1 if a comparison has this value, and otherwise 0. If it `is_loose`, only the lowest bit is right.
Reg32 Selection::truth_of(Ref flag, bool value, bool is_loose) {
    const Instruction& comparison = program_[flag];
    if (is_folded(comparison.args[0])) {
        const Instruction& masked = program_[comparison.args[0]];
        const std::optional<Word> bit = constant_of(masked.args[1]);
        if (bit && std::has_single_bit(*bit) && (!value || is_loose)) {
            const int shift = std::countr_zero(*bit);
            const Reg32 result = registers_.overwritable(masked.args[0]);
            if (shift != 0) out_->shr(result, shift);
            if (value) out_->not_(result);
            if (!is_loose && program_[masked.args[0]].possible >> shift > 1) out_->and_(result, 1);
            return result;
        }
    }
    const Reg32 result = registers_.temporary();
    const bool is_known = tested_ == subject_of(comparison.args[0]) && comparison.code == Code::equal &&
                          constant_of(comparison.args[1]) == 0;
    if (!is_loose && !is_known) {
        out_->xor_(result, result);
        tested_.reset();
    }
    const When when = compare(comparison);
    out_.set_if(value ? when : opposite(when), result);
    if (!is_loose && is_known) out_->movzx(result, result.cvt8());
    return result;
}

Reg32 Selection::conjunction(Ref folded, Ref other) {
    const Place mask = registers_.place_of(other);
    bool value = true;
    for (; is_folded(folded) && !is_comparison(program_[folded]); value = !value) folded = program_[folded].args[0];
    const Reg32 result = is_folded(folded) ? truth_of(folded, value, true) : registers_.overwritable(folded);
    if (!is_folded(folded) && !value) out_->not_(result);
    combine(Code::bit_and, result, mask);
    return result;
}

/// `factor` if the flag has this value, and otherwise 0.
Reg32 Selection::scaled(Ref flag, bool value, Word factor) {
    for (; is_folded(flag) && !is_comparison(program_[flag]); value = !value) flag = program_[flag].args[0];
    const Instruction& test = program_[flag];
    if (is_folded(flag) && !value && factor != 1 && test.code == Code::equal && constant_of(test.args[1]) == 0 &&
        !is_folded(test.args[0])) {
        // Negating sets the carry unless the word is 0.
        const Reg32 result = registers_.overwritable(test.args[0]);
        out_->neg(result);
        out_->sbb(result, result);
        if (factor != ~Word{0}) out_->and_(result, factor);
        tested_.reset();
        return result;
    }
    const Reg32 result = is_folded(flag) ? truth_of(flag, value) : registers_.overwritable(flag);
    if (!is_folded(flag) && !value) out_->xor_(result, 1);
    if (factor == ~Word{0})
        out_->neg(result);
    else if (!std::has_single_bit(factor))
        out_->imul(result, result, static_cast<int>(factor));
    else if (factor == 2)
        out_->add(result, result);
    else if (factor != 1)
        out_->shl(result, std::countr_zero(factor));
    tested_.reset();
    return result;
}

Reg32 Selection::chosen(const Instruction& instruction) {
    const Ref flag = instruction.args[0];
    Ref taken = instruction.args[1];
    Ref otherwise = instruction.args[2];
    if (constant_of(taken) && constant_of(otherwise) == 0) return scaled(flag, true, program_[taken].imm);
    if (constant_of(otherwise) && constant_of(taken) == 0) return scaled(flag, false, program_[otherwise].imm);
    if (constant_of(otherwise) == 0 && !is_folded(flag)) {
        tested_.reset();
        return combined({.code = Code::multiply, .args = {flag, taken}});
    }
    const bool swaps = constant_of(taken) || (!constant_of(otherwise) && registers_.is_spent(taken));
    if (swaps) std::swap(taken, otherwise);
    const Place other = constant_of(taken) ? Place{.kind = Place::Kind::reg, .reg = registers_.in_register(taken)}
                                           : registers_.place_of(taken);
    const bool clears = constant_of(otherwise) == 0 && tested_ != subject_of(flag);
    const Reg32 result = clears ? registers_.temporary() : registers_.overwritable(otherwise);
    if (clears) {
        out_->xor_(result, result);
        tested_.reset();
    }
    const When when = condition(flag);
    other.as_operand([&](const Operand& word) { out_.move_if(swaps ? opposite(when) : when, result, word); });
    return result;
}

void Selection::write_to(const Xbyak::RegExp& address, Ref value) {
    if (const std::optional<Word> known = constant_of(value))
        out_->mov(dword[address], *known);
    else
        out_->mov(dword[address], registers_.in_register(value));
}

void Selection::set(const Instruction& instruction) {
    const Ref value = instruction.args[0];
    const Xbyak::RegExp address = registers_.variable_at(instruction.imm);
    const Ref operand = is_folded(value) ? program_[value].args[1] : value;
    const Place from = constant_of(operand) ? registers_.place_of(operand)
                                            : Place{.kind = Place::Kind::reg, .reg = registers_.in_register(operand)};
    if (is_folded(value))
        combine(program_[value].code, dword[address], from);
    else
        write_to(address, value);
    if (is_folded(value) || tested_ == Subject(true, instruction.imm)) tested_.reset();
    registers_.note_set(instruction.imm, is_folded(value) ? Place() : from);
}

void Selection::store(const Instruction& instruction) {
    const auto& args = instruction.args;
    assert(constant_of(args[0]));
    if (constant_of(args[0]) == 0 || constant_of(args[3]) == 0) return;
    const Xbyak::RegExp address = indexed(instruction.imm, args[1]);
    if (constant_of(args[3]) == ~Word{0}) return write_to(address, args[2]);
    const Place mask = registers_.place_of(args[3]);
    const Place data = registers_.place_of(args[2]);
    const Reg32 flipped = registers_.temporary();
    out_->mov(flipped, dword[address]);
    combine(Code::bit_xor, flipped, data);
    combine(Code::bit_and, flipped, mask);
    out_->xor_(dword[address], flipped);
    tested_.reset();
}

} // namespace replay::kernels
