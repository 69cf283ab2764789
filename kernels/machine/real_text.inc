// Reals to decimal text and back, with the results of C's printf and strtod.
//
// Both directions scale an exact decimal number by a power of two. Halving is multiplying by 5 and moving the point, so
// no long division is needed.

namespace replay::machine {
namespace reals {

MACHINE u32 power_of_ten(u32 n) {
    u32 power = 1;
    while (n-- > 0) power *= 10;
    return power;
}

/// An integer in base 10^9, times 10^exponent. The digit at place p is the one worth 10^p.
struct Decimal {
    static constexpr u32 base = 1000000000;
    /// No tie between two doubles has more significant digits than this.
    static constexpr u32 deciding_digits = 768;

    u32 limbs[168]; ///< Enough for the deciding digits times 5^970, the most that reading needs.
    u32 size = 0;
    i64 exponent = 0;

    MACHINE Decimal() {}

    MACHINE_RARE void multiply_add(u32 factor, u64 carry) {
        for (u32 i = 0; i < size || carry != 0; ++i) {
            if (i == size) limbs[size++] = 0;
            carry += u64(limbs[i]) * factor;
            limbs[i] = u32(carry % base);
            carry /= base;
        }
    }

    /// Multiplies by 2^n.
    MACHINE void scale(i32 n) {
        for (; n > 0; n -= n < 31 ? n : 31) multiply_add(1u << (n < 31 ? n : 31), 0);
        while (n < 0) {
            u32 factor = 1;
            for (u32 i = 0; i < 13 && n < 0; ++i, ++n, --exponent) factor *= 5;
            multiply_add(factor, 0);
        }
    }

    MACHINE_RARE u32 digit(i64 place) const {
        if (place < exponent || place - exponent >= 9 * size) return 0;
        const u32 index = u32(place - exponent);
        return limbs[index / 9] / power_of_ten(index % 9) % 10;
    }

    /// The place of the first digit that is not 0. For zero, this and the next are 0.
    MACHINE_RARE i64 first_place() const {
        if (size == 0) return 0;
        i64 place = exponent + 9 * (size - 1);
        for (u32 limb = limbs[size - 1]; limb >= 10; limb /= 10) ++place;
        return place;
    }

    MACHINE_RARE i64 last_place() const {
        if (size == 0) return 0;
        u32 index = 0;
        while (limbs[index] == 0) ++index;
        i64 place = exponent + 9 * index;
        for (u32 limb = limbs[index]; limb % 10 == 0; limb /= 10) ++place;
        return place;
    }

