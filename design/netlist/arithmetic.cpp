#include "design/netlist/arithmetic.hpp"

#include <algorithm>
#include <bit>
#include <cassert>

namespace replay {
namespace {

using Words = std::span<Word>;
using ConstWords = std::span<const Word>;

bool less(ConstWords a, ConstWords b) {
    return std::lexicographical_compare(a.rbegin(), a.rend(), b.rbegin(), b.rend());
}

void add(ConstWords a, ConstWords b, bool subtract, Words sum) {
    std::uint64_t carry = subtract ? 1 : 0;
    for (std::size_t i = 0; i < sum.size(); ++i) {
        carry += std::uint64_t{a[i]} + (subtract ? ~b[i] : b[i]);
        sum[i] = static_cast<Word>(carry);
        carry >>= word_bits;
    }
}

void negate(Words value) { add(std::vector<Word>(value.size()), value, true, value); }

void multiply(ConstWords a, ConstWords b, Words product) {
    std::ranges::fill(product, 0);
    for (std::size_t i = 0; i < product.size(); ++i) {
        std::uint64_t carry = 0;
        for (std::size_t j = 0; i + j < product.size(); ++j) {
            carry += std::uint64_t{a[i]} * b[j] + product[i + j];
            product[i + j] = static_cast<Word>(carry);
            carry >>= word_bits;
        }
    }
}

/// With a spare word on top, for the long division.
std::vector<Word> magnitude(NumberView value, bool negative) {
    std::vector<Word> words(value.words.begin(), value.words.end());
    if (negative) negate(words);
    words.back() &= low_mask(value.width - (words.size() - 1) * word_bits);
    words.push_back(0);
    return words;
}

void divide(Op op, NumberView a, NumberView b, Words result) {
    std::ranges::fill(result, 0);
    if (b.saturated() == 0) return;
    const bool is_signed = op == Op::signed_divide || op == Op::signed_remainder;
    const bool a_negative = is_signed && a.negative();
    const bool b_negative = is_signed && b.negative();
    const std::vector<Word> dividend = magnitude(a, a_negative);
    const std::vector<Word> divisor = magnitude(b, b_negative);
    std::vector<Word> rest(divisor.size());
    for (std::uint32_t bit = a.width; bit-- > 0;) {
        add(rest, rest, false, rest);
        rest[0] |= (dividend[bit / word_bits] >> (bit % word_bits)) & 1U;
        if (less(rest, divisor)) continue;
        add(rest, divisor, true, rest);
        result[bit / word_bits] |= Word{1} << (bit % word_bits);
    }
    const bool wants_rest = op == Op::remainder || op == Op::signed_remainder;
    if (wants_rest) std::copy_n(rest.begin(), result.size(), result.begin());
    if (wants_rest ? a_negative : a_negative != b_negative) negate(result);
}

void shift(Op op, NumberView a, std::uint64_t count, Words result) {
    std::ranges::fill(result, op == Op::signed_shift_right && a.negative() ? ~Word{0} : 0);
    if (count >= a.width) return;
    const bool left = op == Op::shift_left;
    copy_bits(result, left ? count : 0, a.words, left ? 0 : count, a.width - count);
}

Word parity(ConstWords a) {
    int ones = 0;
    for (const Word word : a) ones += std::popcount(word);
    return static_cast<Word>(ones % 2);
}

} // namespace

std::uint64_t NumberView::saturated() const {
    for (std::size_t i = 2; i < words.size(); ++i) {
        if (words[i] != 0) return UINT64_MAX;
    }
    return words[0] | (words.size() > 1 ? std::uint64_t{words[1]} << word_bits : 0);
}

void calculate(Op op, NumberView a, NumberView b, std::span<Word> result, std::uint32_t width) {
    switch (op) {
    case Op::sign_extend: shift(Op::signed_shift_right, a, 0, result); break;
    case Op::bit_not: std::ranges::transform(a.words, result.begin(), std::bit_not()); break;
    case Op::bit_and: std::ranges::transform(a.words, b.words, result.begin(), std::bit_and()); break;
    case Op::bit_or: std::ranges::transform(a.words, b.words, result.begin(), std::bit_or()); break;
    case Op::bit_xor: std::ranges::transform(a.words, b.words, result.begin(), std::bit_xor()); break;
    case Op::add:
    case Op::subtract: add(a.words, b.words, op == Op::subtract, result); break;
    case Op::multiply: multiply(a.words, b.words, result); break;
    case Op::divide:
    case Op::remainder:
    case Op::signed_divide:
    case Op::signed_remainder: divide(op, a, b, result); break;
    case Op::shift_left:
    case Op::shift_right:
    case Op::signed_shift_right: shift(op, a, b.saturated(), result); break;
    case Op::equal: result[0] = Word{std::ranges::equal(a.words, b.words)}; break;
    case Op::less: result[0] = Word{less(a.words, b.words)}; break;
    case Op::signed_less: result[0] = Word{a.negative() != b.negative() ? a.negative() : less(a.words, b.words)}; break;
    case Op::parity: result[0] = parity(a.words); break;
    default: assert(false);
    }
    result.back() &= low_mask(width - (result.size() - 1) * word_bits);
}

} // namespace replay
