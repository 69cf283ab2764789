// Integers as $display prints them, for logic and for the machine. The includer defines MACHINE and MACHINE_RARE.
//
// A `Text` has size(), at(index), set(index, letter) and put(letter), and is the only memory used. A `Number` has a
// `width` and word(index), which is 0 beyond its end. A `Source` has peek(), which is -1 at the end, and take().
namespace replay::machine {

/// `%-08.3d`
struct Specifier {
    bool left = false;
    bool zero = false;
    u32 width = none;
    u32 decimals = none; ///< In decimal, so many of an integer's digits follow a point.
    char letter = 'd';   ///< In lower case. 0 if the text ends before it.
    bool is_capital = false; ///< Whether it is E or G, which print in upper case.

    MACHINE u32 columns() const { return width == none ? 0 : width; }
};

/// `none` if no digit is next.
template <typename Source>
MACHINE u32 take_count(Source& in) {
    u32 count = none;
    for (; in.peek() >= '0' && in.peek() <= '9'; in.take())
        count = count == none ? u32(in.peek() - '0') : count < 1u << 26 ? count * 10 + u32(in.peek() - '0') : count;
    return count;
}

/// From after the percent sign.
template <typename Source>
MACHINE Specifier take_specifier(Source& in) {
    Specifier specifier;
    for (; in.peek() == '-' || in.peek() == '0'; in.take()) (in.peek() == '-' ? specifier.left : specifier.zero) = true;
    specifier.width = take_count(in);
    if (specifier.zero) specifier.width = specifier.columns();
    if (in.peek() == '.') {
        in.take();
        if ((specifier.decimals = take_count(in)) == none) specifier.decimals = 0;
    }
    const int letter = in.peek();
    specifier.letter = char(letter < 0 ? 0 : letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
    specifier.is_capital = letter == 'E' || letter == 'G';
    if (specifier.letter == 'x') specifier.letter = 'h';
    if (letter >= 0) in.take();
    return specifier;
}

template <typename Text>
MACHINE_RARE void insert_letters(Text& text, u32 at, u32 count, char letter) {
    const u32 end = text.size();
    for (u32 i = 0; i < count; ++i) text.put(letter);
    if (count == 0 || text.size() != end + count) return;
    for (u32 i = end; i > at; --i) text.set(i - 1 + count, text.at(i - 1));
    for (u32 i = 0; i < count; ++i) text.set(at + i, letter);
}

/// Makes the text from `start` on at least so long.
template <typename Text>
MACHINE void pad(Text& text, u32 start, u32 columns, bool left, char fill = ' ') {
    if (const u32 length = text.size() - start; length < columns)
        insert_letters(text, left ? text.size() : start, columns - length, left ? ' ' : fill);
}

/// The absolute value of a Number.
template <typename Number>
struct Magnitude {
    const Number& number;
    bool is_negative;
    u32 lowest = 0; ///< The first word that is not 0.

    MACHINE Magnitude(const Number& number, bool is_signed)
        : number(number), is_negative(is_signed && number.width != 0 &&
                                      (number.word((number.width - 1) / 32) >> (number.width - 1) % 32 & 1) != 0) {
        while (is_negative && number.word(lowest) == 0) ++lowest;
    }
    MACHINE u32 words() const { return u32((u64(number.width) + 31) / 32); }
    MACHINE u32 word(u32 index) const {
        if (!is_negative || index < lowest || index >= words()) return number.word(index);
        const u32 negated = ~number.word(index) + (index == lowest ? 1 : 0);
        return index == number.width / 32 ? negated & ((1u << number.width % 32) - 1) : negated;
    }
};

/// The columns that the longest value of a type takes.
MACHINE u32 decimal_columns(u32 width, bool is_signed) {
    constexpr u64 log10_of_2 = 5295775688670; // Times 2^44.
    const u32 bits = is_signed && width > 0 ? width - 1 : width;
    return u32(bits * log10_of_2 >> 44) + (is_signed && bits > 0 ? 2 : 1);
}

/// Prints the number times 10^`zeros`.
template <typename Text, typename Number>
MACHINE_RARE void write_decimal(Text& text, const Specifier& specifier, const Number& number, bool is_signed,
                                u32 zeros) {
    const Magnitude<Number> magnitude(number, is_signed);
    const u32 start = text.size();
    if (magnitude.is_negative) text.put('-');
    // The digits grow from the least significant, by Horner's rule on the words.
    const u32 first = text.size();
    for (u32 index = magnitude.words(); index-- > 0;) {
        u64 carry = magnitude.word(index);
        for (u32 at = first; at < text.size(); ++at, carry /= 10) {
            carry += u64(text.at(at) - '0') << 32;
            text.set(at, char('0' + carry % 10));
        }
        for (; carry != 0; carry /= 10) text.put(char('0' + carry % 10));
    }
    for (u32 low = first, high = text.size(); low + 1 < high; ++low, --high) {
        const char digit = text.at(low);
        text.set(low, text.at(high - 1));
        text.set(high - 1, digit);
    }
    insert_letters(text, text.size(), text.size() == first ? 1 : zeros, '0');
    if (specifier.decimals != none && specifier.decimals > 0) {
        pad(text, first, specifier.decimals + 1, false, '0');
        insert_letters(text, text.size() - specifier.decimals, 1, '.');
    }
    const u32 columns = specifier.width != none ? specifier.width : decimal_columns(number.width, is_signed);
    if (specifier.zero && !specifier.left && columns > 0) pad(text, first, columns - (first - start), false, '0');
    pad(text, start, columns, specifier.left);
}

template <typename Text, typename Number>
MACHINE_RARE void write_value(Text& text, const Specifier& specifier, const Number& number, bool is_signed) {
    const char letter = specifier.letter;
    const u32 bits = letter == 'b' ? 1 : letter == 'o' ? 3 : letter == 'h' ? 4 : letter == 's' || letter == 'c' ? 8 : 0;
    if (bits == 0) return write_decimal(text, specifier, number, is_signed, 0);
    const u32 start = text.size();
    const u32 groups = letter == 'c' ? 1 : u32((u64(number.width) + bits - 1) / bits);
    bool skips = letter == 's' || (bits < 8 && (specifier.left ? specifier.zero : specifier.width != none));
    for (u32 group = groups; group-- > 0;) {
        const u32 from = group * bits;
        const u32 digit =
            u32((number.word(from / 32) | u64(number.word(from / 32 + 1)) << 32) >> from % 32) & ((1u << bits) - 1);
        skips &= digit == 0 && (group > 0 || letter == 's');
        if (skips) continue;
        text.put(char(bits < 8                      ? (digit < 10 ? '0' + digit : 'a' + digit - 10)
                      : letter == 's' && digit == 0 ? ' '
                                                    : digit));
    }
    pad(text, start, letter == 's' && specifier.width == none ? groups : specifier.columns(), specifier.left,
        bits < 8 || (specifier.zero && letter != 's') ? '0' : ' ');
}

/// One with no letters, which prints what write_value() does. Its base is 0 if there is none such.
MACHINE Piece piece_for(const Specifier& specifier, u32 width, bool is_signed) {
    const char letter = specifier.letter;
    const u32 bits = letter == 'b' ? 1 : letter == 'o' ? 3 : 4;
    const bool is_decimal = letter == 'd';
    const u32 columns = specifier.width != none ? specifier.width
                        : is_decimal            ? decimal_columns(width, is_signed)
                                                : (width + bits - 1) / bits;
    if ((!is_decimal && letter != 'b' && letter != 'o' && letter != 'h') || specifier.left || width == 0 ||
        width > Piece::most_bits || columns > Piece::most_columns || (specifier.decimals != none && specifier.decimals != 0))
        return {};
    return {0, 0, 0, is_decimal ? 10 : 1u << bits, 0, width, is_decimal && is_signed, columns,
            u32(is_decimal && !specifier.zero ? ' ' : '0')};
}

} // namespace replay::machine
