#include "design/netlist/display.hpp"

#include "design/machine/bytecode.hpp"
#include "design/passes/limits.hpp"
#include "support/error.hpp"

#include <algorithm>

#define MACHINE inline
#define MACHINE_RARE inline
#include "design/machine/value_text.inc"
#undef MACHINE
#undef MACHINE_RARE

namespace replay {
namespace {

struct Letters {
    std::string_view rest;

    int peek() const { return rest.empty() ? -1 : static_cast<unsigned char>(rest[0]); }
    void take() { rest.remove_prefix(1); }
};

struct GrowingText {
    std::string letters;

    std::uint32_t size() const { return static_cast<std::uint32_t>(letters.size()); }
    char at(std::uint32_t index) const { return letters[index]; }
    void set(std::uint32_t index, char letter) { letters[index] = letter; }
    void put(char letter) { letters += letter; }
};

struct PrintedValue {
    std::span<const Word> words;
    std::uint32_t width;

    Word word(std::uint32_t index) const { return index < words.size() ? words[index] : 0; }
};

machine::Specifier parse_specifier(std::string_view text) {
    Letters letters{text.substr(1)};
    return machine::take_specifier(letters);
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
    GrowingText text;
    machine::write_value(text, parse_specifier(specifier), PrintedValue{value.words(), value.width()}, is_signed);
    return std::move(text.letters);
}

std::optional<machine::Piece> number_piece(std::string_view specifier, std::uint32_t width, bool is_signed) {
    const machine::Piece piece = machine::piece_for(parse_specifier(specifier), width, is_signed);
    return piece.base != 0 ? std::optional(piece) : std::nullopt;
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
            const machine::Specifier parsed = parse_specifier(specifier);
            for (const std::uint64_t asked : {parsed.columns(), parsed.decimals == machine::none ? 0 : parsed.decimals})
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
