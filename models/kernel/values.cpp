#include "models/kernel/values.hpp"

#include "support/text/spelling.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace replay::kernel_model {
namespace {

bool is_in_key(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

struct Type {
    Numeric numeric;
    std::uint32_t width;
    std::array<std::string_view, 5> names; ///< Ours, NumPy's, <cstdint>'s, that of CUDA's vectors, and C's.
};

using enum Numeric;
constexpr std::array<Type, 11> types{{
    {real, 32, {"f32", "float32", "", "float"}},
    {real, 64, {"f64", "float64", "", "double"}},
    {real, 16, {"f16", "float16", "", "half", "__half"}},
    {signed_integer, 32, {"i32", "int32", "int32_t", "int"}},
    {signed_integer, 64, {"i64", "int64", "int64_t", "longlong", "long long"}},
    {signed_integer, 16, {"i16", "int16", "int16_t", "short"}},
    {signed_integer, 8, {"i8", "int8", "int8_t", "char"}},
    {unsigned_integer, 32, {"u32", "uint32", "uint32_t", "uint", "unsigned int"}},
    {unsigned_integer, 64, {"u64", "uint64", "uint64_t", "ulonglong", "unsigned long long"}},
    {unsigned_integer, 16, {"u16", "uint16", "uint16_t", "ushort", "unsigned short"}},
    {unsigned_integer, 8, {"u8", "uint8", "uint8_t", "uchar", "unsigned char"}},
}};

double real_of(const Argument& number) {
    return number.kind == Argument::Kind::real ? number.real : static_cast<double>(number.whole);
}

Argument real_number(double value) { return {.kind = Argument::Kind::real, .real = value}; }

} // namespace

bool is_identifier(std::string_view text) {
    return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) == 0 &&
           std::ranges::all_of(text, is_in_key);
}

std::string keyword_of(const Setting& value) {
    std::string word = value.text();
    for (char& letter : word) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return word;
}

std::pair<Element, std::uint64_t> type_of(const Setting& type) {
    std::string name = keyword_of(type);
    if (name == "unsigned") name = "u32";
    if (name == "bool") name = "u8";
    std::vector<std::string_view> known;
    for (const Type& one : types) {
        const Element number{.width = one.width, .numeric = one.numeric};
        if (!name.empty() && std::ranges::count(one.names, name) > 0) return {number, 1};
        for (const std::uint64_t components : {2, 3, 4}) {
            if (name == std::format("{}{}", one.names[3], components)) return {number, components};
        }
        known.insert(known.end(), {one.names[0], one.names[1], one.names[3]});
    }
    type.fail("there is no type '{}', only numbers such as f32, i64 and u8, and vectors such as float4{}", type.text(),
              suggestion(name, known));
}

/// Sums, products, quotients and remainders, as C++ computes them.
class Parameters::Parser {
public:
    Parser(const Parameters& parameters, const Setting& value, std::span<const std::string_view> others, int depth)
        : parameters_(parameters), value_(value), others_(others), rest_(value.literal), depth_(depth) {}

    Argument whole() {
        if (value_.kind == Setting::Kind::integer || value_.kind == Setting::Kind::boolean)
            return {.whole = value_.number};
        if (value_.kind == Setting::Kind::real) return real_number(std::strtod(value_.literal.c_str(), nullptr));
        if (value_.kind != Setting::Kind::text) value_.fail("'{}' must be a number", value_.key);
        Argument result = sum();
        if (take("") != 0 || !rest_.empty()) fail();
        return result;
    }

private:
    [[noreturn]] void fail() const {
        value_.fail(R"('{}' is neither a number nor arithmetic such as "(n + 127) / 128")", value_.literal);
    }

    char take(std::string_view signs) {
        rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
        if (rest_.empty() || signs.find(rest_[0]) == signs.npos) return 0;
        const char sign = rest_[0];
        rest_.remove_prefix(1);
        return sign;
    }

