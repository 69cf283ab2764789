#include "support/text/literals.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <charconv>
#include <format>

namespace replay {

namespace {

constexpr std::array<std::string_view, 6> time_units{"fs", "ps", "ns", "us", "ms", "s"};

std::string lower_case_without(std::string_view text, char dropped) {
    std::string result;
    for (const char letter : text)
        if (letter != dropped) result += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return result;
}

bool consume(std::string_view& text, std::string_view prefix) {
    if (!text.starts_with(prefix)) return false;
    text.remove_prefix(prefix.size());
    return true;
}

/// Takes the prefix that names a base, and gives that base, or 0 for a prefix that is wrong.
unsigned consume_base(std::string_view& text, std::uint32_t& size) {
    const std::size_t quote = text.find('\'');
    if (quote == std::string_view::npos)
        return consume(text, "0x") ? 16 : consume(text, "0o") ? 8 : consume(text, "0b") ? 2 : 10;
    if (const auto read = std::from_chars(text.data(), &text[quote], size); read.ptr != &text[quote]) return 0;
    text.remove_prefix(quote + 1);
    consume(text, "s");
    return consume(text, "h") ? 16 : consume(text, "d") ? 10 : consume(text, "o") ? 8 : consume(text, "b") ? 2 : 0;
}

std::uint64_t bit_count(const std::vector<Word>& words) {
    return words.empty() ? 0 : (words.size() - 1) * word_bits + std::bit_width(words.back());
}

/// The digits of a decimal such as 12, 7.5 or 2.3e6, times 10 to the `shift`. Nothing unless that is a whole number.
std::optional<std::string> whole_digits(std::string_view text, std::int64_t shift) {
    constexpr std::int64_t most_exponent = 308; // Of a double.
    const std::size_t mark = std::min(text.find('e'), text.size());
    std::int64_t exponent = 0;
    if (mark < text.size()) {
        std::string_view power = text.substr(mark + 1);
        if (!power.starts_with("+-")) consume(power, "+");
        const auto read = std::from_chars(power.data(), power.data() + power.size(), exponent);
        if (read.ec != std::errc() || read.ptr != power.data() + power.size()) return {};
        if (exponent > most_exponent || exponent < -most_exponent) return {};
    }
    std::string digits(text.substr(0, mark));
    const std::size_t point = std::min(digits.find('.'), digits.size());
    digits.erase(point, 1);
    if (digits.empty() || digits.find_first_not_of("0123456789") != digits.npos) return {};
    const auto whole =
        static_cast<std::size_t>(std::max<std::int64_t>(0, std::ssize(digits.substr(0, point)) + exponent + shift));
    if (digits.find_first_not_of('0', whole) != digits.npos) return {};
    digits.resize(whole, '0');
    return '0' + digits;
}

/// In much of the world, 1.000 is a thousand.
bool may_group_thousands(std::string_view text) {
    const std::size_t point = text.find('.');
    return point != text.npos && text.size() - point == 4 && text.find('e') == text.npos;
}

} // namespace

std::optional<Bits> Number::in_width(std::uint32_t width) const {
    if (bit_count(magnitude) > width) return {};
    std::vector<Word> words = magnitude;
    words.resize(words_for(width));
    if (!negative || magnitude.empty()) return Bits(width, words);
    bool carry = true;
    for (Word& word : words) {
        word = ~word + (carry ? 1 : 0);
        carry = carry && word == 0;
    }
    const Bits bits(width, words);
    return bits.bit(width - 1) ? std::optional(bits) : std::nullopt;
}

std::optional<Number> parse_number(std::string_view text) {
    constexpr std::size_t most_letters = 1 << 17; // The time grows with their square.
    if (text.size() > most_letters) return {};
    const std::string plain = lower_case_without(text, '_');
    std::string_view digits = plain;
    Number number{.negative = consume(digits, "-")};
    if (!number.negative) consume(digits, "+");
    std::uint32_t size = UINT32_MAX;
    const unsigned base = consume_base(digits, size);
    if (digits.empty() || text.starts_with('_')) return {};
    std::optional<std::string> whole;
    if (base == 10 && plain.find('\'') == plain.npos) {
        if (may_group_thousands(digits) || !(whole = whole_digits(digits, 0))) return {};
        digits = *whole;
    }
    for (const char digit : digits) {
        std::uint64_t carry = std::string_view("0123456789abcdef").find(digit);
        if (carry >= base) return {};
        for (Word& word : number.magnitude) {
            carry += std::uint64_t{word} * base;
            word = static_cast<Word>(carry);
            carry >>= word_bits;
        }
        if (carry != 0) number.magnitude.push_back(static_cast<Word>(carry));
    }
    if (bit_count(number.magnitude) > size) return {};
    return number;
}

std::optional<Femtoseconds> parse_time(std::string_view text) {
    const std::string plain = lower_case_without(lower_case_without(text, ' '), '_');
    const std::string number = plain.substr(0, plain.find_first_not_of("0123456789.e+-"));
    const auto* unit = std::ranges::find(time_units, plain.substr(number.size()));
    if (unit == time_units.end()) return {};
    const std::optional<std::string> digits = whole_digits(number, 3 * (unit - time_units.begin()));
    if (!digits) return {};
    Femtoseconds time = 0;
    for (const char digit : *digits) {
        if (time >= ~Femtoseconds{} / 10) return {};
        time = time * 10 + static_cast<unsigned>(digit - '0');
    }
    return time;
}

std::string spell_time(Femtoseconds time) {
    std::size_t unit = 0;
    for (; unit + 1 < time_units.size() && time % 1000 == 0; ++unit) time /= 1000;
    return std::format("{}{}", time, time_units.at(unit));
}

std::optional<std::uint64_t> parse_femtoseconds(std::string_view text) {
    constexpr std::uint64_t hour = 3'600'000'000'000'000'000;
    std::optional<Femtoseconds> time = parse_time(text);
    if (!time) time = parse_time(std::string(text) + "ns");
    return time && *time <= hour ? std::optional(static_cast<std::uint64_t>(*time)) : std::nullopt;
}

} // namespace replay
