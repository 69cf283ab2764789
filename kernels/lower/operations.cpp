#include "kernels/lower/operations.hpp"

#include <algorithm>
#include <bit>
#include <cassert>
#include <map>

namespace replay::kernels {
namespace {

/// Whether a value is a few separate flags, which are cheaper to work on one by one than to pack and unpack.
bool is_loose_flags(const Assembler& as, const Value& value) {
    constexpr std::uint32_t most = 4;
    if (value.width() == 1) return true;
    return value.width() <= most && std::ranges::all_of(value.pieces(), [&](const Value::Piece& piece) {
               return as.is_flag(piece.ref) && !as.constant_of(piece.ref);
           });
}

/// Applies `combine` to matching flags or words of the two values.
template <typename Combine>
Value zip(Assembler& as, const Value& a, const Value& b, const Combine& combine) {
    if (is_loose_flags(as, a) && is_loose_flags(as, b)) {
        Value result;
        for (std::uint32_t bit = 0; bit < a.width(); ++bit) {
            const Ref left = to_flag(as, a, bit);
            result.append({combine(left, to_flag(as, b, bit)), 1});
        }
        return result;
    }
    std::vector<Ref> words = to_words(as, a);
    const std::vector<Ref> others = to_words(as, b);
    for (std::size_t i = 0; i < words.size(); ++i) words[i] = combine(words[i], others[i]);
    return {words, a.width()};
}

Value lower_sum(Assembler& as, Code code, const Value& a, const Value& b) {
    std::vector<Ref> words = to_loose_words(as, a);
    const std::vector<Ref> others = to_loose_words(as, b);
    const auto wrapped = [&](Ref x, Ref y, Ref result) {
        if (code == Code::subtract) return as.op(Code::less, x, y);
        if (std::uint64_t{as.possible(x)} + as.possible(y) <= UINT32_MAX) return as.flag(false);
        return as.op(Code::less, result, as.constant_of(x) ? x : y);
    };
    Ref carry = as.flag(false);
    for (std::size_t i = 0; i < words.size(); ++i) {
        const Ref partial = as.op(code, words[i], others[i]);
        const Ref first_carry = wrapped(words[i], others[i], partial);
        const Ref carried = as.spread(carry);
        words[i] = as.op(code, partial, carried);
        carry = as.either(first_carry, wrapped(partial, carried, words[i]));
    }
    return {words, a.width()};
}

Value lower_product(Assembler& as, const Value& a, const Value& b) {
    const std::vector<Ref> left = to_loose_words(as, a);
    const std::vector<Ref> right = to_loose_words(as, b);
    std::vector<Ref> product(left.size(), as.word(0));
    for (std::size_t i = 0; i < left.size(); ++i) {
        Ref carry = as.word(0);
        for (std::size_t j = 0; i + j < product.size(); ++j) {
            Ref low = as.op(Code::multiply, left[i], right[j]);
            Ref high = as.op(Code::multiply_high, left[i], right[j]);
            for (const Ref addend : {product[i + j], carry}) {
                if (as.possible(low) == 0) {
                    low = addend;
                    continue;
                }
                low = as.op(Code::add, low, addend);
                high = as.op(Code::add, high, as.spread(as.op(Code::less, low, addend)));
            }
            product[i + j] = low;
            carry = high;
        }
    }
    return {product, a.width()};
}

Value lower_fixed_shift(Assembler& as, Op op, const Value& a, const Bits& count) {
    const std::uint32_t width = a.width();
    const bool huge = count.width() > word_bits && !count.slice(word_bits, count.width() - word_bits).is_zero();
    const std::uint32_t places = huge ? width : std::min(count.words()[0], width);
    if (op != Op::shift_left) return resize(as, a, width + places, op == Op::signed_shift_right).slice(places, width);
    Value result = resize(as, {}, places);
    result.append(a.slice(0, width - places));
    return result;
}

Value lower_shift(Assembler& as, Op op, const Value& a, const Value& count) {
    if (const std::optional<Bits> fixed = constant_of(as, count)) return lower_fixed_shift(as, op, a, *fixed);
    const bool left = op == Op::shift_left;
    const bool is_signed = op == Op::signed_shift_right;
    const std::size_t size = words_for(a.width());
    std::vector<Ref> words = to_words(as, resize(as, a, static_cast<std::uint32_t>(size * word_bits), is_signed));
    const Ref fill = is_signed ? as.op(Code::signed_shift_right, words.back(), word_bits - 1) : as.word(0);
    // Seen from the end that bits leave by, both directions are the same.
    if (left) std::ranges::reverse(words);
    const auto at = [&](std::size_t index) { return index < size ? words[index] : fill; };

    constexpr std::uint32_t bit_steps = 5;
    const auto word_steps = static_cast<std::uint32_t>(std::bit_width(size - 1));
    // The largest step goes first, so that taking a few bits from a wide value leaves a narrowing tree.
    for (std::uint32_t step = word_steps; step-- > 0;) {
        if (bit_steps + step >= count.width()) continue;
        const Ref taken = to_flag(as, count, bit_steps + step);
        for (std::size_t i = 0; i < size; ++i) words[i] = as.select(taken, at(i + (std::size_t{1} << step)), words[i]);
    }
    const Ref places = to_word(as, count.slice(0, std::min(bit_steps, count.width())));
    const Ref rest = as.op(Code::bit_xor, places, word_bits - 1);
    const Ref in_range = lower_below(as, count, std::uint64_t{1} << (bit_steps + word_steps));
    const Code along = left ? Code::shift_left : Code::shift_right;
    const Code back = left ? Code::shift_right : Code::shift_left;
    for (std::size_t i = 0; i < size; ++i) {
        Ref shifted = as.op(is_signed && i + 1 == size ? Code::signed_shift_right : along, words[i], places);
        if (i + 1 < size) shifted = as.either(shifted, as.op(back, as.op(back, words[i + 1], 1), rest));
        words[i] = as.select(in_range, shifted, fill);
    }
    if (left) std::ranges::reverse(words);
    return {words, a.width()};
}

/// Compares each source word where it lies, with no shifting.
Ref equal_to_constant(Assembler& as, const Value& a, const Bits& constant) {
    struct Wanted {
        Word mask = 0;
        Word bits = 0;
    };
    std::map<Ref, Wanted> sources;
    for (const Value::Piece& piece : a.pieces()) {
        const Word mask = low_mask(piece.length) << piece.shift;
        const Word bits = constant.slice(piece.start, piece.length).words()[0] << piece.shift;
        Wanted& wanted = sources[piece.ref];
        if (((wanted.bits ^ bits) & wanted.mask & mask) != 0) return as.flag(false);
        wanted.mask |= mask;
        wanted.bits |= bits;
    }
    // A decoder compares the same bits with many constants, so they are put together once.
    const auto is_word = [&](const auto& source) { return !as.is_flag(source.first) && !as.constant_of(source.first); };
    if (a.width() <= word_bits && !constant.is_zero() && std::ranges::count_if(sources, is_word) > 1)
        return as.op(Code::equal, to_word(as, a), constant.words()[0]);
    Ref all = as.flag(true);
    Ref mismatch = as.word(0);
    for (const auto& [ref, wanted] : sources) {
        if (as.is_flag(ref) || as.constant_of(ref)) {
            const Ref flag =
                as.is_flag(ref) ? ref : as.op(Code::equal, as.op(Code::bit_and, ref, wanted.mask), wanted.bits);
            all = as.both(all, as.is_flag(ref) && wanted.bits == 0 ? as.invert(flag) : flag);
        } else {
            mismatch = as.either(mismatch, as.op(Code::bit_xor, as.op(Code::bit_and, ref, wanted.mask), wanted.bits));
        }
    }
    return as.both(all, as.op(Code::equal, mismatch, 0));
}

Ref lower_signed_less(Assembler& as, const Value& a, const Value& b) {
    const auto spare = static_cast<std::uint32_t>(words_for(a.width()) * word_bits - a.width());
    std::vector<Ref> left = to_loose_words(as, a);
    std::vector<Ref> right = to_loose_words(as, b);
    const Ref left_top = as.op(Code::shift_left, left.back(), spare);
    const Ref right_top = as.op(Code::shift_left, right.back(), spare);
    const Ref top_less = as.op(Code::signed_less, left_top, right_top);
    const auto below = static_cast<std::uint32_t>((left.size() - 1) * word_bits);
    if (below == 0) return top_less;
    const Ref rest_less = lower_less(as, a.slice(0, below), b.slice(0, below));
    return as.select(as.op(Code::equal, left_top, right_top), rest_less, top_less);
}

} // namespace

Ref lower_equal(Assembler& as, const Value& a, const Value& b) {
    if (const std::optional<Bits> constant = constant_of(as, b)) return equal_to_constant(as, a, *constant);
    if (const std::optional<Bits> constant = constant_of(as, a)) return equal_to_constant(as, b, *constant);
    if (a.width() > 1 && a.width() <= word_bits) {
        const Ref left = to_word(as, a);
        return as.op(Code::equal, left, to_word(as, b));
    }
    return as.invert(lower_any(as, lower_binary(as, Op::bit_xor, a, b)));
}

Ref lower_less(Assembler& as, const Value& a, const Value& b) {
    const std::vector<Ref> left = to_words(as, a);
    const std::vector<Ref> right = to_words(as, b);
    Ref less = as.op(Code::less, left[0], right[0]);
    for (std::size_t i = 1; i < left.size(); ++i) {
        const Ref here = as.op(Code::less, left[i], right[i]);
        less = as.either(here, as.both(as.op(Code::equal, left[i], right[i]), less));
    }
    return less;
}

Ref lower_below(Assembler& as, const Value& a, std::uint64_t bound) {
    const auto bits = static_cast<std::uint32_t>(std::bit_width(bound));
    if (bits > a.width()) return as.flag(true);
    if (std::has_single_bit(bound)) return as.invert(lower_any(as, a.slice(bits - 1, a.width() - bits + 1)));
    return lower_less(as, a, constant_value(as, Bits(a.width(), bound)));
}

Ref lower_any(Assembler& as, const Value& a) { return as.invert(equal_to_constant(as, a, Bits(a.width()))); }

Ref lower_parity(Assembler& as, const Value& a) {
    Ref flags = as.flag(false);
    Ref words = as.word(0);
    for (const Value::Piece& piece : a.pieces()) {
        if (as.is_flag(piece.ref))
            flags = as.op(Code::bit_xor, flags, piece.ref);
        else
            words = as.op(Code::bit_xor, words, as.op(Code::bit_and, piece.ref, low_mask(piece.length) << piece.shift));
    }
    return as.op(Code::bit_xor, flags, as.parity(words));
}

Value lower_not(Assembler& as, const Value& a) {
    if (!is_loose_flags(as, a)) return lower_binary(as, Op::bit_xor, a, constant_value(as, Bits::ones(a.width())));
    return zip(as, a, a, [&](Ref flag, Ref) { return as.invert(flag); });
}

Value lower_mux(Assembler& as, Ref condition, const Value& if_set, const Value& if_clear) {
    if (const std::optional<Word> known = as.constant_of(condition)) return *known != 0 ? if_set : if_clear;
    if (if_set == if_clear) return if_set;
    return zip(as, if_set, if_clear, [&](Ref set, Ref clear) { return as.select(condition, set, clear); });
}

Value lower_binary(Assembler& as, Op op, const Value& a, const Value& b) {
    const auto bitwise = [&](Code code) { return zip(as, a, b, [&](Ref x, Ref y) { return as.op(code, x, y); }); };
    switch (op) {
    case Op::bit_and: return bitwise(Code::bit_and);
    case Op::bit_or: return bitwise(Code::bit_or);
    case Op::bit_xor: return bitwise(Code::bit_xor);
    case Op::add: return lower_sum(as, Code::add, a, b);
    case Op::subtract: return lower_sum(as, Code::subtract, a, b);
    case Op::multiply: return lower_product(as, a, b);
    case Op::shift_left:
    case Op::shift_right:
    case Op::signed_shift_right: return lower_shift(as, op, a, b);
    case Op::equal: return {lower_equal(as, a, b), 1};
    case Op::less: return {lower_less(as, a, b), 1};
    case Op::signed_less: return {lower_signed_less(as, a, b), 1};
    default: return lower_division(as, op, a, b);
    }
}

} // namespace replay::kernels
