#include "design/expression/syntax.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <format>

namespace replay::expression {
namespace {

constexpr std::string_view digit_values = "0123456789abcdef";
constexpr std::string_view unknown_digits = "xz?";
constexpr std::string_view blanks = " \t\r\n";

char lower(char letter) { return static_cast<char>(std::tolower(static_cast<unsigned char>(letter))); }

std::uint32_t bits_needed(const Bits& value) {
    std::uint32_t width = value.width();
    while (width > 0 && !value.bit(width - 1)) --width;
    return width;
}

Bits resized(const Bits& value, std::uint32_t width, bool fill = false) {
    Bits result = fill ? Bits::ones(width) : Bits(width);
    result.insert(0, value.slice(0, std::min(width, value.width())));
    return result;
}

class Reader {
public:
    Reader(std::string_view text, std::size_t& at) : text_(text), start_(at), at_(at) {}

    Literal read() {
        if (peek() == '"') return string();
        if (peek() == '\'') return based(0);
        if (peek() == '0' && peek(1) == 'x') {
            at_ += 2;
            return sized_to(digits(16), 0);
        }
        Literal number = digits(10, false);
        const std::uint32_t needed = bits_needed(number.value);
        if (peek() == '.') fail(text_, start_, "there are no real numbers, only whole ones");
        const std::size_t next = std::min(text_.find_first_not_of(blanks, at_), text_.size());
        if (text_.substr(next).starts_with('\'') && !text_.substr(next).starts_with("'(")) {
            if (needed == 0) fail(text_, start_, "a number cannot have 0 bits");
            at_ = next;
            return based(checked(needed > word_bits ? UINT64_MAX : number.value.low64()));
        }
        // One more bit keeps a large number positive.
        const std::uint32_t width = checked(std::max(word_bits, needed + 1));
        return {.value = resized(number.value, width), .unknown = Bits(width), .is_signed = true};
    }

private:
    char peek(std::size_t ahead = 0) const { return at_ + ahead < text_.size() ? lower(text_[at_ + ahead]) : '\0'; }

    std::uint32_t checked(std::uint64_t width) const {
        if (width > widest) fail(text_, start_, std::format("a value may have at most {} bits", widest));
        return static_cast<std::uint32_t>(width);
    }

    /// From the apostrophe on. `size` is 0 if none was given.
    Literal based(std::uint32_t size) {
        ++at_;
        if (size == 0 && std::string_view("01xz").find(peek()) != std::string_view::npos) {
            Literal fill = digits(2);
            if (fill.value.width() > 1) fail(text_, start_, "a base must follow the apostrophe, as in 'b10");
            fill.fills = true;
            return fill;
        }
        const bool is_signed = peek() == 's';
        if (is_signed) ++at_;
        const std::size_t letter = std::string_view("bodh").find(peek());
        if (letter == std::string_view::npos) fail(text_, at_, "expected the base of a number: b, o, d or h");
        at_ = std::min(text_.find_first_not_of(blanks, at_ + 1), text_.size());
        Literal number = sized_to(digits(std::array<Word, 4>{2, 8, 10, 16}[letter]), size);
        number.is_signed = is_signed;
        return number;
    }

    Literal sized_to(const Literal& number, std::uint32_t size) const {
        const std::uint32_t needed = bits_needed(number.value);
        if (size != 0 && needed > size)
            fail(text_, start_, std::format("this number needs {} bits, and its size is {}", needed, size));
        const std::uint32_t width = size != 0 ? size : checked(std::max(word_bits, number.value.width()));
        const bool leads_unknown = number.unknown.bit(number.unknown.width() - 1);
        const std::uint32_t least = size != 0 || !number.unknown.is_zero() ? width : std::max(word_bits, needed);
        return {.value = resized(number.value, least),
                .unknown = resized(number.unknown, least, leads_unknown),
                .sized = size != 0};
    }

    /// As wide as the digits are, or may be.
    Literal digits(Word base, bool may_be_unknown = true) {
        std::string found;
        for (; std::isalnum(static_cast<unsigned char>(peek())) != 0 || peek() == '_' ||
               (may_be_unknown && peek() == '?' && (base != 10 || found.empty()));
             ++at_) {
            if (peek() == '_') continue;
            const bool unknown = may_be_unknown && unknown_digits.find(peek()) != std::string_view::npos;
            const bool mixed = base == 10 && !found.empty() && (unknown || digit_values.find(found[0]) >= base);
            if (mixed || (!unknown && digit_values.find(peek()) >= base))
                fail(text_, at_, std::format("'{}' is not a digit of this number in base {}", text_[at_], base));
            found += peek();
            checked(found.size());
        }
        if (found.empty()) fail(text_, at_, "expected the digits of a number");
        return base == 10 && digit_values.find(found[0]) < base ? decimal(found) : by_bits(found, base);
    }

    static Literal decimal(std::string_view found) {
        std::vector<Word> words{0};
        for (const char digit : found) {
            std::uint64_t carry = digit_values.find(digit);
            for (Word& word : words) {
                carry += std::uint64_t{word} * 10;
                word = static_cast<Word>(carry);
                carry >>= word_bits;
            }
            if (carry != 0) words.push_back(static_cast<Word>(carry));
        }
        const auto width = static_cast<std::uint32_t>(words.size() * word_bits);
        return {.value = Bits(width, words), .unknown = Bits(width)};
    }

    static Literal by_bits(std::string_view found, Word base) {
        const auto step = static_cast<std::uint32_t>(std::bit_width(base - 1));
        auto offset = static_cast<std::uint32_t>(found.size() * step);
        Literal number{.value = Bits(offset), .unknown = Bits(offset)};
        for (const char digit : found) {
            offset -= step;
            if (const std::size_t value = digit_values.find(digit); value < base)
                number.value.insert(offset, Bits(step, value));
            else
                number.unknown.insert(offset, Bits::ones(step));
        }
        return number;
    }

    Literal string() {
        std::string bytes;
        for (++at_; peek() != '"'; ++at_) {
            if (at_ >= text_.size()) fail(text_, start_, "this string has no closing quote");
            if (peek() != '\\') {
                bytes += text_[at_];
                continue;
            }
            const std::size_t escape = std::string_view("nt\\\"").find(peek(1));
            if (escape == std::string_view::npos) fail(text_, at_, R"(the escapes are \n, \t, \\ and \")");
            bytes += "\n\t\\\""[escape];
            ++at_;
        }
        ++at_;
        std::uint32_t offset = checked(8 * std::max<std::size_t>(bytes.size(), 1));
        Literal result{.value = Bits(offset), .unknown = Bits(offset), .sized = true};
        for (const unsigned char byte : bytes) result.value.insert(offset -= 8, Bits(8, byte));
        return result;
    }

    std::string_view text_;
    std::size_t start_;
    std::size_t& at_;
};

} // namespace

Literal read_literal(std::string_view text, std::size_t& at) { return Reader(text, at).read(); }

} // namespace replay::expression
