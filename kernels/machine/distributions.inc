// `$random` and the `$dist_` functions, by the algorithms of IEEE 1800, Annex N. Include this after reals.inc.
//
// The standard fixes the numbers that come out, so the order of the roundings matters throughout.

namespace replay::machine {
namespace distributions {

constexpr i32 lowest = -2147483647 - 1, highest = 2147483647;

MACHINE double ln(double x) { return real_function(u32(Real::ln), x, 0); }

/// Steps the seed, and makes a fraction of its top 23 bits. It is never 0, and the largest is just over 1.
MACHINE double fraction(i32& seed) {
    seed = i32((seed == 0 ? 259341593u : u32(seed)) * 69069u + 1);
    const double from_one = real_of(u64(0x3ff) << 52 | u64(u32(seed) >> 9) << 29);
    return (from_one + times(from_one, 0x1p-23)) - 1;
}

MACHINE double between(i32& seed, double low, double high) { return times(high - low, fraction(seed)) + low; }

/// Out of range, where the standard's C leaves the result open, this gives what Icarus Verilog does on x86-64.
MACHINE i32 to_integer(double x) { return reals::magnitude(x) < 0x1p31 ? i32(x) : lowest; }

/// The standard's rounding down, which also takes 1 from a negative whole number.
MACHINE i32 lowered(double x) { return to_integer(x >= 0 ? x : x - 1); }

MACHINE i32 rounded(double x) { return to_integer(x >= 0 ? x + 0.5 : x - 0.5); }

/// Marsaglia's polar method, for mean 0 and deviation 1.
MACHINE_RARE double normal(i32& seed) {
    for (;;) {
        const double x = between(seed, -1, 1), y = between(seed, -1, 1), square = times(x, x) + times(y, y);
        if (square > 0 && square < 1) return times(x, root(times(-2, ln(square)) / square));
    }
}

MACHINE_RARE double chi_square(i32& seed, i32 freedom) {
    const double odd = freedom % 2 != 0 ? normal(seed) : 0;
    double sum = times(odd, odd);
    for (i32 pairs = freedom / 2; pairs > 0; --pairs) sum = sum - times(2, ln(fraction(seed)));
    return sum;
}

} // namespace distributions

MACHINE i32 standard_random(i32& seed) {
    using namespace distributions;
    const double share = (between(seed, lowest, highest) + 0x1p31) / 4294967295.0;
    return lowered(times(share, 0x1p32) - 0x1p31);
}

/// `kind` is a `Distribution`, and `a` and `b` are the arguments after the seed. Where the standard wants a positive
/// `a`, any other gives 0 and leaves the seed; a warning is the caller's to give.
MACHINE_RARE i32 distribution(u32 kind, i32& seed, i32 a, i32 b) {
    using namespace distributions;
    if (a <= 0 && kind != u32(Distribution::uniform) && kind != u32(Distribution::normal)) return 0;
    switch (Distribution(kind)) {
    case Distribution::uniform: {
        if (a >= b) return a;
        if (a == lowest && b == highest) return standard_random(seed);
        const i32 drawn = lowered(b != highest ? between(seed, a, b + 1) : between(seed, a - 1, b) + 1);
        return drawn < a ? a : drawn > b ? b : drawn;
    }
    case Distribution::normal: return rounded(times(normal(seed), b) + a);
    case Distribution::exponential: return rounded(times(-ln(fraction(seed)), a));
    case Distribution::poisson: {
        const double limit = real_function(u32(Real::exp), -a, 0);
        i32 count = 0;
        for (double product = fraction(seed); product > limit; product = times(product, fraction(seed))) ++count;
        return count;
    }
    case Distribution::chi_square: return rounded(chi_square(seed, a));
    case Distribution::t: {
        const double spread = root(chi_square(seed, a) / a);
        return rounded(normal(seed) / spread);
    }
    case Distribution::erlang: {
        double product = 1;
        for (i32 stage = 0; stage < a; ++stage) product = times(product, fraction(seed));
        return rounded(times(-double(b), ln(product)) / a);
    }
    }
    return 0;
}

} // namespace replay::machine