    Argument apply(char sign, const Argument& left, const Argument& right) const {
        if (left.kind == Argument::Kind::real || right.kind == Argument::Kind::real) {
            const double a = real_of(left);
            const double b = real_of(right);
            if (sign == '%') fail();
            return real_number(sign == '+' ? a + b : sign == '-' ? a - b : sign == '*' ? a * b : a / b);
        }
        __extension__ const __int128 a = left.whole;
        const std::int64_t b = right.whole;
        if (b == 0 && (sign == '/' || sign == '%')) value_.fail("'{}' divides by zero", value_.literal);
        const auto result = sign == '+'   ? a + b
                            : sign == '-' ? a - b
                            : sign == '*' ? a * b
                            : sign == '/' ? a / b
                                          : a % b;
        if (result < INT64_MIN || result > INT64_MAX) value_.fail("'{}' does not fit in 64 bits", value_.literal);
        return {.whole = static_cast<std::int64_t>(result)};
    }

    Argument sum() {
        Argument result = product();
        while (const char sign = take("+-")) result = apply(sign, result, product());
        return result;
    }

    Argument product() {
        Argument result = factor();
        while (const char sign = take("*/%")) result = apply(sign, result, factor());
        return result;
    }

    Argument factor() {
        constexpr int deepest = 32;
        if (depth_ >= deepest) value_.fail("'{}' depends on itself, or is nested too deeply", value_.key);
        ++depth_;
        Argument result;
        if (take("-") != 0) {
            result = apply('*', {.whole = -1}, factor());
        } else if (take("(") != 0) {
            result = sum();
            if (take(")") == 0) fail();
        } else {
            const std::string_view word(rest_.begin(), std::ranges::find_if_not(rest_, is_in_key));
            result = is_identifier(word) ? named(word) : literal();
        }
        --depth_;
        return result;
    }

    Argument literal() {
        Argument whole;
        double real = 0;
        const char* const end = rest_.data() + rest_.size();
        const auto as_whole = std::from_chars(rest_.data(), end, whole.whole);
        const auto as_real = std::from_chars(rest_.data(), end, real);
        if (as_real.ec != std::errc() || (as_whole.ptr == as_real.ptr && as_whole.ec != std::errc())) fail();
        rest_ = {as_real.ptr, end};
        return as_whole.ptr == as_real.ptr ? whole : real_number(real);
    }

    Argument named(std::string_view name) {
        rest_.remove_prefix(name.size());
        std::vector<std::string_view> known(others_.begin(), others_.end());
        for (const Setting* parameter : parameters_.all_) {
            if (parameter->key == name) return Parser(parameters_, *parameter, {}, depth_).whole();
            known.push_back(parameter->key);
        }
        if (std::ranges::count(others_, name) > 0) value_.fail("'{}' must stand alone, and not in arithmetic", name);
        value_.fail("there is no {} '{}'{}", others_.empty() ? "parameter" : "region or parameter", name,
                    suggestion(name, known));
    }

    const Parameters& parameters_;
    const Setting& value_;
    std::span<const std::string_view> others_;
    std::string_view rest_;
    int depth_;
};

void Parameters::add(const Setting& parameter) { all_.push_back(&parameter); }

bool Parameters::has(std::string_view name) const { return std::ranges::count(all_, name, &Setting::key) > 0; }

Argument Parameters::number(const Setting& value, std::span<const std::string_view> others) const {
    return Parser(*this, value, others, 0).whole();
}

std::uint64_t Parameters::count(const Setting& value, std::uint64_t least, std::uint64_t most) const {
    const double result = real_of(number(value));
    if (value.kind == Setting::Kind::boolean || result != std::floor(result) || result < static_cast<double>(least) ||
        result > static_cast<double>(most))
        value.fail("'{}' must be a whole number from {} to {}, not {}", value.key, least, most, result);
    return static_cast<std::uint64_t>(result);
}

} // namespace replay::kernel_model
