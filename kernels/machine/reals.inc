// Functions of reals that give the same bits on every backend.
//
// Only +, -, *, /, FMA and the square root are used, which IEEE 754 fixes. Each function reduces its argument and sums
// a series in double-double arithmetic to 75 bits or more, then rounds once. The result is therefore correctly rounded
// unless it lies within about 2^-22 units in the last place of a tie. Special cases are those of C's Annex F.

namespace replay::machine {
namespace reals {

MACHINE double infinity() { return real_of(0x7ff0000000000000); }
MACHINE double not_a_number() { return real_of(0x7ff8000000000000); }
MACHINE bool is_negative(double x) { return bits_of(x) >> 63 != 0; }
MACHINE double magnitude(double x) { return real_of(bits_of(x) << 1 >> 1); }
MACHINE double with_sign_of(double sign, double x) {
    return real_of(bits_of(magnitude(x)) | bits_of(sign) >> 63 << 63);
}
MACHINE double power_of_two(i32 n) { return real_of(u64(n + 1023) << 52); }

/// x * 2^n, for |n| up to 2044.
MACHINE double scaled(double x, i32 n) { return times(times(x, power_of_two(n / 2)), power_of_two(n - n / 2)); }

/// floor(log2(x)) of a positive x.
MACHINE i32 exponent_of(double x) {
    return x < 0x1p-1022 ? i32(bits_of(times(x, 0x1p64)) >> 52) - 1087 : i32(bits_of(x) >> 52) - 1023;
}

MACHINE double truncated(double x) { return magnitude(x) < 0x1p52 ? with_sign_of(x, double(i64(x))) : x; }

MACHINE double nearest(double x) {
    const double whole = truncated(x);
    return magnitude(x - whole) >= 0.5 ? whole + with_sign_of(x, 1) : whole;
}

/// A double-double: the number high + low, of which `high` is the nearest double.
struct Pair {
    double high, low;
    MACHINE Pair(double first, double second = 0) : high(first), low(second) {}
};

MACHINE Pair half_pi() { return {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54}; }
MACHINE Pair ln_2() { return {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56}; }
MACHINE Pair log10_e() { return {0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57}; }

/// Dekker's exact sum, for |large| >= |small|.
MACHINE Pair normalised(double large, double small) {
    const double sum = large + small;
    return {sum, small - (sum - large)};
}

MACHINE Pair scaled(Pair x, i32 n) { return {scaled(x.high, n), scaled(x.low, n)}; }
MACHINE Pair operator-(Pair x) { return {-x.high, -x.low}; }

MACHINE Pair operator+(Pair a, Pair b) {
    const double sum = a.high + b.high, from_b = sum - a.high;
    return normalised(sum, ((a.high - (sum - from_b)) + (b.high - from_b)) + (a.low + b.low));
}

MACHINE Pair operator-(Pair a, Pair b) { return a + -b; }

MACHINE Pair operator*(Pair a, Pair b) {
    const double product = times(a.high, b.high);
    return normalised(product, fused(a.high, b.high, -product) + (times(a.high, b.low) + times(a.low, b.high)));
}

MACHINE_RARE Pair operator/(Pair a, Pair b) {
    const double quotient = a.high / b.high;
    return normalised(quotient, (fused(-quotient, b.high, a.high) + (a.low - times(quotient, b.low))) / b.high);
}

MACHINE_RARE Pair square_root(Pair x) {
    if (x.high == 0) return 0;
    const double first = root(x.high);
    return normalised(first, (fused(-first, first, x.high) + x.low) / (first + first));
}

/// The double nearest to x * 2^n, for x between 1/2 and 4.
MACHINE_RARE double rounded(Pair x, i32 n) {
    if (exponent_of(x.high) + n >= -1022) return scaled(x.high, n);
    // Doubles above 1 are evenly spaced, as subnormals are, so adding 1 rounds at the right bit.
    return times((scaled(x, n + 1022) + 1).high - 1, 0x1p-1022);
}

/// The sum of x^j / (first + j * step)! over j. Times the last factorial, every coefficient is an exact integer.
MACHINE_RARE Pair factorial_series(Pair x, i32 first, i32 step) {
    Pair sum = 1;
    double coefficient = 1;
    for (i32 n = 22 - first; n > first; n -= step) {
        coefficient = times(coefficient, step == 1 ? n : n * (n - 1));
        sum = n - step > 10 ? Pair(times(sum.high, x.high) + coefficient) : sum * x + coefficient;
    }
    return sum / coefficient;
}

/// The sum of x^j / (2j + 1) over j, for |x| < 0.04. That is atanh(s) / s for x = s^2, and atan(s) / s for x = -s^2.
MACHINE_RARE Pair odd_series(Pair x) {
    const double multiple = 45045; // Of the odd numbers up to 15.
    Pair sum = 0;
    for (i32 n = 37; n > 15; n -= 2) sum = times(sum.high, x.high) + multiple / n;
    for (i32 n = 15; n > 0; n -= 2) sum = sum * x + multiple / n;
    return sum / multiple;
}

/// ln(x) of a positive, finite x.
MACHINE_RARE Pair logarithm(Pair x) {
    i32 n = exponent_of(x.high);
    if (scaled(x.high, -n) > 1.4142) ++n;
    const Pair m = scaled(x, -n), s = (m - 1) / (m + 1);
    return ln_2() * n + (s + s) * odd_series(s * s);
}

/// The number fraction * 2^exponent, which may lie beyond the range of doubles.
struct Wide {
    Pair fraction;
    i32 exponent;
};

/// e^x. Past 800 in either direction, where every caller overflows or underflows, only the direction counts.
MACHINE_RARE Wide exponential(Pair x) {
    if (magnitude(x.high) > 800) return {1, x.high > 0 ? 1200 : -1200};
    const double n = nearest(times(x.high, 1.4426950408889634));
    const Pair rest = x - ln_2() * n;
    return {rest * factorial_series(rest, 1, 1) + 1, i32(n)};
}

/// The angle quadrant * pi/2 + rest, where |rest| <= pi/4.
struct Angle {
    u32 quadrant;
    Pair rest;
};

/// Payne and Hanek's reduction of a finite x >= 0. Of the bits of 2/pi, the early ones add only whole turns to
/// x * 2/pi, and the 224 after them are enough even for the double that is closest to a multiple of pi/2.
MACHINE_RARE Angle reduced(double x) {
    if (x < 0.785) return {0, x};
    const u32 two_over_pi[] = {
        0x00000000, 0x00000000, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab,
        0xdebbc561, 0xb7246e3a, 0x424dd2e0, 0x06492eea, 0x09d1921c, 0xfe1deb1c, 0xb129a73e, 0xe88235f5, 0x2ebb4484,
        0xe99c7026, 0xb45f7e41, 0x3991d639, 0x835339f4, 0x9c845f8b, 0xbdf9283b, 0x1ff897ff, 0xde05980f, 0xef2f118b,
        0x5a0a6d1f, 0x6d367ecf, 0x27cb09b7, 0x4f463f66, 0x9e5fea2d, 0x7527bac7, 0xebe5f17b, 0x3d0739f7, 0x8a5292ea,
        0x6bfb5fb1, 0x1f8d5d08, 0x56033046, 0xfc7b6bab}; // The point is after the second word.
    const u32 start = u32(exponent_of(x) + 10);
    const u64 low = u32(bits_of(x)), high = (bits_of(x) >> 32 & 0xfffff) | 0x100000;
    u32 product[7]; // Least significant first, with the quadrant in the top two bits.
    u64 carry = 0;
    for (u32 i = 0; i < 7; ++i) {
        const u32 at = start / 32 + 6 - i;
        const u64 word = u32((u64(two_over_pi[at]) << 32 | two_over_pi[at + 1]) >> (32 - start % 32));
        const u64 sum = word * low + u32(carry);
        product[i] = u32(sum);
        carry = (carry >> 32) + (sum >> 32) + word * high;
    }
    const u32 round_up = product[6] >> 29 & 1, complement = 0 - round_up;
    Pair rest = 0;
    for (i32 i = 0; i < 7; ++i)
        rest = rest + times((product[i] ^ complement) & (i == 6 ? 0x3fffffff : ~0u), power_of_two(32 * i - 222));
    return {(product[6] >> 30) + round_up, (round_up ? -rest : rest) * half_pi()};
}

MACHINE_RARE Pair sine(u32 quadrant, Pair rest) {
    const Pair x = -(rest * rest), value = quadrant & 1 ? factorial_series(x, 0, 2) : rest * factorial_series(x, 1, 2);
    return quadrant & 2 ? -value : value;
}

MACHINE_RARE double circular(Real function, double x) {
    if (magnitude(x) == infinity()) return not_a_number();
    if (magnitude(x) < 0x1p-28) return function == Real::cos ? 1 : x;
    const Angle angle = reduced(magnitude(x));
    if (function == Real::cos) return sine(angle.quadrant + 1, angle.rest).high;
    Pair value = sine(angle.quadrant, angle.rest);
    if (function == Real::tan) value = value / sine(angle.quadrant + 1, angle.rest);
    return x < 0 ? -value.high : value.high;
}

/// The angle of the point (x, y), for y >= 0 and a distance from the origin near 1.
MACHINE_RARE double angle_of(Pair y, Pair x) {
    const Pair y_squared = y * y;
    Pair run = x.high < 0 ? -x : x;
    for (u32 i = 0; i < 3; ++i) run = run + square_root(run * run + y_squared); // Halves the angle.
    const Pair s = y / run, angle = scaled(s, 3) * odd_series(-(s * s));
    return x.high < 0 ? (scaled(half_pi(), 1) - angle).high : angle.high;
}

MACHINE_RARE double arc_tangent(double y, double x) {
    if (y == 0) return with_sign_of(y, is_negative(x) ? times(half_pi().high, 2) : 0);
    double rise = magnitude(y), run = magnitude(x);
    if (rise == infinity() || run == infinity()) {
        rise = rise == infinity();
        run = run == infinity();
    }
    if (x > 0 && times(rise, 0x1p60) < run) return with_sign_of(y, rise / run);
    const i32 n = exponent_of(rise > run ? rise : run);
    return with_sign_of(y, angle_of(scaled(rise, -n), scaled(with_sign_of(x, run), -n)));
}

MACHINE_RARE double arc_sine_or_cosine(Real function, double x) {
    if (magnitude(x) > 1) return not_a_number();
    const Pair other = square_root((Pair(1) - x) * (Pair(1) + x));
    if (function == Real::acos) return angle_of(other, x);
    return magnitude(x) < 0x1p-28 ? x : with_sign_of(x, angle_of(magnitude(x), other));
}

/// sinh, cosh or tanh of x >= 0.
MACHINE_RARE double hyperbolic(Real function, double x) {
    if (x < 0x1p-28) return function == Real::cosh ? 1 : x;
    const Wide power = exponential(x);
    if (x > 40) return function == Real::tanh ? 1 : rounded(power.fraction, power.exponent - 1);
    const Pair up = scaled(power.fraction, power.exponent), down = 1 / up;
    if (function == Real::tanh) return ((up - down) / (up + down)).high;
    return times((function == Real::sinh ? up - down : up + down).high, 0.5);
}

/// asinh, acosh or atanh of x >= 0.
MACHINE_RARE double inverse_hyperbolic(Real function, double x) {
    if (function == Real::acosh ? x < 1 : function == Real::atanh && x > 1) return not_a_number();
    if (x < 0x1p-28 || x == infinity()) return x;
    if (function == Real::atanh) return x == 1 ? infinity() : times(logarithm((Pair(1) + x) / (Pair(1) - x)).high, 0.5);
    if (x > 0x1p60) return (logarithm(x) + ln_2()).high;
    return logarithm(square_root(Pair(x) * x + (function == Real::asinh ? 1 : -1)) + x).high;
}

/// x^y for x >= 0, where x is not 1 and y is not 0.
MACHINE_RARE double positive_power(double x, double y) {
    if (x == 0 || x == infinity() || magnitude(y) > 0x1p64) return (x > 1) == (y > 0) ? infinity() : 0;
    const Wide power = exponential(logarithm(x) * y);
    // So close to 1, a base has no power that is a tie, but many that nearly are.
    if (magnitude(x - 1) < 0x1p-28) return rounded(power.fraction, power.exponent);
    // Powers such as 10^23 are exact ties. Dropping the bits below 2^-79, which hold the error, lets them go to even.
    const double low = (power.fraction.low + 0x1.8p-27) - 0x1.8p-27;
    return rounded(normalised(power.fraction.high, low), power.exponent);
}

MACHINE double power(double x, double y) {
    if (x == 1 || y == 0) return 1;
    if (x != x || y != y) return not_a_number();
    const bool whole = truncated(y) == y, odd = whole && magnitude(y) < 0x1p53 && (i64(y) & 1) != 0;
    if (x < 0 && x != -infinity() && !whole) return not_a_number();
    const double size = x == -1 ? 1 : positive_power(magnitude(x), y);
    return odd ? with_sign_of(x, size) : size;
}

/// For x, y >= 0.
MACHINE_RARE double hypotenuse(double x, double y) {
    if (x == infinity() || y == infinity()) return infinity();
    if (!(x > 0 && y > 0)) return x + y;
    const i32 n = exponent_of(x > y ? x : y);
    const Pair a = scaled(x, -n), b = scaled(y, -n);
    return rounded(square_root(a * a + b * b), n);
}

MACHINE double evaluate(Real function, double a, double b) {
    if (a != a && function != Real::pow && function != Real::hypot) return a;
    switch (function) {
    case Real::ln:
    case Real::log10:
        if (a <= 0 || a == infinity()) return a == 0 ? -infinity() : a < 0 ? not_a_number() : a;
        return (logarithm(a) * (function == Real::ln ? Pair(1) : log10_e())).high;
    case Real::exp: {
        const Wide value = exponential(a);
        return rounded(value.fraction, value.exponent);
    }
    case Real::sqrt: return root(a);
    case Real::floor: return truncated(a) > a ? truncated(a) - 1 : truncated(a);
    case Real::ceil: return truncated(a) < a ? truncated(a) + 1 : truncated(a);
    case Real::sin:
    case Real::cos:
    case Real::tan: return circular(function, a);
    case Real::asin:
    case Real::acos: return arc_sine_or_cosine(function, a);
    case Real::atan: return arc_tangent(a, 1);
    case Real::sinh:
    case Real::tanh: return with_sign_of(a, hyperbolic(function, magnitude(a)));
    case Real::cosh: return hyperbolic(function, magnitude(a));
    case Real::asinh:
    case Real::atanh: return with_sign_of(a, inverse_hyperbolic(function, magnitude(a)));
    case Real::acosh: return inverse_hyperbolic(function, a);
    case Real::pow: return power(a, b);
    case Real::atan2: return b != b ? b : arc_tangent(a, b);
    case Real::hypot: return hypotenuse(magnitude(a), magnitude(b));
    case Real::round: return nearest(a);
    case Real::truncate: return truncated(a);
    }
    return not_a_number();
}

} // namespace reals

/// `function` is a `Real`. Every NaN comes out with the same bits, since processors differ in those that they make.
MACHINE_RARE double real_function(u32 function, double a, double b) {
    const u64 bits = bits_of(reals::evaluate(Real(function), a, b));
    return bits << 1 > bits_of(reals::infinity()) << 1 ? reals::not_a_number() : real_of(bits);
}

} // namespace replay::machine
