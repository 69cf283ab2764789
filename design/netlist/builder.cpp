#include "design/netlist/builder.hpp"

#include "support/digest.hpp"

#include <cassert>

namespace replay {
namespace {

std::uint32_t cell_hash(Op op, std::uint32_t width, std::uint32_t index, std::span<const std::byte> rest) {
    constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
    const std::uint64_t head = (std::uint64_t{width} << 32 | index) * odd + static_cast<std::uint64_t>(op);
    return static_cast<std::uint32_t>(Digest::of(rest).low + (head * odd >> 32));
}

} // namespace

const Bits* Builder::constant_value(NetId net) const {
    const Cell& driver = netlist_.cell(net);
    return driver.op == Op::constant ? &netlist_.constants[driver.index] : nullptr;
}

bool Builder::is_zero(NetId net) const {
    const Bits* value = constant_value(net);
    return value != nullptr && value->is_zero();
}

bool Builder::is_ones(NetId net) const {
    const Bits* value = constant_value(net);
    return value != nullptr && *value == Bits::ones(value->width());
}

NetId Builder::append(Op op, std::uint32_t width, std::vector<NetId> args, std::uint32_t index) {
    assert(width > 0);
    netlist_.cells.push_back({.op = op, .width = width, .index = index, .args = std::move(args), .origin = origin_});
    return static_cast<NetId>(netlist_.cells.size() - 1);
}

NetId Builder::cell(Op op, std::uint32_t width, std::vector<NetId> args, std::uint32_t index) {
    if (!folds_) return append(op, width, std::move(args), index);
    for (std::uint32_t key = cell_hash(op, width, index, std::as_bytes(std::span(args)));; ++key) {
        const auto [entry, added] = built_.try_emplace(key);
        if (added) return entry->second = append(op, width, std::move(args), index);
        const Cell& other = netlist_.cell(entry->second);
        if (other.op == op && other.width == width && other.index == index && other.args == args) return entry->second;
    }
}

NetId Builder::constant(const Bits& value) {
    const auto add = [&, bits = value.width()] {
        netlist_.constants.push_back(value);
        return append(Op::constant, bits, {}, static_cast<std::uint32_t>(netlist_.constants.size() - 1));
    };
    if (!folds_) return add();
    for (std::uint32_t key = cell_hash(Op::constant, value.width(), 0, std::as_bytes(value.words()));; ++key) {
        const auto [entry, added] = built_.try_emplace(key);
        if (added) return entry->second = add();
        if (const Bits* other = constant_value(entry->second); other != nullptr && *other == value)
            return entry->second;
    }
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

NetId Builder::slice(NetId value, std::uint32_t offset, std::uint32_t width) {
    const Cell& whole = netlist_.cell(value);
    assert(offset + width <= whole.width);
    if (width == whole.width) return value;
    if (const Bits* bits = constant_value(value)) return constant(bits->slice(offset, width));
    if (whole.op == Op::slice) return slice(whole.args[0], whole.index + offset, width);
    if (folds_ && whole.op == Op::concat) {
        std::uint32_t start = 0;
        for (const NetId part : whole.args) {
            const std::uint32_t end = start + this->width(part);
            if (offset >= start && offset + width <= end) return slice(part, offset - start, width);
            start = end;
        }
    }
    return cell(Op::slice, width, {value}, offset);
}

NetId Builder::concat(std::vector<NetId> parts) {
    if (parts.size() == 1) return parts[0];
    std::uint32_t total = 0;
    for (const NetId part : parts) total += width(part);
    return cell(Op::concat, total, std::move(parts));
}

NetId Builder::resize(NetId value, std::uint32_t width, bool is_signed) {
    const std::uint32_t from = this->width(value);
    if (width <= from) return slice(value, 0, width);
    if (const Bits* known = constant_value(value); folds_ && known != nullptr) {
        Bits wider = is_signed && known->bit(from - 1) ? Bits::ones(width) : Bits(width);
        wider.insert(0, *known);
        return constant(wider);
    }
    return is_signed ? cell(Op::sign_extend, width, {value}) : concat({value, constant(width - from, 0)});
}

NetId Builder::bit_not(NetId value) {
    if (folds_) {
        if (const Cell& driver = netlist_.cell(value); driver.op == Op::bit_not) return driver.args[0];
        if (is_zero(value)) return constant(Bits::ones(width(value)));
        if (is_ones(value)) return constant(width(value), 0);
    }
    return cell(Op::bit_not, width(value), {value});
}

/// The cases in which a constant `b` leaves nothing to compute. All of them commute.
std::optional<NetId> Builder::fold(Op op, NetId a, NetId b) {
    if (!folds_ || constant_value(b) == nullptr) return {};
    if (op == Op::equal && constant_value(a) != nullptr)
        return constant(1, *constant_value(a) == *constant_value(b) ? 1 : 0);
    if (op == Op::equal && width(a) == 1) return is_zero(b) ? bit_not(a) : a;
    if (op == Op::bit_and && (is_zero(b) || is_ones(b))) return is_zero(b) ? b : a;
    if (op == Op::bit_or && (is_zero(b) || is_ones(b))) return is_zero(b) ? a : b;
    if ((op == Op::add || op == Op::bit_xor) && is_zero(b)) return a;
    return {};
}

NetId Builder::widen(NetId value, const Widening& widening) {
    if (widening.above > 0) value = resize(value, width(value) + widening.above, widening.is_signed);
    return widening.below == 0 ? value : concat({constant(widening.below, 0), value});
}

NetId Builder::binary(Op op, NetId a, NetId b) {
    assert(op >= Op::bit_and && op <= Op::signed_less);
    assert((op >= Op::shift_left && op <= Op::signed_shift_right) || width(a) == width(b));
    if (const auto folded = fold(op, a, b)) return *folded;
    if (const auto folded = fold(op, b, a)) return *folded;
    return cell(op, op >= Op::equal ? 1 : width(a), {a, b});
}

NetId Builder::mux(NetId select, NetId if_zero, NetId if_one) {
    assert(width(select) == 1 && width(if_zero) == width(if_one));
    if (folds_) {
        if (if_zero == if_one || is_zero(select)) return if_zero;
        if (is_ones(select)) return if_one;
        if (width(if_one) == 1 && is_zero(if_zero)) return binary(Op::bit_and, select, if_one);
        if (width(if_one) == 1 && is_ones(if_one)) return binary(Op::bit_or, select, if_zero);
    }
    return cell(Op::mux, width(if_zero), {select, if_zero, if_one});
}

} // namespace replay
