// The machine's real arithmetic against the C library, and its random numbers against Icarus Verilog.
#include "kernels/machine/host.hpp"

#include <catch2/catch_test_macros.hpp>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

namespace replay::machine {
namespace {

constexpr u32 real_functions = u32(Real::truncate) + 1;

template <typename T>
T from_library(Real function, T a, T b) {
    switch (function) {
    case Real::ln: return std::log(a);
    case Real::log10: return std::log10(a);
    case Real::exp: return std::exp(a);
    case Real::sqrt: return std::sqrt(a);
    case Real::floor: return std::floor(a);
    case Real::ceil: return std::ceil(a);
    case Real::sin: return std::sin(a);
    case Real::cos: return std::cos(a);
    case Real::tan: return std::tan(a);
    case Real::asin: return std::asin(a);
    case Real::acos: return std::acos(a);
    case Real::atan: return std::atan(a);
    case Real::sinh: return std::sinh(a);
    case Real::cosh: return std::cosh(a);
    case Real::tanh: return std::tanh(a);
    case Real::asinh: return std::asinh(a);
    case Real::acosh: return std::acosh(a);
    case Real::atanh: return std::atanh(a);
    case Real::pow: return std::pow(a, b);
    case Real::atan2: return std::atan2(a, b);
    case Real::hypot: return std::hypot(a, b);
    case Real::round: return std::round(a);
    case Real::truncate: return std::trunc(a);
    }
    std::abort();
}

template <typename... Arguments>
std::string printed(const char* format, Arguments... arguments) {
    char text[2000];
    std::snprintf(text, sizeof text, format, arguments...);
    return text;
}

/// The result must be the rounding of a number that is within the error of the library's long double result.
void check_function(u32 function, double a, double b) {
    // glibc's powl(-inf, -2^63) is infinite, where C says 0.
    const long double close =
        std::isinf(a) && Real(function) == Real::pow ? std::pow(a, b) : from_library<long double>(Real(function), a, b);
    const u64 bits = bits_of(real_function(function, a, b));
    const auto rounds_from = [&](long double factor) { return bits == bits_of(double(close * factor)); };
    if (std::isnan(close) ? bits == 0x7ff8000000000000 : rounds_from(1 - 0x1p-61L) || rounds_from(1 + 0x1p-61L)) return;
    FAIL(printed("function %u of %a and %a gave %a, not %La", function, a, b, real_of(bits), close));
}

/// Any bits, an everyday size, a neighbour of 1, a short fraction, or an argument at which exp is finite.
double any_real(std::mt19937_64& random) {
    const double unit = double(i64(random())) * 0x1p-63;
    switch (random() % 5) {
    case 0: return real_of(random());
    case 1: return std::ldexp(unit, int(random() % 48) - 32);
    case 2: return 1 + std::ldexp(unit, -int(random() % 53));
    case 3: return std::round(unit * 400) / 8;
    default: return unit * 750;
    }
}

std::vector<double> edges() {
    std::vector<double> values;
    for (const double value : {0.0,
                               DBL_TRUE_MIN,
                               DBL_MIN,
                               0x1p-28,
                               1e-5,
                               1e-4,
                               0.5,
                               0.785,
                               1.0,
                               1.5,
                               M_PI_2,
                               2.0,
                               2.5,
                               3.0,
                               M_PI,
                               9.5,
                               10.0,
                               40.0,
                               709.782712893384,
                               710.4758600739439,
                               745.1332191019411,
                               999999.5,
                               1024.0,
                               1074.0,
                               1075.0,
                               0x1p52,
                               0x1p53,
                               0x1p63,
                               1e22,
                               1e23,
                               0x1.6ac5b262ca1ffp849 /* the closest to a multiple of pi/2 */,
                               DBL_MAX,
                               HUGE_VAL,
                               double(NAN)})
        for (const double near : {value, std::nextafter(value, 0.0), std::nextafter(value, HUGE_VAL)})
            values.insert(values.end(), {near, -near});
    return values;
}

void check_writing(double value, u32 precision) {
    for (const char letter : {'e', 'f', 'g'}) {
        std::string text;
        auto put = [&](char one) { text += one; };
        write_real(value, letter, precision, put);
        const char format[] = {'%', '.', '*', letter, 0};
        const std::string expected = std::isnan(value) ? "nan" : printed(format, int(precision), value);
        if (text != expected) FAIL(printed("%a as %%.%u%c gave ", value, precision, letter) << text);
    }
}

struct Text {
    const char* next;
    int peek() const { return *next != 0 ? *next : -1; }
    void take() { ++next; }
};

void check_reading(const std::string& text) {
    Text in{text.c_str()};
    double value = 0;
    if (!read_real(in, value) || in.peek() != -1 || bits_of(value) != bits_of(std::strtod(text.c_str(), nullptr)))
        FAIL(text << printed(" gave %a", value));
}

TEST_CASE("real functions have C's special cases") {
    const std::vector<double> values = edges();
    for (u32 function = 0; function < real_functions; ++function) {
        const bool binary = function >= u32(Real::pow) && function <= u32(Real::hypot);
        for (const double a : values)
            for (const double b : binary ? values : std::vector<double>{NAN}) check_function(function, a, b);
    }
}

TEST_CASE("real functions are correctly rounded") {
    std::mt19937_64 random(1);
    for (u32 function = 0; function < real_functions; ++function)
        for (u32 i = 0; i < 5000; ++i) {
            const double a = any_real(random);
            check_function(function, a, any_real(random));
        }
}

TEST_CASE("whole powers are exact, and their ties go to even") {
    for (u64 base = 2; base < 300; ++base)
        for (u64 exact = base, n = 1; exact < UINT64_MAX / base; exact *= base, ++n)
            REQUIRE(real_function(u32(Real::pow), double(base), double(n)) == double(exact));
    for (int n = -1076; n <= 1024; ++n) REQUIRE(real_function(u32(Real::pow), 2, n) == std::ldexp(1.0, n));
    for (int n = -323; n <= 308; ++n)
        REQUIRE(real_function(u32(Real::pow), 10, n) == std::strtod(printed("1e%d", n).c_str(), nullptr));
}

TEST_CASE("a power that is nearly a tie is not taken for one") {
    // (1 + e)^y is 1 + ye + y(y - 1)e^2 / 2 and so on. Here ye is 266.5 units, and the next term is positive.
    CHECK(real_function(u32(Real::pow), 1 + 13 * DBL_EPSILON, 20.5) == 1 + 267 * DBL_EPSILON);
}

TEST_CASE("reals are written as printf writes them") {
    for (const double value : edges())
        for (const u32 precision : {0, 1, 2, 6, 9, 17, 323, 1100}) check_writing(value, precision);
    std::mt19937_64 random(2);
    for (u32 i = 0; i < 10000; ++i) {
        const double value = any_real(random);
        check_writing(value, u32(random() % 24));
    }
}

TEST_CASE("reals are read as strtod reads them") {
    for (const char* text : {"0", "-0.0", "+.5", "5.", "1E3", "1e+309", "9.9e308", "1e-324", "2.5e-324", "9e-325",
                             "0e999", "1e99999999999999999999999", "-1e-99999999999999999999999"})
        check_reading(text);
    check_reading("0." + std::string(5000, '0') + "123e5001");
    for (int exponent = -330; exponent < 312; ++exponent)
        for (const std::string& digits : {std::string("1"), "9." + std::string(900, '9')})
            check_reading(digits + "e" + std::to_string(exponent));

    std::mt19937_64 random(3);
    std::vector<double> values = edges();
    for (u32 i = 0; i < 2000; ++i) values.push_back(any_real(random));
    for (const double value : values) {
        if (!std::isfinite(value)) continue;
        check_reading(printed("%.*g", int(random() % 22), value));
        std::string tie = printed("%.800Le", (static_cast<long double>(value) + std::nextafter(value, 0.0)) / 2);
        check_reading(tie);
        check_reading(tie.insert(tie.find('e'), "1"));
    }
}

TEST_CASE("malformed reals are read as far as strtod reads them") {
    std::mt19937_64 random(4);
    for (u32 i = 0; i < 5000; ++i) {
        std::string text(random() % 14, ' ');
        for (char& one : text) one = "0123456789..eE+-z"[random() % 17];
        char* end = nullptr;
        const double expected = std::strtod(text.c_str(), &end);
        Text in{text.c_str()};
        double value = 0;
        if (read_real(in, value) != (end != text.c_str()) || bits_of(value) != bits_of(expected)) FAIL(text);
    }
}

TEST_CASE("reading a real passes over underscores, and stops where the number does") {
    double value = 0;
    Text in{"1_000.2_5e0_1.5"};
    CHECK(read_real(in, value));
    CHECK(std::string(in.next) == ".5");
    for (const char* text : {"", "-", ".", "_1", "e5", "+.e5", "x"}) {
        in.next = text;
        CHECK_FALSE(read_real(in, value));
    }
    CHECK(value == 10002.5);
}

TEST_CASE("$random starts as it does in Icarus Verilog") {
    i32 seed = 0;
    for (const u32 expected : {0x12153524u, 0xc0895e81u, 0x8484d609u, 0xb1f05663u})
        CHECK(u32(standard_random(seed)) == expected);
}

TEST_CASE("the distributions give the numbers and seeds of Icarus Verilog") {
    struct Case {
        Distribution kind;
        i32 a, b;
        u32 hash; ///< From the loops below, written in Verilog and run by Icarus 13.0.
    };
    const Case cases[] = {
        {Distribution::uniform, 0, 9, 0xad87a782},
        {Distribution::uniform, -1000, 1000, 0xaa8b1b83},
        {Distribution::uniform, 7, 7, 0x2a3bf97c},
        {Distribution::uniform, 9, 2, 0xa74161ac},
        {Distribution::uniform, -5, INT_MAX, 0x27a5c25c},
        {Distribution::uniform, INT_MIN, 5, 0x4d239b8b},
        {Distribution::uniform, INT_MIN, INT_MAX, 0x27e3fefd},
        {Distribution::uniform, INT_MIN, INT_MAX - 1, 0x8415bb83},
        {Distribution::uniform, INT_MIN + 1, INT_MAX, 0x42986f9b},
        {Distribution::uniform, INT_MAX - 1, INT_MAX, 0x24cc2f3c},
        {Distribution::uniform, INT_MIN, INT_MIN + 1, 0x5418e9cb},
        {Distribution::normal, 0, 100, 0x77af3889},
        {Distribution::normal, -50, 100000000, 0x9f438c75},
        {Distribution::normal, 5, INT_MAX, 0x06780812},
        {Distribution::exponential, 10, 0, 0xf6689db3},
        {Distribution::exponential, 100000000, 0, 0xb26321c2},
        {Distribution::exponential, INT_MAX, 0, 0x230f0cd8},
        {Distribution::exponential, 0, 0, 0xf4a90cd4},
        {Distribution::poisson, 4, 0, 0xb0d5c3b3},
        {Distribution::poisson, 1000, 0, 0x7351605d},
        {Distribution::poisson, -1, 0, 0xf4a90cd4},
        {Distribution::chi_square, 1, 0, 0xaa66eef8},
        {Distribution::chi_square, 8, 0, 0x4f4af378},
        {Distribution::chi_square, 21, 0, 0x29af90b1},
        {Distribution::t, 1, 0, 0x2c6ca9c4},
        {Distribution::t, 6, 0, 0x18f1c264},
        {Distribution::erlang, 3, 1000000, 0x802192bc},
        {Distribution::erlang, 2, -500, 0x6e241e2c},
        {Distribution::erlang, 1000, 10, 0xeb594ef0},
        {Distribution::erlang, 0, 10, 0xf4a90cd4},
    };
    for (const Case& one : cases) {
        u32 hash = 0;
        // The last two seeds lead to the smallest and the largest fraction.
        for (i32 seed : {0, 1, 1511872763, -1271221770})
            for (u32 i = 0; i < 250; ++i) {
                const i32 drawn = distribution(u32(one.kind), seed, one.a, one.b);
                hash = (hash * 31 + u32(drawn)) * 31 + u32(seed);
            }
        CAPTURE(one.kind, one.a, one.b);
        CHECK(hash == one.hash);
    }
}

} // namespace
} // namespace replay::machine
