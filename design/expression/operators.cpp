#include "design/expression/operators.hpp"

#include <algorithm>
#include <bit>

namespace replay::expression {
namespace {

constexpr std::uint32_t long_bits = 64;

std::int64_t as_signed(std::uint64_t value, std::uint32_t width) {
    return static_cast<std::int64_t>(value << (long_bits - width)) >> (long_bits - width);
}

/// `args` holds the values of the cell's arguments. Bits above the cell's width may be left set.
std::optional<std::uint64_t> calculate(const Netlist& netlist, const Cell& cell, std::span<const std::uint64_t> args) {
    if (cell.op == Op::constant) return netlist.constants[cell.index].low64();
    if (args.empty()) return std::nullopt;
    const std::uint64_t a = args.front();
    const std::uint64_t b = args.back();
    const std::int64_t signed_a = as_signed(a, netlist.width(cell.args.front()));
    const std::int64_t signed_b = as_signed(b, netlist.width(cell.args.back()));
    std::uint64_t joined = 0;
    switch (cell.op) {
    case Op::slice: return a >> cell.index;
    case Op::concat:
        for (std::size_t i = args.size(); i-- > 0;) joined = joined << netlist.width(cell.args[i]) | args[i];
        return joined;
    case Op::sign_extend: return signed_a;
    case Op::bit_not: return ~a;
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return b == 0 ? 0 : a / b;
    case Op::remainder: return b == 0 ? 0 : a % b;
    case Op::signed_divide:
        if (signed_b == -1) return -a;
        return b == 0 ? 0 : signed_a / signed_b;
    case Op::signed_remainder: return b == 0 || signed_b == -1 ? 0 : signed_a % signed_b;
    case Op::shift_left: return b < long_bits ? a << b : 0;
    case Op::shift_right: return b < long_bits ? a >> b : 0;
    case Op::signed_shift_right: return signed_a >> std::min<std::uint64_t>(b, long_bits - 1);
    case Op::equal: return a == b;
    case Op::less: return a < b;
    case Op::signed_less: return signed_a < signed_b;
    case Op::parity: return std::popcount(a);
    case Op::mux: return a != 0 ? args[2] : args[1];
    default: return std::nullopt;
    }
}

} // namespace

NetId apply_binary(Builder& logic, std::string_view name, NetId a, NetId b, bool is_signed) {
    const Op less = is_signed ? Op::signed_less : Op::less;
    if (name == "<") return logic.binary(less, a, b);
    if (name == ">") return logic.binary(less, b, a);
    if (name == "<=") return logic.bit_not(logic.binary(less, b, a));
    if (name == ">=") return logic.bit_not(logic.binary(less, a, b));
    if (name.starts_with("==")) return logic.binary(Op::equal, a, b);
    if (name.starts_with("!=")) return logic.bit_not(logic.binary(Op::equal, a, b));
    if (name == "+") return logic.binary(Op::add, a, b);
    if (name == "-") return logic.binary(Op::subtract, a, b);
    if (name == "*") return logic.binary(Op::multiply, a, b);
    if (name == "/") return logic.binary(is_signed ? Op::signed_divide : Op::divide, a, b);
    if (name == "%") return logic.binary(is_signed ? Op::signed_remainder : Op::remainder, a, b);
    if (name == "&") return logic.binary(Op::bit_and, a, b);
    if (name == "|") return logic.binary(Op::bit_or, a, b);
    const NetId differs = logic.binary(Op::bit_xor, a, b);
    return name == "^" ? differs : logic.bit_not(differs);
}

NetId reduce(Builder& logic, std::string_view name, NetId value) {
    NetId result{};
    if (name.ends_with('&'))
        result = logic.equals(logic.bit_not(value), 0);
    else if (name.ends_with('|') || name == "!")
        result = logic.any(value);
    else
        result = logic.cell(Op::parity, 1, {value});
    return name.size() > 1 || name == "!" ? logic.bit_not(result) : result;
}

NetId power(Builder& logic, Typed base, Typed exponent) {
    const std::uint32_t width = logic.width(base.net);
    const std::uint32_t bits = logic.width(exponent.net);
    const NetId zero = logic.constant(width, 0);
    const NetId one = logic.constant(width, 1);
    NetId result = one;
    NetId square = base.net;
    for (std::uint32_t bit = 0; bit < bits; ++bit) {
        const NetId rest = logic.slice(exponent.net, bit, bits - bit);
        if (logic.is_zero(rest)) break;
        // By now the square is 0 or 1, and stays so.
        const bool last = bit == width;
        const NetId product = result == one ? square : logic.binary(Op::multiply, result, square);
        result = logic.mux(last ? logic.any(rest) : logic.slice(rest, 0, 1), result, product);
        if (last) break;
        square = logic.binary(Op::multiply, square, square);
    }
    if (!exponent.is_signed) return result;
    // Only 1 and -1 have a whole reciprocal, which is themselves.
    NetId is_unit = logic.equals(base.net, 1);
    if (base.is_signed) is_unit = logic.binary(Op::bit_or, is_unit, reduce(logic, "&", base.net));
    const NetId of_unit = logic.mux(logic.slice(exponent.net, 0, 1), one, base.net);
    return logic.mux(logic.top_bit(exponent.net), result, logic.mux(is_unit, zero, of_unit));
}

NetId count_ones(Builder& logic, NetId value) {
    NetId total = logic.constant(word_bits, 0);
    for (std::uint32_t offset = 0; offset < logic.width(value); offset += word_bits) {
        NetId sums = logic.slice(value, offset, std::min(word_bits, logic.width(value) - offset));
        sums = logic.resize(sums, word_bits);
        // Each step adds neighbouring fields, which doubles their size.
        for (std::uint32_t size = 1; size < word_bits; size *= 2) {
            const NetId mask = logic.constant(word_bits, ~Word{0} / ((Word{1} << size) + 1));
            const NetId upper = logic.binary(Op::shift_right, sums, logic.constant(word_bits, size));
            sums = logic.binary(Op::add, logic.binary(Op::bit_and, sums, mask), logic.binary(Op::bit_and, upper, mask));
        }
        total = logic.binary(Op::add, total, sums);
    }
    return total;
}

NetId offset_from(Builder& logic, std::int64_t origin, bool subtract, Typed index, std::uint64_t limit) {
    if (origin == 0 && !subtract && !index.is_signed) return index.net;
    const auto bits = static_cast<std::uint64_t>(origin);
    const auto others = static_cast<std::uint32_t>(std::bit_width((origin < 0 ? -bits : bits) | limit));
    const std::uint32_t width = std::max(logic.width(index.net), others) + 2;
    const NetId start = logic.resize(logic.constant(long_bits, bits), width, true);
    return logic.binary(subtract ? Op::subtract : Op::add, start, logic.resize(index.net, width, index.is_signed));
}

std::optional<std::int64_t> fold(const Netlist& netlist, Typed value) {
    std::map<NetId, std::uint64_t> known;
    for (std::vector<NetId> work{value.net}; !work.empty();) {
        const NetId net = work.back();
        const Cell& cell = netlist.cell(net);
        if (cell.width > long_bits) return std::nullopt;
        std::vector<std::uint64_t> args;
        for (const NetId argument : cell.args) {
            if (const auto found = known.find(argument); found != known.end())
                args.push_back(found->second);
            else
                work.push_back(argument);
        }
        if (args.size() < cell.args.size()) continue;
        const std::optional<std::uint64_t> result = calculate(netlist, cell, args);
        if (!result) return std::nullopt;
        known[net] = *result & UINT64_MAX >> (long_bits - cell.width);
        work.pop_back();
    }
    const std::uint64_t result = known.at(value.net);
    if (value.is_signed) return as_signed(result, netlist.width(value.net));
    return static_cast<std::int64_t>(std::min<std::uint64_t>(result, INT64_MAX));
}

} // namespace replay::expression
