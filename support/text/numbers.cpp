#include "support/text/numbers.hpp"

#include <cctype>
#include <charconv>
#include <cmath>
#include <format>
#include <string>

namespace replay {
namespace {

constexpr std::string_view size_prefixes = "KMGTP";

std::optional<std::uint64_t> parse_digits(std::string_view text, int base) {
    if (text.starts_with('_')) return std::nullopt;
    std::string digits(text);
    std::erase(digits, '_');
    std::uint64_t value = 0;
    const char* end = digits.data() + digits.size();
    const auto [stop, failure] = std::from_chars(digits.data(), end, value, base);
    if (failure != std::errc() || stop != end) return std::nullopt;
    return value;
}

} // namespace

std::optional<std::uint64_t> parse_count(std::string_view text) {
    if (text.starts_with("0x") || text.starts_with("0X")) return parse_digits(text.substr(2), 16);
    const std::size_t e = text.find_first_of("eE");
    std::optional<std::uint64_t> value = parse_digits(text.substr(0, e), 10);
    if (!value || e == text.npos) return value;
    const std::optional<std::uint64_t> exponent = parse_digits(text.substr(e + 1), 10);
    if (!exponent) return std::nullopt;
    for (std::uint64_t i = 0; i < *exponent && *value != 0; ++i) {
        if (*value > UINT64_MAX / 10) return std::nullopt;
        *value *= 10;
    }
    return value;
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
    if (const std::optional<std::uint64_t> bytes = parse_count(text)) return bytes;
    double number = 0;
    const auto [stop, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
    std::string unit;
    for (const char c : text.substr(static_cast<std::size_t>(stop - text.data()))) {
        if (c != ' ') unit += static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
    }
    if (!unit.empty() && unit != "B") {
        const std::size_t prefix = size_prefixes.find(unit.front());
        unit.erase(0, 1);
        if (prefix == size_prefixes.npos || (!unit.empty() && unit != "B" && unit != "IB")) return std::nullopt;
        number *= std::pow(unit == "B" ? 1000 : 1024, static_cast<double>(prefix + 1));
    }
    const bool in_range = number >= 0 && number < 0x1p63;
    return failure == std::errc() && in_range ? std::optional(static_cast<std::uint64_t>(number)) : std::nullopt;
}

std::string size_text(std::uint64_t bytes) {
    if (bytes < 1024) return std::format("{} bytes", bytes);
    double number = static_cast<double>(bytes) / 1024;
    std::size_t prefix = 0;
    for (; number >= 1024 && prefix + 1 < size_prefixes.size(); ++prefix) number /= 1024;
    return std::format("{:g} {}iB", std::ceil(number * 100) / 100, size_prefixes[prefix]);
}

} // namespace replay
