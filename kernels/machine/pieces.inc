// The quick way to print numbers of up to 64 bits, eight digits at a time. `Letters` has add(), as EntryLetters.
namespace replay::machine {

constexpr u64 each_letter = 0x0101010101010101;

/// Adds letters to the text.
struct TextLetters {
    Machine* machine;

    MACHINE_RARE void add(u64 letters, u32 count) const {
        Machine& m = *machine;
        const u32 length = text_length(m);
        const u32 room = m.own(word::text) == 0 ? 0 : block_words(m, m.own(word::text));
        if (length / 4 + 3 > room) {
            if (m.has_failed) return;
            m.own(word::text) = enlarged(m, m.own(word::text), most(2 * u64(room) + 1, u64(63)), BlockKind::plain);
        }
        const u32 at = m.own(word::text) + length / 4;
        const u64 rest = letters >> (32 - length % 4 * 8);
        m[at] |= u32(letters) << length % 4 * 8;
        m[at + 1] = u32(rest);
        m[at + 2] = u32(rest >> 32);
        m.own(word::text + 1) = length + count;
    }
};

/// Each step splits every part of the number in two, and moves the lower half to the later letters.
MACHINE u64 hexadecimal_digits(u32 number) {
    u64 x = number >> 16 | u64(number & 0xffff) << 32;
    x = (x >> 8 & 0x000000ff000000ff) | (x & 0x000000ff000000ff) << 16;
    x = (x >> 4 & 0x000f000f000f000f) | (x & 0x000f000f000f000f) << 8;
    return x + '0' * each_letter + ((x + 6 * each_letter) >> 4 & each_letter) * ('a' - '0' - 10);
}

/// The same for a number below 10^8. The products divide by 100 and by 10.
MACHINE u64 decimal_digits(u32 number) {
    u64 x = number / 10000 | u64(number % 10000) << 32;
    u64 high = x * 10486 >> 20 & 0x0000007f0000007f;
    x = high | (x - 100 * high) << 16;
    high = x * 103 >> 10 & 0x000f000f000f000f;
    return (high | (x - 10 * high) << 8) + '0' * each_letter;
}

/// Adds the last 1 to 8 of eight letters.
template <typename Letters>
MACHINE void add_last(Letters& out, u64 letters, u32 count) {
    out.add(letters >> (64 - 8 * count), count);
}

template <typename Letters>
MACHINE void add_fill(Letters& out, u32 fill, u32 count) {
    for (; count > 0; count -= least(count, 8u)) add_last(out, fill * each_letter, least(count, 8u));
}

template <typename Letters>
MACHINE void add_decimal(Letters& out, const Piece& piece, u64 number) {
    const u32 sign = piece.is_signed != 0 ? u32(number >> (piece.width - 1)) : 0;
    if (sign != 0) number = (0 - number) & ~u64(0) >> (64 - piece.width);
    u32 digits = 1;
    for (u64 power = 10; number >= power && digits < 20; power *= 10) ++digits;
    if (sign != 0 && piece.fill == '0') out.add('-', 1);
    add_fill(out, piece.fill, piece.columns - least(piece.columns, sign + digits));
    if (sign != 0 && piece.fill != '0') out.add('-', 1);
    constexpr u64 eight = 100000000;
    if (digits > 8) {
        if (digits > 16) add_last(out, decimal_digits(u32(number / eight / eight)), digits - 16);
        add_last(out, decimal_digits(u32(number / eight % eight)), least(digits - 8, 8u));
        number %= eight;
    }
    add_last(out, decimal_digits(u32(number)), least(digits, 8u));
}

template <typename Letters>
MACHINE void add_number(Letters& out, const Piece& piece, u64 number) {
    if (piece.base == 10) return add_decimal(out, piece, number);
    const u32 bits = piece.base == 16 ? 4 : piece.base == 8 ? 3 : 1;
    u32 digits = most(piece.columns, 1u);
    while (digits * bits < piece.width && number >> digits * bits != 0) ++digits;
    if (piece.base != 16) {
        while (digits-- > 0) out.add('0' + (digits * bits < 64 ? number >> digits * bits & (piece.base - 1) : 0), 1);
        return;
    }
    if (digits > 8) {
        add_fill(out, '0', digits - least(digits, 16u));
        add_last(out, hexadecimal_digits(u32(number >> 32)), least(digits - 8, 8u));
    }
    add_last(out, hexadecimal_digits(u32(number)), least(digits, 8u));
}

template <typename Letters>
MACHINE_APART Letters with_number(Letters out, const Piece& piece, u64 number) {
    add_number(out, piece, number);
    return out;
}

/// It adds no more letters than Bundle::c says, whatever the frame holds.
template <typename Letters>
MACHINE_RARE Letters add_pieces(Letters out, const Piece* piece, u32 count, const u32* frame) {
    for (const Piece* const end = piece + count; piece != end; ++piece) {
        out.add(piece->letters_low | u64(piece->letters_high) << 32, piece->length);
        if (piece->base == 0) continue;
        u64 number = frame[u64(piece->at) * stride];
        if (piece->width > 32) number |= u64(frame[(u64(piece->at) + 1) * stride]) << 32;
        number &= ~u64(0) >> (64 - piece->width);
        // Counters and whole words are so common that they skip the counting of digits.
        const u32 columns = piece->columns;
        if (piece->base == 16 && piece->width <= 4 * columns && columns <= 8) {
            add_last(out, hexadecimal_digits(u32(number)), columns);
        } else if (piece->base == 10 && number < 100 && columns <= 2 && piece->width > 7) {
            const u32 tens = u32(number) / 10;
            const u32 both = (tens != 0 ? '0' + tens : piece->fill) | ('0' + u32(number) % 10) << 8;
            add_last(out, u64(both) << 48, tens != 0 || columns == 2 ? 2 : 1);
        } else {
            out = with_number(out, *piece, number);
        }
    }
    return out;
}

} // namespace replay::machine
