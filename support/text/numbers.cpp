#include "support/text/numbers.hpp"

#include "support/error.hpp"
#include "support/text/literals.hpp"

#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <format>
#include <string>

namespace replay {
namespace {

constexpr std::string_view size_prefixes = "KMGTP";

} // namespace

std::optional<std::uint64_t> parse_count(std::string_view text) {
    const std::optional<Number> number = parse_number(text);
    const std::optional<Bits> bits = number && !number->negative ? number->in_width(64) : std::nullopt;
    return bits ? std::optional(bits->low64()) : std::nullopt;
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

std::optional<std::uint64_t> bytes_from_environment(const char* variable) {
    const char* text = std::getenv(variable);
    if (text == nullptr || *text == '\0') return std::nullopt;
    if (const std::optional<std::uint64_t> bytes = parse_count(text)) return bytes;
    throw Error("{} is '{}', which is not a number of bytes such as 8e9", variable, text);
}

} // namespace replay
