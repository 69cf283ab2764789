#include "support/numbers.hpp"

#include <charconv>
#include <string>

namespace replay {
namespace {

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

} // namespace replay
