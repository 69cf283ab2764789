// Arithmetic on reals, their conversions, and random numbers.
namespace replay::machine {

MACHINE double real_in(const Value& value) { return real_of(value.low64()); }

/// Processors differ in the NaNs that they make.
MACHINE u64 settled_bits(double value) {
    const u64 bits = bits_of(value);
    return bits << 1 > bits_of(reals::infinity()) << 1 ? bits_of(reals::not_a_number()) : bits;
}

/// The nearest.
MACHINE_RARE double to_real(const Value& value, bool is_signed) {
    const Magnitude<Value> magnitude(value, is_signed);
    u32 top = most(magnitude.words(), 2u) - 1;
    while (top > 1 && magnitude.word(top) == 0) --top;
    u64 high = u64(magnitude.word(top)) << 32 | magnitude.word(top - 1);
    i32 exponent = 32 * i32(least(top, 40u) - 1);
    if (top > 1) {
        // Of the bits that do not fit 64, it only matters whether any is set.
        u32 next = magnitude.word(top - 2);
        for (; high >> 63 == 0; next <<= 1, --exponent) high = high << 1 | next >> 31;
        for (u32 i = 0; i + 2 < top; ++i) next |= magnitude.word(i);
        high |= next != 0 ? 1 : 0;
    }
    const double size = reals::scaled(double(high), exponent);
    return magnitude.is_negative ? -size : size;
}

/// The nearest integer. An infinity or a NaN gives 0.
MACHINE_RARE void set_rounded(const Value& to, double real) {
    const u64 bits = bits_of(reals::nearest(real));
    const i32 shift = i32(bits >> 52 & 0x7ff) - 1075;
    const u64 significand = bits << 12 >> 12 | u64(1) << 52;
    to.set(shift <= 0 && shift >= -52 ? significand >> -shift : 0);
    for (u32 bit = 0; shift > 0 && shift < 0x7ff - 1075 && bit < 53 && u32(shift) + bit < to.width; ++bit)
        to.set_bits(u32(shift) + bit, 1, u32(significand >> bit));
    if (bits >> 63 != 0) negate(to);
}

/// The value times 10^exponent, with one rounding if that lies within 22 of 0.
MACHINE_RARE double times_ten_to(double value, i32 exponent) {
    double power = 1;
    for (i32 i = 0; i < 40 && (i < exponent || i < -exponent); ++i) power = times(power, 10);
    return exponent < 0 ? value / power : times(value, power);
}

/// In integers, as a device may flush the smallest floats to zero.
MACHINE_RARE u32 to_single(double value) {
    const u32 sign = u32(bits_of(value) >> 63) << 31;
    if (value != value) return 0x7fc00000;
    const double size = reals::magnitude(value);
    if (size >= 0x1p128) return sign | 0x7f800000;
    const i32 exponent = size < 0x1p-126 ? -126 : reals::exponent_of(size);
    const u32 significand = u32(bits_of(reals::scaled(size, 23 - exponent) + 0x1p52));
    return sign | ((u32(exponent + 126) << 23) + significand);
}

MACHINE_RARE double from_single(u32 bits) {
    const i32 biased = i32(bits >> 23 & 0xff);
    const u32 fraction = bits & 0x7fffff;
    const double size = biased == 0xff ? (fraction != 0 ? reals::not_a_number() : reals::infinity())
                        : biased == 0  ? reals::scaled(fraction, -149)
                                       : reals::scaled(fraction | 0x800000, biased - 150);
    return real_of(bits_of(size) | u64(bits >> 31) << 63);
}

/// The finaliser of SplitMix64.
MACHINE u64 mixed(u64 bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/// The next of the instance's own random numbers.
MACHINE_RARE u64 draw(Machine& m) {
    constexpr u32 seed = 2, instance = 4; // As in image_word.
    constexpr u64 step = 0x9e3779b97f4a7c15;
    const auto image_number = [&](u32 at) { return m.image[at * stride] | u64(m.image[(at + 1) * stride]) << 32; };
    const u64 count = m.own64(library_word::random_count) + 1;
    m.set_own64(library_word::random_count, count);
    return mixed(mixed(mixed(image_number(seed) + step) + image_number(instance)) + count * step);
}

/// From Builtin::real_add to Builtin::distribution.
MACHINE_RARE Outcome number_builtin(Machine& m, const Call& call) {
    const double a = real_in(call[0]), b = real_in(call[1]);
    const auto give_real = [&](double value) { return call.give(settled_bits(value)); };
    const auto give_drawn = [&](i32 number, i32 seed) { return call.give(u32(number) | u64(u32(seed)) << 32); };
    switch (call.builtin) {
    case Builtin::real_add: return give_real(a + b);
    case Builtin::real_subtract: return give_real(a - b);
    case Builtin::real_multiply: return give_real(times(a, b));
    case Builtin::real_divide: return give_real(a / b);
    case Builtin::real_less: return call.give(a < b);
    case Builtin::real_equal: return call.give(a == b);
    case Builtin::real_function: return give_real(real_function(call[0].word(0), b, real_in(call[2])));
    case Builtin::to_real: return give_real(to_real(call[0], call[1].word(0) != 0));
    case Builtin::from_real: return set_rounded(call.result, a), Outcome::done;
    case Builtin::to_single: return call.give(to_single(a));
    case Builtin::from_single: return give_real(from_single(call[0].word(0)));
    case Builtin::real_time:
        return give_real(times_ten_to(double(m.own64(word::now)), i32(m.tables.precision - call[0].word(0))));
    case Builtin::random: {
        i32 seed = i32(call.count == 0 ? m.own(library_word::random_seed) : call[0].word(0));
        const i32 number = standard_random(seed);
        if (call.count == 0) m.own(library_word::random_seed) = u32(seed);
        return give_drawn(number, seed);
    }
    case Builtin::urandom: {
        if (call.count == 0) return call.give(draw(m) >> 32);
        // A seed gives the same number in every instance, and makes the calls that follow repeat too.
        i32 seed = i32(call[0].word(0));
        m.set_own64(library_word::random_count, u64(call[0].word(0)) << 32 | 1u << 31);
        const i32 number = standard_random(seed);
        return give_drawn(number ^ distributions::lowest, seed);
    }
    case Builtin::random_below: return call.give(draw(m) % most(call[0].low64(), u64(1)));
    default: {
        i32 seed = i32(call[1].word(0));
        const i32 number = distribution(call[0].word(0), seed, i32(call[2].word(0)), i32(call[3].word(0)));
        return give_drawn(number, seed);
    }
    }
}

} // namespace replay::machine
