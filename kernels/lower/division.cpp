#include "kernels/lower/carried.hpp"
#include "kernels/lower/operations.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace replay::kernels {
namespace {

struct Division {
    Value quotient;
    Value remainder;
};

/// The bits up to the highest that may be set.
std::uint32_t significant_width(const Assembler& as, std::span<const Ref> words) {
    for (std::size_t i = words.size(); i-- > 0;) {
        if (const Word bits = as.possible(words[i]); bits != 0)
            return static_cast<std::uint32_t>(i * word_bits + std::bit_width(bits));
    }
    return 1;
}

/// One bit a turn, in a loop, so that the code stays small.
Division divide_long(Assembler& as, const Value& a, const Value& b) {
    const std::uint32_t width = a.width();
    const Carried digits(as, a);
    const Carried rest(as, resize(as, {}, width));
    const Carried turns(as, {as.word(width), word_bits});
    as.open(Code::loop, width);
    const Value left = digits.get(as);
    const Value widened = left.slice(width - 1, 1).append(rest.get(as));
    const Ref fits = as.invert(lower_less(as, widened, resize(as, b, width + 1)));
    const Value kept = widened.slice(0, width);
    rest.set(as, lower_mux(as, fits, lower_binary(as, Op::subtract, kept, b), kept));
    digits.set(as, Value(fits, 1).append(left.slice(0, width - 1)));
    const Ref remaining = as.op(Code::subtract, to_word(as, turns.get(as)), 1);
    turns.set(as, {remaining, word_bits});
    as.close(Code::repeat, as.test(remaining));
    return {.quotient = digits.get(as), .remainder = rest.get(as)};
}

/// `b` is not zero.
Division divide_unsigned(Assembler& as, const Value& a, const Value& b) {
    std::vector<Ref> left = to_words(as, a);
    std::vector<Ref> right = to_words(as, b);
    const std::uint32_t width = std::max(significant_width(as, left), significant_width(as, right));
    if (width <= word_bits) {
        return {.quotient = {as.op(Code::divide, left[0], right[0]), word_bits},
                .remainder = {as.op(Code::remainder, left[0], right[0]), word_bits}};
    }
    if (width > 2 * word_bits) return divide_long(as, Value(left, width), Value(right, width));
    const auto part = [&](Word index) { return as.divide64({left[0], left[1], right[0], right[1]}, index); };
    return {.quotient = {std::array{part(0), part(1)}, width}, .remainder = {std::array{part(2), part(3)}, width}};
}

Value negate_if(Assembler& as, Ref condition, const Value& value) {
    if (as.possible(condition) == 0) return value;
    return lower_mux(as, condition, lower_binary(as, Op::subtract, resize(as, {}, value.width()), value), value);
}

} // namespace

Value lower_division(Assembler& as, Op op, const Value& a, const Value& b) {
    const std::uint32_t width = a.width();
    const bool is_signed = op == Op::signed_divide || op == Op::signed_remainder;
    const Ref a_negative = is_signed ? to_flag(as, a, width - 1) : as.flag(false);
    const Ref b_negative = is_signed ? to_flag(as, b, width - 1) : as.flag(false);
    const Ref defined = lower_any(as, b);
    const Value magnitude = negate_if(as, b_negative, b);
    const Value divisor = lower_mux(as, defined, magnitude, constant_value(as, Bits(width, 1)));
    const Division division = divide_unsigned(as, negate_if(as, a_negative, a), divisor);

    if (op == Op::remainder || op == Op::signed_remainder)
        return negate_if(as, a_negative, resize(as, division.remainder, width));
    const Value quotient =
        negate_if(as, as.op(Code::bit_xor, a_negative, b_negative), resize(as, division.quotient, width));
    return lower_mux(as, defined, quotient, resize(as, {}, width));
}

} // namespace replay::kernels