    /// Rounds to a multiple of 10^place, with ties to even.
    MACHINE_RARE void round_at(i64 place) {
        if (place <= exponent) return;
        const u32 next = digit(place - 1);
        const bool up = next > 5 || (next == 5 && (last_place() < place - 1 || digit(place) % 2 != 0));
        const u32 dropped = u32(place - exponent) / 9, unit = power_of_ten(u32(place - exponent) % 9);
        size = size > dropped ? size - dropped : 0;
        exponent += 9 * dropped;
        for (u32 i = 0; i < size; ++i) limbs[i] = limbs[i + dropped];
        if (size > 0) limbs[0] -= limbs[0] % unit;
        if (size == 1 && limbs[0] == 0) size = 0;
        if (up) multiply_add(1, unit);
    }
};

/// The bits of the double nearest to `number`, which is used up.
MACHINE_RARE u64 nearest_double(Decimal& number) {
    const u64 infinite = 0x7ff0000000000000;
    const i64 first = number.first_place();
    if (number.size == 0 || first < -324) return 0;
    if (first > 308) return infinite;
    // Bring the whole part to between 55 and 61 bits. 1701 / 512 is close to log2(10).
    const i32 shift = 56 - i32(first) * 1701 / 512;
    number.scale(shift);
    u64 whole = 0;
    for (i64 place = 18; place >= 0; --place) whole = whole * 10 + number.digit(place);
    whole |= u64(number.last_place() < 0);
    i32 dropped = 0;
    while (whole >> dropped >> 53 != 0 || dropped - shift < -1074) ++dropped;
    const u64 significand = (whole + (u64(1) << (dropped - 1)) - 1 + (whole >> dropped & 1)) >> dropped;
    const u64 bits = (u64(dropped - shift + 1074) << 52) + significand; // The leading 1 carries into the exponent.
    return bits < infinite ? bits : infinite;
}

/// Takes a sign if there is one, and says whether it was a minus.
template <typename Source>
MACHINE bool take_minus(Source& in) {
    const int next = in.peek();
    if (next == '-' || next == '+') in.take();
    return next == '-';
}

/// Takes a digit and the underscores after it. Gives -1 if no digit is next.
template <typename Source>
MACHINE_RARE i32 take_digit(Source& in) {
    const int next = in.peek();
    if (next < '0' || next > '9') return -1;
    do in.take();
    while (in.peek() == '_');
    return next - '0';
}

} // namespace reals

/// Calls `put` with each character of printf's `%.{precision}{letter}`, for the letters e, f and g. NaN has no sign.
template <typename Put>
MACHINE_RARE void write_real(double value, char letter, u32 precision, Put& put) {
    const u64 bits = bits_of(value), fraction = bits << 12 >> 12;
    const i32 biased = i32(bits >> 52 & 0x7ff);
    if (bits >> 63 != 0 && (biased != 0x7ff || fraction == 0)) put('-');
    if (biased == 0x7ff) {
        for (const char* text = fraction != 0 ? "nan" : "inf"; *text != 0; ++text) put(*text);
        return;
    }
    reals::Decimal number;
    number.multiply_add(1, fraction | u64(biased != 0) << 52);
    if (number.size != 0) number.scale((biased != 0 ? biased : 1) - 1075);

    const i64 decimals = letter == 'g' && precision > 0 ? precision - 1 : precision;
    number.round_at((letter == 'f' ? 0 : number.first_place()) - decimals);
    const i64 first = number.first_place(); // Rounding may have carried into a new place.
    const bool scientific = letter == 'e' || (letter == 'g' && (first < -4 || first > decimals));
    const i64 units = scientific ? first : 0, last = letter == 'g' ? number.last_place() : units - decimals;
    for (i64 place = first > units ? first : units; place >= units || place >= last; --place) {
        if (place == units - 1) put('.');
        put(char('0' + number.digit(place)));
    }
    if (!scientific) return;
    put('e');
    put(first < 0 ? '-' : '+');
    const u32 exponent = u32(first < 0 ? -first : first);
    for (u32 unit = exponent < 100 ? 10 : 100; unit != 0; unit /= 10) put(char('0' + exponent / unit % 10));
}

/// Reads a decimal real, in which underscores may follow any digit. Without a digit it gives false and leaves `value`.
/// White space is the caller's to skip. Nothing can be put back, so a sign, point or `e` is taken even if no digit
/// follows.
template <typename Source>
MACHINE_RARE bool read_real(Source& in, double& value) {
    const bool negative = reals::take_minus(in);
    reals::Decimal number;
    bool any = false, after_point = false, more = false;
    for (u32 kept = 0;;) {
        const i32 digit = reals::take_digit(in);
        if (digit < 0) {
            if (after_point || in.peek() != '.') break;
            in.take();
            after_point = true;
            continue;
        }
        any = true;
        if (after_point) --number.exponent;
        if (kept < reals::Decimal::deciding_digits) {
            number.multiply_add(10, u64(digit));
            if (number.size != 0) ++kept;
        } else {
            ++number.exponent;
            more |= digit != 0;
        }
    }
    if (!any) return false;
    if (more) { // One digit stands for all that were not kept, and breaks a tie.
        number.multiply_add(10, 1);
        --number.exponent;
    }
    if (in.peek() == 'e' || in.peek() == 'E') {
        in.take();
        const bool down = reals::take_minus(in);
        i64 exponent = 0;
        for (i32 digit; (digit = reals::take_digit(in)) >= 0;)
            if (exponent < i64(1) << 56) exponent = exponent * 10 + digit;
        number.exponent += down ? -exponent : exponent;
    }
    value = real_of(u64(negative) << 63 | reals::nearest_double(number));
    return true;
}

} // namespace replay::machine
