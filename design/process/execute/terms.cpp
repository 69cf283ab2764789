#include "design/process/execute/terms.hpp"

#include "design/netlist/arithmetic.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>

namespace replay::process {
namespace {

constexpr std::uint64_t low_bits(std::uint32_t count) {
    return count >= Term::small_bits ? UINT64_MAX : (std::uint64_t{1} << count) - 1;
}

constexpr Term small_term(std::uint32_t width, std::uint64_t number) { return {number & low_bits(width), width}; }

bool commutes(Op op) { return (op >= Op::bit_and && op <= Op::add) || op == Op::multiply || op == Op::equal; }

} // namespace

Term Terms::term(NetId net) const {
    const Cell& driver = builder_.netlist().cell(net);
    if (driver.op == Op::constant && driver.width <= Term::small_bits)
        return {builder_.constant_value(net)->low64(), driver.width};
    work_ += driver.width;
    return {0, driver.width, index_of(net)};
}

bool Terms::is_ones(const Term& term) const {
    return term.is_small() ? term.number == low_bits(term.width) : builder_.is_ones(NetId{term.net});
}

Bits Terms::bits(const Term& term) const {
    return term.is_small() ? Bits(term.width, term.number) : *builder_.constant_value(NetId{term.net});
}

std::int64_t Terms::integer(const Term& term, bool is_signed) {
    constexpr std::uint32_t kept = 40;
    constexpr std::int64_t bound = std::int64_t{1} << kept;
    const bool negative = is_signed && slice(term, term.width - 1, 1) == always;
    if (term.width <= kept) return static_cast<std::int64_t>(term.number | (negative ? ~low_bits(term.width) : 0));
    const Term high = slice(term, kept, term.width - kept);
    if (negative ? !is_ones(high) : !is_zero(high)) return negative ? -bound : bound;
    return static_cast<std::int64_t>(slice(term, 0, kept).number) - (negative ? bound : 0);
}

Term Terms::constant(const Bits& value) {
    return value.width() <= Term::small_bits ? Term{value.low64(), value.width()} : term(builder_.constant(value));
}

Term Terms::constant(std::uint32_t width, std::int64_t number) {
    if (width <= Term::small_bits) return small_term(width, static_cast<std::uint64_t>(number));
    Bits value = number < 0 ? Bits::ones(width) : Bits(width);
    value.insert(0, Bits(Term::small_bits, static_cast<std::uint64_t>(number)));
    return constant(value);
}

Term Terms::source(Op op, std::uint32_t width, std::uint32_t index, Term argument) {
    return term(builder_.cell(op, width, argument ? std::vector{net(argument)} : std::vector<NetId>(), index));
}

std::pair<std::size_t, std::uint32_t> Terms::first_part(const Term& whole, std::uint32_t bit) const {
    constexpr std::size_t most_scanned = 32;
    const std::vector<NetId>& parts = cell(whole).args;
    if (parts.size() <= most_scanned) {
        std::uint32_t start = 0;
        std::size_t index = 0;
        for (; start + builder_.width(parts[index]) <= bit; ++index) start += builder_.width(parts[index]);
        return {index, start};
    }
    std::vector<std::uint32_t>& starts = part_starts_[whole.net];
    if (starts.empty()) {
        starts.push_back(0);
        for (const NetId part : parts) starts.push_back(starts.back() + builder_.width(part));
    }
    const auto after = std::ranges::upper_bound(starts, bit);
    return {after - starts.begin() - 1, *(after - 1)};
}

Term Terms::slice(const Term& value, std::uint32_t offset, std::uint32_t width) {
    assert(width > 0 && offset + width <= value.width);
    if (width == value.width) return value;
    if (value.is_small()) return small_term(width, value.number >> offset);
    switch (op(value)) {
    case Op::constant: return constant(builder_.constant_value(NetId{value.net})->slice(offset, width));
    case Op::slice: return slice(argument(value, 0), cell(value).index + offset, width);
    case Op::sign_extend: {
        const Term narrow = argument(value, 0);
        const std::uint32_t first = std::min(offset, narrow.width - 1);
        return resize(slice(narrow, first, std::min(width, narrow.width - first)), width, true);
    }
    case Op::concat: {
        std::vector<Term> parts;
        for_parts(value, offset, width, [&](const Term& part, std::uint32_t from, std::uint32_t count) {
            parts.push_back(slice(part, from, count));
        });
        return concat(parts);
    }
    default: return source(Op::slice, width, offset, value);
    }
}

/// Neighbouring constants become one, and so do neighbouring slices of one net, and copies of one bit.
Term Terms::concat(std::span<const Term> parts) {
    if (parts.size() == 1) return parts[0];
    const auto root = [&](const Term& part) {
        return op(part) == Op::slice ? std::pair(argument(part, 0), cell(part).index) : std::pair(part, 0U);
    };
    std::vector<Term> joined;
    for (std::size_t first = 0, end = 0; first < parts.size(); first = end) {
        std::uint32_t width = 0;
        if (!is_constant(parts[first])) {
            if (parts[first].width == 1 && first + 1 < parts.size() && parts[first + 1] == parts[first]) {
                while (end < parts.size() && parts[end] == parts[first]) ++end;
                joined.push_back(replicate(parts[first], static_cast<std::uint32_t>(end - first)));
                continue;
            }
            const auto [whole, offset] = root(parts[first]);
            for (; end < parts.size() && root(parts[end]) == std::pair(whole, offset + width); ++end)
                width += parts[end].width;
            joined.push_back(end == first + 1 ? parts[first] : slice(whole, offset, width));
            continue;
        }
        for (; end < parts.size() && is_constant(parts[end]); ++end) width += parts[end].width;
        Term small{.width = width};
        Bits wide(width > Term::small_bits ? width : 0);
        for (std::uint32_t at = 0; const Term& part : parts.subspan(first, end - first)) {
            if (part && wide.width() == 0) small.number |= part.number << at;
            if (part && wide.width() != 0) wide.insert(at, bits(part));
            at += part.width;
        }
        if (width > 0) joined.push_back(wide.width() == 0 ? small : constant(wide));
    }
    if (joined.size() <= 1) return joined.empty() ? Term() : joined[0];
    std::vector<NetId> nets;
    nets.reserve(joined.size());
    for (const Term& part : joined) nets.push_back(net(part));
    return term(builder_.concat(std::move(nets)));
}

Term Terms::with_part(const Term& whole, std::uint32_t offset, const Term& part) {
    const std::uint32_t end = offset + part.width;
    return concat({offset == 0 ? Term() : slice(whole, 0, offset), part,
                   end == whole.width ? Term() : slice(whole, end, whole.width - end)});
}

Term Terms::resize(const Term& value, std::uint32_t width, bool is_signed) {
    if (width <= value.width) return slice(value, 0, width);
    if (is_signed) {
        const Term sign = slice(value, value.width - 1, 1);
        if (!sign.is_small())
            return source(Op::sign_extend, width, 0, op(value) == Op::sign_extend ? argument(value, 0) : value);
        is_signed = sign == always;
    }
    if (width <= Term::small_bits && value.is_small())
        return small_term(width, value.number | (is_signed ? ~low_bits(value.width) : 0));
    return concat({value, constant(width - value.width, is_signed ? -1 : 0)});
}

Term Terms::replicate(const Term& value, std::uint32_t count) {
    return value.width == 1 ? resize(value, count, true) : concat(std::vector(count, value));
}

Term Terms::calculated(Op op, const Term& a, const Term& b, std::uint32_t width) {
    if (a.is_small() && b.is_small()) {
        const auto words = [](const Term& term) {
            return std::array{static_cast<Word>(term.number), static_cast<Word>(term.number >> word_bits)};
        };
        const std::array left = words(a);
        const std::array right = words(b);
        std::array<Word, 2> result{};
        calculate(op, {std::span(left).first(words_for(a.width)), a.width},
                  {std::span(right).first(words_for(b.width)), b.width}, std::span(result).first(words_for(width)),
                  width);
        return {result[0] | std::uint64_t{result[1]} << word_bits, width};
    }
    const Bits left = bits(a);
    const Bits right = bits(b);
    std::vector<Word> result(words_for(width));
    calculate(op, {left.words(), a.width}, {right.words(), b.width}, result, width);
    return constant(Bits(width, result));
}

Term Terms::invert(const Term& value) {
    if (value.is_small()) return small_term(value.width, ~value.number);
    if (is_constant(value)) return calculated(Op::bit_not, value, value, value.width);
    return term(builder_.bit_not(NetId{value.net}));
}

Term Terms::parity(const Term& value) {
    if (value.width == 1) return value;
    return is_constant(value) ? calculated(Op::parity, value, value, 1) : source(Op::parity, 1, 0, value);
}

Term Terms::shifted(Op op, const Term& value, std::uint64_t count) {
    const std::uint32_t width = value.width;
    const bool keeps_sign = op == Op::signed_shift_right;
    if (count >= width && !keeps_sign) return constant(width, 0);
    const auto by = static_cast<std::uint32_t>(std::min<std::uint64_t>(count, width - 1));
    if (op == Op::shift_left) return concat({constant(by, 0), slice(value, 0, width - by)});
    return resize(slice(value, by, width - by), width, keeps_sign);
}

std::uint32_t Terms::significant_bits(const Term& value, int depth) const {
    constexpr int deepest = 4;
    if (value.is_small()) return static_cast<std::uint32_t>(std::bit_width(value.number));
    const auto of = [&](std::size_t index) { return significant_bits(argument(value, index), depth + 1); };
    if (depth < deepest && op(value) == Op::mux) return std::max(of(1), of(2));
    if (depth < deepest && op(value) == Op::bit_and) return std::min(of(0), of(1));
    if (depth < deepest && op(value) == Op::sign_extend) {
        const std::uint32_t bits = of(0);
        return bits < argument(value, 0).width ? bits : value.width;
    }
    if (op(value) != Op::concat) return is_zero(value) ? 0 : value.width;
    std::uint32_t below = value.width;
    for (std::size_t index = cell(value).args.size(); index-- > 0;) {
        below -= argument(value, index).width;
        if (const std::uint32_t bits = of(index); bits != 0) return below + bits;
    }
    return 0;
}

/// So that a loop up to a narrow signal ends.
Term Terms::compared_by_range(Op op, const Term& a, const Term& b) {
    const Term& known = a.is_small() ? a : b;
    if (!known.is_small()) return {};
    const std::uint32_t bits = significant_bits(a.is_small() ? b : a);
    if (op == Op::signed_less && std::max(bits, significant_bits(known)) == a.width) return {};
    const std::uint64_t most = low_bits(bits);
    if (op == Op::equal) return known.number > most ? never : Term();
    if (a.is_small()) return a.number >= most ? never : Term();
    if (b.number == 0) return never;
    return b.number > most ? always : Term();
}

/// If the operation commutes and an operand is constant, that is `b`.
Term Terms::simplified(Op op, const Term& a, const Term& b) {
    if (op >= Op::equal) {
        if (a == b) return op == Op::equal ? always : never;
        if (op == Op::equal && b.width == 1 && b.is_small()) return b == always ? a : invert(a);
        return compared_by_range(op, a, b);
    }
    if (op >= Op::shift_left) {
        if (is_constant(b)) return shifted(op, a, static_cast<std::uint64_t>(integer(b, false)));
        return is_zero(a) ? a : Term();
    }
    if (op == Op::bit_and || op == Op::bit_or) {
        const bool is_and = op == Op::bit_and;
        const auto inverts = [&](const Term& one, const Term& other) {
            return this->op(one) == Op::bit_not && argument(one, 0) == other;
        };
        if (a == b || (is_and ? is_ones(b) : is_zero(b))) return a;
        if (is_and ? is_zero(b) : is_ones(b)) return b;
        return inverts(a, b) || inverts(b, a) ? constant(a.width, is_and ? 0 : -1) : Term();
    }
    if (is_zero(b)) return op <= Op::subtract ? a : b;
    if (op == Op::multiply && b.is_small() && std::has_single_bit(b.number))
        return shifted(Op::shift_left, a, static_cast<std::uint64_t>(std::countr_zero(b.number)));
    return {};
}

Term Terms::binary(Op op, const Term& a, const Term& b) {
    assert((op >= Op::shift_left && op <= Op::signed_shift_right) || a.width == b.width);
    const std::uint32_t width = op >= Op::equal ? 1 : a.width;
    const bool is_known = is_constant(a);
    if (is_known && is_constant(b)) return calculated(op, a, b, width);
    if (const Term simple = is_known && commutes(op) ? simplified(op, b, a) : simplified(op, a, b)) return simple;
    return term(builder_.cell(op, width, {net(a), net(b)}));
}

Term Terms::mux(const Term& select, const Term& if_zero, const Term& if_one) {
    if (select.is_small()) return select == always ? if_one : if_zero;
    if (if_zero == if_one) return if_one;
    if (if_zero == never) return both(select, if_one);
    if (if_one == always) return either(select, if_zero);
    if (if_zero == always && if_one == never) return invert(select);
    return term(builder_.cell(Op::mux, if_one.width, {NetId{select.net}, net(if_zero), net(if_one)}));
}

Term Terms::rebuild(Op op, std::uint32_t width, std::uint32_t index, std::span<const Term> arguments) {
    switch (op) {
    case Op::slice: return slice(arguments[0], index, width);
    case Op::concat: return concat(arguments);
    case Op::sign_extend: return resize(arguments[0], width, true);
    case Op::bit_not: return invert(arguments[0]);
    case Op::parity: return parity(arguments[0]);
    case Op::mux: return mux(arguments[0], arguments[1], arguments[2]);
    default: return binary(op, arguments[0], arguments[1]);
    }
}

} // namespace replay::process
