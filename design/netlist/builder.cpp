#include "design/netlist/builder.hpp"

#include <cassert>

namespace replay {

NetId Builder::cell(Op op, std::uint32_t width, std::vector<NetId> args, std::uint32_t index) {
    assert(width > 0);
    netlist_.cells.push_back({.op = op, .width = width, .index = index, .args = std::move(args), .origin = origin_});
    return static_cast<NetId>(netlist_.cells.size() - 1);
}

NetId Builder::constant(const Bits& value) {
    const std::uint32_t bits = value.width();
    netlist_.constants.push_back(value);
    return cell(Op::constant, bits, {}, static_cast<std::uint32_t>(netlist_.constants.size() - 1));
}

void Builder::drive(NetId wire, NetId value) {
    Cell& target = netlist_.cells[index_of(wire)];
    assert(target.op == Op::wire && target.args.empty() && target.width == width(value));
    target.args = {value};
}

std::uint32_t Builder::add_register(std::string name, const Bits& initial) {
    netlist_.registers.push_back(
        {.name = std::move(name), .initial = initial, .defined = Bits::ones(initial.width()), .origin = origin_});
    return static_cast<std::uint32_t>(netlist_.registers.size() - 1);
}

NetId Builder::state(std::uint32_t reg) { return cell(Op::state, netlist_.registers[reg].initial.width(), {}, reg); }

NetId Builder::slice(NetId value, std::uint32_t offset, std::uint32_t width) {
    const Cell& whole = netlist_.cell(value);
    assert(offset + width <= whole.width);
    if (width == whole.width) return value;
    if (whole.op == Op::constant) return constant(netlist_.constants[whole.index].slice(offset, width));
    if (whole.op == Op::slice) return slice(whole.args[0], whole.index + offset, width);
    return cell(Op::slice, width, {value}, offset);
}

NetId Builder::concat(std::span<const NetId> parts) {
    if (parts.size() == 1) return parts[0];
    std::uint32_t total = 0;
    for (const NetId part : parts) total += width(part);
    return cell(Op::concat, total, {parts.begin(), parts.end()});
}

NetId Builder::resize(NetId value, std::uint32_t width, bool is_signed) {
    const std::uint32_t from = this->width(value);
    if (width <= from) return slice(value, 0, width);
    return is_signed ? cell(Op::sign_extend, width, {value}) : concat({value, constant(width - from, 0)});
}

NetId Builder::binary(Op op, NetId a, NetId b) {
    assert(op >= Op::bit_and && op <= Op::signed_less);
    assert((op >= Op::shift_left && op <= Op::signed_shift_right) || width(a) == width(b));
    return cell(op, op >= Op::equal ? 1 : width(a), {a, b});
}

NetId Builder::mux(NetId select, NetId if_zero, NetId if_one) {
    assert(width(select) == 1 && width(if_zero) == width(if_one));
    return cell(Op::mux, width(if_zero), {select, if_zero, if_one});
}

NetId Builder::any(NetId value) {
    return width(value) == 1 ? value : bit_not(binary(Op::equal, value, constant(width(value), 0)));
}

} // namespace replay
