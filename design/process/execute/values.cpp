#include "design/process/execute/values.hpp"

#include <algorithm>
#include <bit>

namespace replay::process {

Value Values::constant(const Constant& value) const {
    return {terms.constant(value.value), terms.constant(value.z), terms.constant(value.x)};
}

Value Values::slice(const Value& value, std::uint32_t offset, std::uint32_t width) const {
    return moved(value, [&](const Term& term) { return terms.slice(term, offset, width); });
}

Value Values::concat(std::span<const Value> parts) const {
    if (parts.size() == 1) return parts[0];
    Value whole;
    std::vector<Term> pieces;
    for (const auto rail : {&Value::bits, &Value::z, &Value::x}) {
        if (std::ranges::none_of(parts, [&](const Value& part) { return bool(part.*rail); })) continue;
        pieces.clear();
        for (const Value& part : parts) pieces.push_back(or_zeros(part.*rail, part.width()));
        whole.*rail = terms.concat(pieces);
    }
    return whole;
}

Value Values::mux(const Term& select, const Value& if_zero, const Value& if_one) const {
    if (select.is_small()) return select == always ? if_one : if_zero;
    Value chosen{terms.mux(select, if_zero.bits, if_one.bits)};
    if (if_zero.z || if_one.z)
        chosen.z = terms.mux(select, or_zeros(if_zero.z, chosen.width()), or_zeros(if_one.z, chosen.width()));
    return chosen;
}

/// A `case` looks at z only if one is spelt out, so that an undriven selector picks the arm for 0.
Term Values::match(Match kind, const Value& a, const Value& b) const {
    const std::uint32_t width = a.width();
    const auto written = [&](const Term& mask) { return or_zeros(terms.is_constant(mask) ? mask : Term(), width); };
    Term ignored = terms.constant(width, 0);
    if (kind == Match::ignore_z || kind == Match::ignore_xz) ignored = terms.either(written(a.z), written(b.z));
    if (kind == Match::ignore_xz) ignored = terms.either(ignored, terms.either(written(a.x), written(b.x)));
    if (kind == Match::wildcard) ignored = terms.either(written(b.z), written(b.x));

    const Term cared = terms.invert(ignored);
    const auto same = [&](const Term& left, const Term& right) {
        const Term masked = terms.both(or_zeros(left, width), cared);
        return terms.binary(Op::equal, masked, terms.both(or_zeros(right, width), cared));
    };
    Term equal = same(a.bits, b.bits);
    if (a.x || b.x) equal = terms.both(equal, same(a.x, b.x));
    const bool spells_z = !terms.is_zero(written(a.z)) || !terms.is_zero(written(b.z));
    if (kind == Match::identical || (kind == Match::label && spells_z)) equal = terms.both(equal, same(a.z, b.z));
    return equal;
}

Term Values::power(const Term& base, bool is_signed, const Term& exponent, bool is_exponent_signed) const {
    const std::uint32_t width = base.width;
    const Term one = terms.constant(width, 1);
    Term result = one;
    if (width > 2 && base == terms.constant(width, 2)) {
        result = terms.binary(Op::shift_left, one, exponent);
    } else {
        // After `width` squarings an odd base has become 1 and an even one 0, so all higher bits act alike.
        Term square = base;
        for (std::uint32_t i = 0; i < std::min(exponent.width, width + 1); ++i) {
            const Term rest = terms.slice(exponent, i, exponent.width - i);
            if (terms.is_zero(rest)) break;
            if (i > 0) square = terms.binary(Op::multiply, square, square);
            const Term used = i == width ? terms.any(rest) : terms.slice(rest, 0, 1);
            result = terms.mux(used, result, terms.binary(Op::multiply, result, square));
        }
    }
    if (!is_exponent_signed) return result;
    // A negative power is 0, except of 1 and -1.
    const Term is_unit = terms.either(terms.equals(base, 1), is_signed ? terms.equals(base, -1) : never);
    const Term inverse = terms.mux(is_unit, terms.constant(width, 0), result);
    return terms.mux(terms.slice(exponent, exponent.width - 1, 1), result, inverse);
}

Term Values::count_ones(const Term& value, std::uint32_t width) const {
    if (value.width == 1) return terms.resize(value, width);
    const std::uint32_t half = value.width / 2;
    const auto bits = static_cast<std::uint32_t>(std::bit_width(value.width));
    const Term low = count_ones(terms.slice(value, 0, half), bits);
    return terms.resize(terms.binary(Op::add, low, count_ones(terms.slice(value, half, value.width - half), bits)),
                        width);
}

Term Values::ceil_log2(const Term& value, std::uint32_t width) const {
    const Term below = terms.binary(Op::subtract, value, terms.constant(value.width, 1));
    Term result = terms.constant(width, 0);
    for (std::uint32_t bit = 0; bit < value.width; ++bit)
        result = terms.mux(terms.slice(below, bit, 1), result, terms.constant(width, bit + 1));
    return terms.mux(terms.any(value), terms.constant(width, 0), result);
}

} // namespace replay::process
