#include "design/netlist/display.hpp"

#include "design/passes/limits.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <charconv>

namespace replay {
namespace {

struct Specifier {
    bool left = false;
    bool zero = false;
    std::optional<std::size_t> width;
    std::size_t decimals = 0;
    char letter = 'd';
};

Specifier parse_specifier(std::string_view text) {
    Specifier result{.letter = text.back()};
    text = text.substr(1, text.size() - 2);
    result.left = text.starts_with('-');
    if (result.left) text.remove_prefix(1);
    result.zero = text.starts_with('0');
    const char* end = text.data() + text.size();
    std::size_t width = 0;
    const char* next = std::from_chars(text.data(), end, width).ptr;
    if (next != text.data()) result.width = width;
    if (next != end) std::from_chars(next + 1, end, result.decimals);
    return result;
}

std::string pad(const std::string& text, std::size_t width, bool left, char fill = ' ') {
    const std::size_t missing = width - std::min(width, text.size());
    return left ? text + std::string(missing, ' ') : std::string(missing, fill) + text;
}

std::string decimal_digits(const Bits& value) {
    std::vector<Word> words(value.words().begin(), value.words().end());
    std::string digits;
    do {
        std::uint64_t rest = 0;
        for (std::size_t i = words.size(); i-- > 0;) {
            rest = rest << word_bits | words[i];
            words[i] = static_cast<Word>(rest / 10);
            rest %= 10;
        }
        digits += static_cast<char>('0' + rest);
        while (!words.empty() && words.back() == 0) words.pop_back();
    } while (!words.empty());
    return {digits.rbegin(), digits.rend()};
}

Bits negated(Bits value) {
    std::uint32_t bit = 0;
    while (bit < value.width() && !value.bit(bit)) ++bit;
    for (++bit; bit < value.width(); ++bit) value.set_bit(bit, !value.bit(bit));
    return value;
}

/// The columns that the longest value of a type takes.
std::size_t decimal_columns(std::uint32_t width, bool is_signed) {
    if (!is_signed) return decimal_digits(Bits::ones(width)).size();
    return width == 1 ? 1 : 1 + decimal_columns(width - 1, false);
}

std::string decimal(const Specifier& specifier, const Bits& value, bool is_signed) {
    const bool negative = is_signed && value.bit(value.width() - 1);
    const std::string sign = negative ? "-" : "";
    std::string digits = decimal_digits(negative ? negated(value) : value);
    if (specifier.decimals > 0) {
        digits = pad(digits, specifier.decimals + 1, false, '0');
        digits.insert(digits.size() - specifier.decimals, ".");
    }
    const std::size_t width = specifier.width ? *specifier.width : decimal_columns(value.width(), is_signed);
    if (specifier.zero && !specifier.left && width > sign.size()) digits = pad(digits, width - sign.size(), false, '0');
    return pad(sign + digits, width, specifier.left);
}

/// The value cut into groups of `bits`, the most significant first.
std::string groups(const Bits& value, std::uint32_t bits) {
    std::string result;
    for (std::uint32_t low = 0; low < value.width(); low += bits)
        result += static_cast<char>(value.slice(low, std::min(bits, value.width() - low)).low64());
    return {result.rbegin(), result.rend()};
}

std::string power_of_two(const Specifier& specifier, const Bits& value, std::uint32_t digit_bits) {
    std::string digits = groups(value, digit_bits);
    for (char& digit : digits) digit = "0123456789abcdef"[static_cast<int>(digit)];
    if (specifier.width == 0 || (specifier.zero && specifier.left))
        digits.erase(0, std::min(digits.find_first_not_of('0'), digits.size() - 1));
    return pad(digits, specifier.width.value_or(0), specifier.left, specifier.zero ? '0' : ' ');
}

std::string characters(const Specifier& specifier, const Bits& value) {
    std::string text = groups(value, 8);
    const std::size_t width = specifier.width.value_or(text.size());
    text.erase(0, text.find_first_not_of('\0'));
    std::ranges::replace(text, '\0', ' ');
    return pad(text, width, specifier.left);
}

/// Gives each letter of plain text to `plain`, and each specifier with its field to `value`. False if one has none.
template <typename Plain, typename Value>
bool walk_format(const Emit& emit, const Plain& plain, const Value& value) {
    const std::string_view format = emit.format;
    auto field = emit.fields.begin();
    for (std::size_t at = 0; at < format.size(); ++at) {
        if (format[at] != '%' || format.substr(at).starts_with("%%")) {
            plain(format[at]);
            if (format[at] == '%') ++at;
            continue;
        }
        const std::size_t letter = format.find_first_not_of("-.0123456789", at + 1);
        if (letter == std::string_view::npos || field == emit.fields.end()) return false;
        value(format.substr(at, letter + 1 - at), *field++);
        at = letter;
    }
    return true;
}

} // namespace

std::string format_value(std::string_view specifier, const Bits& value, bool is_signed) {
    const Specifier parsed = parse_specifier(specifier);
    switch (parsed.letter) {
    case 'b': return power_of_two(parsed, value, 1);
    case 'o': return power_of_two(parsed, value, 3);
    case 'h': return power_of_two(parsed, value, 4);
    case 's': return characters(parsed, value);
    case 'c':
        return pad(std::string(1, static_cast<char>(value.low64())), parsed.width.value_or(0), parsed.left,
                   parsed.zero ? '0' : ' ');
    default: return decimal(parsed, value, is_signed);
    }
}

Bits text_bits(std::string_view text) {
    Bits bits(static_cast<std::uint32_t>(8 * std::max<std::size_t>(text.size(), 1)));
    for (std::uint32_t at = bits.width(); const unsigned char letter : text) bits.insert(at -= 8, Bits(8, letter));
    return bits;
}

std::string format_fault(const Emit& emit) {
    std::uint64_t columns = 0;
    std::uint32_t widest_decimal = 0;
    const bool fits = walk_format(
        emit, [](char) {},
        [&](std::string_view specifier, const Field& field) {
            const Specifier parsed = parse_specifier(specifier);
            for (const std::uint64_t asked : {parsed.width.value_or(0), parsed.decimals})
                columns += std::min(asked, max_padding + 1);
            if (std::string_view("bohsc").find(parsed.letter) == std::string_view::npos)
                widest_decimal = std::max(widest_decimal, field.width);
        });
    if (!fits) return "has a format that does not fit its values";
    if (columns > max_padding) return std::format("asks for over {} columns", max_padding);
    if (widest_decimal > max_product_width)
        return std::format("prints over {} bits in decimal; use %h", max_product_width);
    return {};
}

std::string format_display(const Netlist&, const Emit& emit, std::span<const Word> payload) {
    std::string text;
    std::uint64_t first_bit = 0;
    const bool fits = walk_format(
        emit, [&](char letter) { text += letter; },
        [&](std::string_view specifier, const Field& field) {
            text += format_value(specifier, Bits(field.width, payload, first_bit), field.is_signed);
            first_bit += field.width;
        });
    if (!fits) throw Error("the format \"{}\" does not fit its values", emit.format);
    return text;
}

} // namespace replay
