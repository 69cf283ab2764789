#include "hosts/vpi/values.hpp"

#include "support/error.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace replay::vpi {
namespace {

std::uint64_t low_bits(std::string_view value) {
    std::uint64_t number = 0;
    for (const char letter : value.substr(value.size() - std::min<std::size_t>(value.size(), 64)))
        number = number << 1 | (letter == '1' ? 1 : 0);
    return number;
}

/// Extended with its sign.
Value spell_number(std::int64_t number, std::uint64_t width) {
    Value value(width, '0');
    for (std::uint64_t bit = 0; bit < width; ++bit)
        if ((number >> std::min<std::uint64_t>(bit, 63) & 1) != 0) value[width - 1 - bit] = '1';
    return value;
}

/// VHDL's weak levels and unknown ones are among what cocotb writes.
char level_of(char letter, bool has_four_states) {
    switch (letter) {
    case '0':
    case 'l':
    case 'L': return '0';
    case '1':
    case 'h':
    case 'H': return '1';
    case 'z':
    case 'Z': return has_four_states ? 'z' : '0';
    default: return has_four_states ? 'x' : '0';
    }
}

bool suits(PLI_INT32 format, const Type& type) {
    if (type.kind == Type::Kind::string) return format == vpiStringVal;
    if (type.kind == Type::Kind::real) return format == vpiRealVal;
    return format == vpiBinStrVal || format == vpiIntVal;
}

} // namespace

void spell_bits(std::span<const Word> words, std::uint64_t first, std::size_t count, char* letters) {
    for (std::uint64_t bit = first + count; bit-- > first;)
        *letters++ = static_cast<char>('0' + (words[bit / word_bits] >> bit % word_bits & 1));
}

void append_bits(std::string_view value, std::vector<Word>& words) {
    for (; !value.empty(); value.remove_suffix(std::min<std::size_t>(value.size(), word_bits)))
        words.push_back(
            static_cast<Word>(low_bits(value.substr(value.size() - std::min<std::size_t>(value.size(), word_bits)))));
}

void append_string(std::string_view letters, std::vector<Word>& words) {
    words.push_back(static_cast<Word>(letters.size()));
    const std::size_t first = words.size();
    words.resize(first + words_for(8 * letters.size()));
    std::memcpy(words.data() + first, letters.data(), letters.size());
}

void export_value(Value& value, const Type& type, s_vpi_value& to) {
    if (!suits(to.format, type)) throw Error("it cannot be read in the format {}", to.format);
    if (to.format == vpiRealVal) {
        to.value.real = std::bit_cast<double>(low_bits(value));
    } else if (to.format == vpiIntVal) {
        const bool is_negative = type.is_signed && value.size() < word_bits && value[0] == '1';
        to.value.integer = static_cast<PLI_INT32>(low_bits(value) | (is_negative ? ~low_mask(value.size()) : 0));
    } else {
        if (to.format == vpiBinStrVal) std::ranges::replace(value, unset, '0');
        to.value.str = value.data();
    }
}

Value import_value(const s_vpi_value& from, const Type& type) {
    if (!suits(from.format, type)) throw Error("it cannot be written in the format {}", from.format);
    if (from.format == vpiStringVal) return from.value.str;
    if (from.format == vpiRealVal) return spell_number(std::bit_cast<std::int64_t>(from.value.real), type.width);
    if (from.format == vpiIntVal) return spell_number(from.value.integer, type.width);
    const std::string_view given = from.value.str;
    Value value(type.width, '0');
    for (std::size_t bit = 1; bit <= std::min(given.size(), value.size()); ++bit)
        value[value.size() - bit] = level_of(given[given.size() - bit], type.has_four_states);
    return value;
}

} // namespace replay::vpi
