// Operations on values of any width. A result shares no word with an operand, unless noted.
namespace replay::machine {

/// `to` may be either operand.
MACHINE void add(const Value& to, const Value& a, const Value& b, bool subtracts) {
    u64 carry = subtracts ? 1 : 0;
    for (u32 i = 0; i < to.words(); ++i) {
        carry += u64(a[i]) + (subtracts ? ~b[i] : b[i]);
        to[i] = u32(carry);
        carry >>= 32;
    }
    to.trim();
}

MACHINE void negate(const Value& value) {
    u64 carry = 1;
    for (u32 i = 0; i < value.words(); ++i) {
        carry += ~value[i];
        value[i] = u32(carry);
        carry >>= 32;
    }
    value.trim();
}

MACHINE void multiply(const Value& to, const Value& a, const Value& b) {
    to.set(0);
    for (u32 i = 0; i < to.words(); ++i) {
        u64 carry = 0;
        for (u32 k = 0; a[i] != 0 && i + k < to.words(); ++k) {
            carry += u64(a[i]) * b[k] + to[i + k];
            to[i + k] = u32(carry);
            carry >>= 32;
        }
    }
    to.trim();
}

MACHINE bool is_less(const Value& a, const Value& b) {
    for (u32 i = a.words(); i-- > 0;)
        if (a[i] != b[i]) return a[i] < b[i];
    return false;
}

MACHINE bool is_zero(const Value& value) {
    for (u32 i = 0; i < value.words(); ++i)
        if (value[i] != 0) return false;
    return true;
}

MACHINE u32 ones_in(u32 word) {
    word -= word >> 1 & 0x55555555;
    word = (word & 0x33333333) + (word >> 2 & 0x33333333);
    return ((word + (word >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

MACHINE u32 ones_in(const Value& value) {
    u32 count = 0;
    for (u32 i = 0; i < value.words(); ++i) count += ones_in(value[i]);
    return count;
}

/// One more than the number of its highest bit that is set.
MACHINE u32 bits_used(const Value& value) {
    for (u32 i = value.words(); i-- > 0;) {
        u32 count = 32 * i;
        for (u32 word = value[i]; word != 0; word >>= 1) ++count;
        if (value[i] != 0) return count;
    }
    return 0;
}

/// Bits beyond the end of `from` are 0.
MACHINE void extract(const Value& to, const Value& from, u32 first) {
    for (u32 i = 0; i < to.words(); ++i) to[i] = u64(first) + 32 * u64(i) < from.width ? from.bits(first + 32 * i) : 0;
    to.trim();
}

MACHINE void set_ones_from(const Value& value, u32 first) {
    for (u32 i = first / 32; i < value.words(); ++i) value[i] |= i == first / 32 ? ~low_bits(first % 32) : ~0u;
    value.trim();
}

MACHINE void insert(const Value& to, u32 first, const Value& from) {
    for (u32 i = 0; i < from.words(); ++i) to.set_bits(first + 32 * i, least(from.width - 32 * i, 32u), from[i]);
}

/// Dividing by zero gives 0. `room` has three values of this width.
MACHINE_RARE void divide(Code code, const Value& to, const Value& a, const Value& b, u32* room) {
    const bool is_signed = code >= Code::signed_divide;
    const bool wants_rest = code == Code::remainder || code == Code::signed_remainder;
    const Value dividend{room, to.width};
    const Value divisor{&dividend[to.words()], to.width};
    const Value rest{&divisor[to.words()], to.width};
    extract(dividend, a, 0);
    extract(divisor, b, 0);
    if (is_signed && a.is_negative()) negate(dividend);
    if (is_signed && b.is_negative()) negate(divisor);
    to.set(0);
    if (is_zero(divisor)) return;
    if (to.width <= 64) {
        to.set(wants_rest ? dividend.low64() % divisor.low64() : dividend.low64() / divisor.low64());
    } else {
        rest.set(0);
        for (u32 bit = bits_used(dividend); bit-- > 0;) {
            const bool overflows = rest.is_negative();
            add(rest, rest, rest, false);
            rest[0] |= dividend.bits(bit) & 1;
            if (!overflows && is_less(rest, divisor)) continue;
            add(rest, rest, divisor, true);
            to.set_bits(bit, 1, 1);
        }
        if (wants_rest) extract(to, rest, 0);
    }
    if (is_signed && a.is_negative() != (!wants_rest && b.is_negative())) negate(to);
}

/// The commonest instructions of 33 to 64 bits, which are those of times and indices. False for any other.
MACHINE bool calculate_double(const Instruction& step, u32* frame) {
    const auto at = [frame](u32 word) -> u32& { return frame[u64(word) * stride]; };
    const auto both = [&](u32 word) { return at(word) | u64(at(word + 1)) << 32; };
    u64 result = 0;
    switch (step.code) {
    case Code::number: result = step.a | u64(step.b) << 32; break;
    case Code::copy: result = both(step.a); break;
    case Code::add: result = both(step.a) + both(step.b); break;
    case Code::subtract: result = both(step.a) - both(step.b); break;
    case Code::multiply: result = both(step.a) * both(step.b); break;
    case Code::divide: result = both(step.b) == 0 ? 0 : both(step.a) / both(step.b); break;
    case Code::equal: return at(step.to) = both(step.a) == both(step.b), true;
    case Code::choose: result = both(at(step.a) != 0 ? step.b : step.c); break;
    case Code::less: return at(step.to) = both(step.a) < both(step.b), true;
    case Code::any: return at(step.to) = both(step.a) != 0, true;
    case Code::extract:
    case Code::sign_extend:
        if (step.c - 1 >= 32 || step.b != 0) return false;
        result = step.code == Code::extract ? at(step.a) : u64(i64(u64(at(step.a)) << (64 - step.c)) >> (64 - step.c));
        break;
    default: return false;
    }
    at(step.to) = u32(result);
    at(step.to + 1) = u32(result >> 32) & low_bits(step.width - 32);
    return true;
}

/// Any instruction up to Code::insert but Code::constant.
MACHINE_RARE void calculate(const Instruction& step, u32* frame) {
    const auto at = [&](u32 word, u32 width) { return Value{frame + u64(word) * stride, width}; };
    const Value to = at(step.to, step.width);
    if (step.code == Code::number) return to.set(step.a | u64(step.b) << 32);
    const Value a = at(step.a, step.width);
    const auto b = [&] { return at(step.b, step.width); };
    const auto each_word = [&](const auto& word) {
        for (u32 i = 0; i < to.words(); ++i) to[i] = word(i);
        to.trim();
    };
    switch (step.code) {
    case Code::copy: return each_word([&](u32 i) { return a[i]; });
    case Code::bit_not: return each_word([&](u32 i) { return ~a[i]; });
    case Code::bit_and: return each_word([&](u32 i) { return a[i] & b()[i]; });
    case Code::bit_or: return each_word([&](u32 i) { return a[i] | b()[i]; });
    case Code::bit_xor: return each_word([&](u32 i) { return a[i] ^ b()[i]; });
    case Code::add:
    case Code::subtract: return add(to, a, b(), step.code == Code::subtract);
    case Code::multiply: return multiply(to, a, b());
    case Code::shift_left: {
        const u32 count = least(b()[0], to.width);
        to.set(0);
        return insert(to, count, at(step.a, to.width - count));
    }
    case Code::shift_right:
    case Code::signed_shift_right:
        extract(to, a, b()[0]);
        if (step.code == Code::signed_shift_right && a.is_negative()) set_ones_from(to, to.width - least(b()[0], to.width));
        return;
    case Code::equal: to[0] = !is_less(a, b()) && !is_less(b(), a); return;
    case Code::less: to[0] = is_less(a, b()); return;
    case Code::signed_less: to[0] = a.is_negative() != b().is_negative() ? a.is_negative() : is_less(a, b()); return;
    case Code::any: to[0] = !is_zero(a); return;
    case Code::parity: to[0] = ones_in(a) & 1; return;
    case Code::count_ones: to[0] = ones_in(a); return;
    case Code::ceil_log2: to[0] = bits_used(a) - (ones_in(a) == 1 ? 1 : 0); return;
    case Code::choose: return extract(to, at(a[0] != 0 ? step.b : step.c, step.width), 0);
    case Code::extract: return extract(to, at(step.a, step.c), step.b);
    case Code::sign_extend:
        extract(to, at(step.a, step.c), 0);
        if (at(step.a, step.c).is_negative()) set_ones_from(to, step.c);
        return;
    case Code::insert: return insert(at(step.to, step.c), step.b, a);
    default: return divide(step.code, to, a, b(), frame + u64(step.c) * stride);
    }
}

} // namespace replay::machine
