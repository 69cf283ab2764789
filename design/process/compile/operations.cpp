// Instructions that give values.
#include "design/process/compile/function_compiler.hpp"
#include "design/process/link/messages.hpp"

#include <algorithm>
#include <numeric>

namespace replay::process {
namespace {

machine::Code code_of(replay::Op op) {
    using Op = replay::Op;
    static_assert(static_cast<int>(Op::signed_less) - static_cast<int>(Op::bit_not) ==
                  static_cast<int>(machine::Code::signed_less) - static_cast<int>(machine::Code::bit_not));
    if (op == Op::parity) return machine::Code::parity;
    return static_cast<machine::Code>(static_cast<int>(op) - static_cast<int>(Op::bit_not) +
                                      static_cast<int>(machine::Code::bit_not));
}

Bits united(Bits all, const Bits& more) {
    for (std::uint32_t bit = 0; bit < more.width(); ++bit) all.set_bit(bit, all.bit(bit) || more.bit(bit));
    return all;
}

} // namespace

const Constant* FunctionCompiler::constant_of(ValueId id) const {
    return source(id).code == Code::constant ? &module_.constants[source(id).index] : nullptr;
}

void FunctionCompiler::instruction(ValueId id) {
    const Instruction& each = source(id);
    Held& result = values_[id];
    const Slot to = result.bits = allocate(each.width);
    const auto twin = [&] { return *(result.z = allocate(each.width)); };
    const auto take = [&](const Held& from) {
        copy(to, from.bits);
        if (from.z && wants_z(each)) copy(twin(), *from.z);
    };
    switch (each.code) {
    case Code::constant:
        set(to, constant_of(id)->value);
        if (constant_of(id)->z.width() != 0 && wants_z(each)) set(twin(), constant_of(id)->z);
        return;
    case Code::load:
    case Code::sample: {
        const Place& place = function_.places[each.index];
        load(place, Rail::bits, each.code == Code::sample && !unit_.is_strobe ? Access::sample : Access::read, to);
        if (wants_z(each) && !load(place, Rail::z, Access::read, twin()))
            release(*std::exchange(result.z, std::nullopt));
        return;
    }
    case Code::select:
    case Code::concat:
    case Code::replicate:
    case Code::resize:
    case Code::choose: {
        std::vector<Slot> operands;
        for (const ValueId used : each.operands) operands.push_back(values_[used].bits);
        wire(each, to, operands);
        if (!wants_z(each) ||
            std::ranges::none_of(each.wired(), [&](ValueId used) { return values_[used].z.has_value(); }))
            return;
        for (std::size_t i = each.code == Code::choose ? 1 : 0; i < operands.size(); ++i)
            operands[i] = twin_of(values_[each.operands[i]]);
        return wire(each, twin(), operands);
    }
    case Code::two_state:
    case Code::buffer: return copy(to, operand(each, 0));
    case Code::operate: return operate(code_of(each.op), to, operand(each, 0), operand(each, each.operands.size() - 1));
    case Code::any: return operate(Op::any, to, operand(each, 0), {});
    case Code::power: return power(each, to);
    case Code::match: return match(each, to);
    case Code::count_ones: return copy(to, apply(Op::count_ones, operand(each, 0)));
    case Code::ceil_log2: return copy(to, apply(Op::ceil_log2, operand(each, 0)));
    case Code::is_unknown:
        if (const Constant* known = constant_of(each.operands[0]); known != nullptr && known->x.width() != 0)
            return set(to, Bits(1, 1));
        return operate(Op::any, to, twin_of(values_[each.operands[0]]), {});
    case Code::time: return time(each, to);
    case Code::argument: return take(arguments_.at(each.index));
    case Code::result: return each.index < last_results_.size() ? take(last_results_[each.index]) : void();
    case Code::address:
        return copy(to,
                    *locate(function_.places[each.index], Rail::bits, each.is_signed ? Access::write : Access::read));
    case Code::builtin: {
        std::vector<Slot> operands;
        for (const ValueId used : each.operands) operands.push_back(values_[used].bits);
        return emit_with(Op::builtin, to, each.index, operands);
    }
    case Code::scope:
        return set(to,
                   Bits(64, scope_key(*bindings_.host_scopes.insert(full_scope(module_.messages[each.index])).first)));
    case Code::serve_export: return serve_export(each);
    case Code::clear: {
        const std::uint32_t number = *variable_of(function_.places[each.index], Rail::bits, Access::write);
        const bool is_memory = processes_.variables[number].home == Processes::Variable::Home::memory;
        if (is_memory) emit(Op::clear, 0, 0, number, each.is_signed ? 1 : 0);
        return set(to, Bits(1, is_memory ? 1 : 0));
    }
    case Code::format:
        put_message(each);
        return each.width == 0
                   ? void()
                   : emit_with(Op::builtin, to, static_cast<std::uint32_t>(machine::Builtin::take_bits), {});
    case Code::store:
    case Code::defer: return assign(each);
    case Code::renew: return renew(locals_[function_.places[each.index].index]);
    case Code::force:
    case Code::release: return override(each);
    case Code::load_file: return load_file(each);
    case Code::call:
    case Code::fork:
    case Code::strobe: return call(each);
    case Code::give: return give(each);
    case Code::print: return print(each);
    case Code::disable:
        units_.disables.emplace_back(here(), scope_of(hierarchy_, unit_.instance, module_.messages[each.index]));
        return emit(Op::disable, 0);
    case Code::disable_fork: return emit(Op::disable_fork, 0);
    case Code::refuse: return units_.diagnostics.error(each.origin, module_.texts[each.index]);
    case Code::past:
    case Code::attempt:
    case Code::after_edge: return units_.diagnostics.error(each.origin, std::string(no_past_in_machine));
    }
}

void FunctionCompiler::wire(const Instruction& instruction, const Slot& to, std::span<const Slot> operands) {
    switch (instruction.code) {
    case Code::select: return select(to, operands[0], function_.places[instruction.index].steps);
    case Code::resize: return copy(to, operands[0], instruction.is_signed);
    case Code::choose: return emit(Op::choose, to.width, to.at, operands[0].at, operands[1].at, operands[2].at);
    default: break;
    }
    copy(to, operands[0]);
    std::uint32_t done = operands[0].width;
    for (const Slot& part : operands.subspan(1))
        emit(Op::insert, part.width, to.at, part.at, std::exchange(done, done + part.width), to.width);
    // A replication doubles what it has.
    while (done < to.width) {
        const Slot part = temporary(std::min(done, to.width - done));
        copy(part, to);
        emit(Op::insert, part.width, to.at, part.at, std::exchange(done, done + part.width), to.width);
    }
}

void FunctionCompiler::operate(Op code, const Slot& to, const Slot& a, const Slot& b) {
    Slot second = b;
    if (code >= Op::shift_left && code <= Op::signed_shift_right && b.width > word_bits) {
        second = temporary(word_bits);
        const Slot is_small = apply(Op::less, b, number(b.width, UINT32_MAX));
        const Slot most = number(word_bits, UINT32_MAX);
        emit(Op::choose, word_bits, second.at, is_small.at, b.at, most.at);
    }
    const bool divides = code >= Op::divide && code <= Op::signed_remainder;
    emit(code, a.width, to.at, a.at, second.at,
         divides ? temporary(static_cast<std::uint32_t>(3 * words_for(a.width) * word_bits)).at : 0);
}

/// By squaring. A negative power is 0, except of 1 and -1.
void FunctionCompiler::power(const Instruction& instruction, const Slot& to) {
    const Slot base = operand(instruction, 0);
    const Slot exponent = operand(instruction, 1);
    const Slot square = temporary(to.width);
    const Slot rest = temporary(exponent.width);
    const Label again = label();
    const Label even = label();
    const Label done = label();
    set(to, Bits(to.width, 1));
    copy(square, base);
    copy(rest, exponent);
    place(again);
    jump(done, Op::jump_unless, apply(Op::any, rest));
    jump(even, Op::jump_unless, resized(rest, 1));
    copy(to, apply(Op::multiply, to, square));
    place(even);
    copy(square, apply(Op::multiply, square, square));
    copy(rest, apply(Op::shift_right, rest, number(word_bits, 1)));
    jump(again);
    place(done);
    if (instruction.index == 0) return;
    const Label end = label();
    jump(end, Op::jump_unless, apply(Op::signed_less, exponent, number(exponent.width, 0)));
    jump(end, Op::jump_if, apply(Op::equal, base, number(base.width, 1)));
    if (instruction.is_signed) jump(end, Op::jump_if, apply(Op::equal, base, constant(Bits::ones(base.width))));
    set(to, Bits(to.width));
    place(end);
}

/// As Values::match().
void FunctionCompiler::match(const Instruction& instruction, const Slot& to) {
    const auto kind = static_cast<Match>(instruction.index);
    const std::array sides{values_[instruction.operands[0]], values_[instruction.operands[1]]};
    const std::uint32_t width = sides[0].bits.width;
    Bits ignored(width);
    std::array unknown{Bits(width), Bits(width)};
    bool spells_z = false;
    std::optional<Slot> floating; // The z of a value that is no constant, where that is ignored.
    for (const std::size_t side : {0, 1}) {
        const bool ignores_x = kind == Match::ignore_xz || (kind == Match::wildcard && side == 1);
        const bool ignores_z = ignores_x || kind == Match::ignore_z;
        const Constant* known = constant_of(instruction.operands[side]);
        if (known == nullptr) {
            if (ignores_z && side == 1) floating = sides[1].z;
            continue;
        }
        spells_z |= known->z.width() != 0;
        if (ignores_z) ignored = united(ignored, known->z);
        (ignores_x ? ignored : unknown.at(side)) = united(ignores_x ? ignored : unknown.at(side), known->x);
    }
    if (united(unknown[0], ignored) != united(unknown[1], ignored)) return set(to, Bits(1));
    std::optional<Slot> mask = ignored.is_zero() ? std::nullopt : std::optional(constant(ignored));
    if (floating) mask = mask ? apply(Op::bit_or, *mask, *floating) : floating;
    const auto cared = [&](const Slot& value) { return mask ? apply(Op::bit_or, value, *mask) : value; };
    const Slot first = cared(sides[0].bits);
    operate(Op::equal, to, first, cared(sides[1].bits));
    if ((!sides[0].z && !sides[1].z) || (kind != Match::identical && (kind != Match::label || !spells_z))) return;
    const Slot twin = twin_of(sides[0]);
    copy(to, apply(Op::bit_and, to, apply(Op::equal, twin, twin_of(sides[1]))));
}

/// As State::time().
void FunctionCompiler::time(const Instruction& instruction, const Slot& to) {
    const std::uint64_t unit =
        power_of_ten(instruction.index == at_precision ? hierarchy_.design.precision : instruction.index);
    const std::uint64_t tick = bindings_.terms.builder().netlist().tick_femtoseconds;
    Slot now = temporary(64);
    emit(Op::time, 64, now.at);
    if (tick > unit) now = apply(Op::multiply, now, number(64, tick / unit));
    if (tick < unit) {
        const Slot rounded = apply(Op::add, now, number(64, unit / tick / 2));
        now = apply(Op::divide, rounded, number(64, unit / tick));
    }
    copy(to, now);
}

} // namespace replay::process
