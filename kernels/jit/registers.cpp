#include "kernels/jit/registers.hpp"

#include <algorithm>

namespace replay::kernels {
namespace {

using Xbyak::Reg32;
using Xbyak::util::dword;
using Form = Lifetimes::Form;

/// Those that need no prefix come first.
constexpr std::array allocatable{0, 1, 2, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
/// In instructions.
constexpr std::uint32_t copy_life = 48;

Place in(const Reg32& reg) { return {.kind = Place::Kind::reg, .reg = reg}; }
Place at(const Xbyak::RegExp& address) { return {.kind = Place::Kind::memory, .address = address}; }

} // namespace

Registers::Registers(const Program& program, const Lifetimes& lifetimes, CodeLayers& out, const Window& window)
    : program_(program), lifetimes_(lifetimes), out_(out), window_(window), slot_of_(program.code.size(), no_position) {
}

void Registers::finish() {
    for (Holding& holding : state_)
        if (holding.value != no_position && lifetimes_[Ref{holding.value}].last <= position_)
            holding.value = no_position;
    while (!taken_slots_.empty() && taken_slots_.front().first <= position_) {
        std::ranges::pop_heap(taken_slots_, std::greater());
        spare_slots_.push_back(taken_slots_.back().second);
        taken_slots_.pop_back();
    }
    locked_ = 0;
    ++position_;
}

Reg32 Registers::lock(int index) {
    locked_ |= 1U << index;
    return Reg32(index);
}

std::optional<int> Registers::find(Ref value) const {
    const bool is_variable = lifetimes_[value].form == Form::in_place;
    for (const int index : allocatable)
        if (is_variable ? state_[index].variable == program_[value].imm : state_[index].value == index_of(value))
            return index;
    return std::nullopt;
}

Xbyak::RegExp Registers::word_at(std::uint64_t offset) {
    if (const std::optional<Xbyak::RegExp> address = window_.at(offset)) return *address;
    const Xbyak::Reg64 far = temporary().cvt64();
    out_->mov(far, window_.distance_to(offset));
    out_->lea(far, Xbyak::util::ptr[Window::sliding + far]);
    return far;
}

Xbyak::RegExp Registers::home_of(std::uint32_t value) {
    const Lifetimes::Value& life = lifetimes_[Ref{value}];
    if (life.home != no_position) return window_.in_scratch(life.home);
    if (slot_of_[value] == no_position) {
        if (spare_slots_.empty()) spare_slots_.push_back(slots_++);
        slot_of_[value] = spare_slots_.back();
        spare_slots_.pop_back();
        taken_slots_.emplace_back(life.last, slot_of_[value]);
        std::ranges::push_heap(taken_slots_, std::greater());
    }
    return Xbyak::util::rsp + (fixed_bytes + slot_of_[value] * sizeof(Word));
}

void Registers::save(int index) {
    Holding& holding = state_[index];
    if (holding.value != no_position && !holding.is_saved) out_->mov(dword[home_of(holding.value)], Reg32(index));
    holding.is_saved = true;
}

void Registers::empty(int index) {
    save(index);
    state_[index] = {};
}

void Registers::empty_all() {
    for (const int index : allocatable) empty(index);
    locked_ = 0;
}

Reg32 Registers::temporary() {
    // Best is one that is not wanted, then a mere copy, and then the value that lives longest.
    const auto worth = [&](int index) -> std::uint64_t {
        const Holding& holding = state_[index];
        if ((locked_ >> index & 1U) != 0) return UINT64_MAX;
        if (holding.value == no_position) return holding.wanted_until > position_ ? holding.wanted_until : 0;
        return (std::uint64_t{holding.is_saved ? 2U : 3U} << 32) - lifetimes_[Ref{holding.value}].last;
    };
    const int index = std::ranges::min(allocatable, {}, worth);
    empty(index);
    return lock(index);
}

void Registers::claim(const Reg32& reg) {
    empty(reg.getIdx());
    lock(reg.getIdx());
}

void Registers::note_copy(int index, Word variable, Ref access) {
    state_[index].variable = variable;
    state_[index].wanted_until = lifetimes_[access].rereads != 0 ? position_ + copy_life : 0;
}

Place Registers::place_of(Ref value) {
    const Instruction& source = program_[value];
    const Lifetimes::Value& life = lifetimes_[value];
    if (source.code == Code::constant) return {.constant = source.imm};
    if (life.form == Form::folded) return at(word_at(std::uint64_t{source.imm} + program_[source.args[0]].imm));
    std::optional<int> index = find(value);
    if (life.form == Form::computed) return index ? in(lock(*index)) : at(home_of(index_of(value)));
    if (!index) {
        const Xbyak::RegExp address = variable_at(source.imm);
        if (life.rereads < 2) return at(address);
        index = temporary().getIdx();
        out_->mov(Reg32(*index), dword[address]);
    }
    note_copy(*index, source.imm, value);
    return in(lock(*index));
}

void Registers::move(const Reg32& to, const Place& from) {
    if (from.is_constant())
        out_->mov(to, from.constant);
    else
        from.as_operand([&](const Xbyak::Operand& operand) { out_->mov(to, operand); });
}

Reg32 Registers::in_register(Ref value) {
    const Place place = place_of(value);
    if (place.is_register()) return place.reg;
    const Reg32 reg = temporary();
    move(reg, place);
    if (lifetimes_[value].form == Form::in_place) note_copy(reg.getIdx(), program_[value].imm, value);
    if (lifetimes_[value].form == Form::computed) state_[reg.getIdx()] = {.value = index_of(value), .is_saved = true};
    return reg;
}

bool Registers::is_spent(Ref value) const {
    const Lifetimes::Value& life = lifetimes_[value];
    const std::optional<int> index = life.form == Form::folded ? std::nullopt : find(value);
    if (!index || (locked_ >> *index & 1U) != 0) return false;
    const Holding& holding = state_[*index];
    if (holding.value != no_position && lifetimes_[Ref{holding.value}].last > position_) return false;
    return life.form == Form::in_place ? life.rereads == 0 : holding.wanted_until <= position_;
}

Reg32 Registers::overwritable(Ref value) {
    if (is_spent(value)) return lock(*find(value));
    const Place place = place_of(value);
    const Reg32 reg = temporary();
    move(reg, place);
    return reg;
}

void Registers::define(const Reg32& reg) {
    state_[reg.getIdx()] = {.value = position_};
    if (lifetimes_[Ref{position_}].home != no_position) save(reg.getIdx());
}

void Registers::note_set(Word variable, const Place& from) {
    for (Holding& holding : state_)
        if (holding.variable == variable) holding.variable = no_position, holding.wanted_until = 0;
    if (from.is_register()) note_copy(from.reg.getIdx(), variable, Ref{position_});
}

void Registers::open_guard(bool saves) {
    for (const int index : allocatable) {
        Holding& holding = state_[index];
        if (holding.value != no_position && lifetimes_[Ref{holding.value}].last <= position_)
            holding.value = no_position;
        if (saves) save(index);
    }
    outer_.push_back(state_);
}

void Registers::close_guard() {
    for (const int index : allocatable) {
        Holding both = outer_.back()[index];
        const Holding& inner = state_[index];
        if (both.value != no_position && lifetimes_[Ref{both.value}].last <= position_) both.value = no_position;
        bool keeps_copy = both.variable == inner.variable;
        if (both.value != no_position && both.value != inner.value) {
            keeps_copy = false;
            if (both.is_saved)
                both.value = no_position;
            else
                out_->mov(Reg32(index), dword[home_of(both.value)]);
        }
        if (!keeps_copy) both.variable = no_position;
        both.wanted_until = keeps_copy ? inner.wanted_until : 0;
        state_[index] = both;
    }
    outer_.pop_back();
}

} // namespace replay::kernels
