#include "design/netlist/logic.hpp"

#include <cassert>

namespace replay {

const Bits* Logic::constant_value(NetId net) const {
    const Cell& driver = builder_.netlist().cell(net);
    return driver.op == Op::constant ? &builder_.netlist().constants[driver.index] : nullptr;
}

bool Logic::is_zero(NetId net) const {
    const Bits* value = constant_value(net);
    return value != nullptr && value->is_zero();
}

bool Logic::is_ones(NetId net) const {
    const Bits* value = constant_value(net);
    return value != nullptr && *value == Bits::ones(value->width());
}

NetId Logic::cell(Op op, std::uint32_t width, std::vector<NetId> args, std::uint32_t index) {
    const auto [entry, added] = cells_.try_emplace({args, op, width, index});
    if (added) entry->second = builder_.cell(op, width, std::move(args), index);
    return entry->second;
}

NetId Logic::constant(const Bits& value) {
    const auto [entry, added] = constants_.try_emplace({value.width(), {value.words().begin(), value.words().end()}});
    if (added) entry->second = builder_.constant(value);
    return entry->second;
}

NetId Logic::slice(NetId value, std::uint32_t offset, std::uint32_t width) {
    const Cell& whole = builder_.netlist().cell(value);
    assert(offset + width <= whole.width);
    if (width == whole.width) return value;
    if (const Bits* bits = constant_value(value)) return constant(bits->slice(offset, width));
    if (whole.op == Op::slice) return slice(whole.args[0], whole.index + offset, width);
    if (whole.op == Op::concat) {
        std::uint32_t start = 0;
        for (const NetId part : whole.args) {
            const std::uint32_t end = start + this->width(part);
            if (offset >= start && offset + width <= end) return slice(part, offset - start, width);
            start = end;
        }
    }
    return cell(Op::slice, width, {value}, offset);
}

NetId Logic::concat(std::vector<NetId> parts) {
    if (parts.size() == 1) return parts[0];
    std::uint32_t total = 0;
    for (const NetId part : parts) total += width(part);
    return cell(Op::concat, total, std::move(parts));
}

NetId Logic::resize(NetId value, std::uint32_t width, bool is_signed) {
    const std::uint32_t from = this->width(value);
    if (width <= from) return slice(value, 0, width);
    const Bits* known = constant_value(value);
    if (known != nullptr) {
        Bits wider = is_signed && known->bit(from - 1) ? Bits::ones(width) : Bits(width);
        wider.insert(0, *known);
        return constant(wider);
    }
    return is_signed ? cell(Op::sign_extend, width, {value}) : concat({value, constant(width - from, 0)});
}

NetId Logic::bit_not(NetId value) {
    const Cell& driver = builder_.netlist().cell(value);
    if (driver.op == Op::bit_not) return driver.args[0];
    if (is_zero(value)) return constant(Bits::ones(driver.width));
    if (is_ones(value)) return constant(driver.width, 0);
    return cell(Op::bit_not, driver.width, {value});
}

/// The cases in which a constant `b` leaves nothing to compute.
std::optional<NetId> Logic::fold(Op op, NetId a, NetId b) {
    if (constant_value(b) == nullptr) return {};
    if (op == Op::equal && constant_value(a) != nullptr) return constant(1, a == b ? 1 : 0);
    if (op == Op::equal && width(a) == 1) return is_zero(b) ? bit_not(a) : a;
    if (op == Op::bit_and && (is_zero(b) || is_ones(b))) return is_zero(b) ? b : a;
    if (op == Op::bit_or && (is_zero(b) || is_ones(b))) return is_zero(b) ? a : b;
    if ((op == Op::add || op == Op::bit_xor) && is_zero(b)) return a;
    return {};
}

NetId Logic::binary(Op op, NetId a, NetId b) {
    assert((op >= Op::shift_left && op <= Op::signed_shift_right) || width(a) == width(b));
    if (const auto folded = fold(op, a, b)) return *folded;
    if (const auto folded = fold(op, b, a)) return *folded;
    return cell(op, op >= Op::equal ? 1 : width(a), {a, b});
}

NetId Logic::mux(NetId select, NetId if_zero, NetId if_one) {
    assert(width(select) == 1 && width(if_zero) == width(if_one));
    if (if_zero == if_one || is_zero(select)) return if_zero;
    if (is_ones(select)) return if_one;
    if (width(if_one) == 1 && is_zero(if_zero)) return binary(Op::bit_and, select, if_one);
    if (width(if_one) == 1 && is_ones(if_one)) return binary(Op::bit_or, select, if_zero);
    return cell(Op::mux, width(if_one), {select, if_zero, if_one});
}

} // namespace replay
