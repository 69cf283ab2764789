#pragma once

#include "kernels/ir/assembler.hpp"

namespace replay::kernels {

inline constexpr std::uint32_t long_bits = 2 * word_bits;

/// A value of any width, as runs of bits from words and flags. Slicing and joining cost no instructions: bits are only
/// moved when an operation needs them in a word.
class Value {
public:
    struct Piece {
        Ref ref;
        std::uint32_t shift; ///< The piece's first bit in `ref`.
        std::uint32_t start; ///< Its first bit in the value.
        std::uint32_t length;
        bool operator==(const Piece&) const = default;
    };

    Value() = default;
    /// The low bits of a word, or a flag.
    Value(Ref ref, std::uint32_t width) { append(ref, 0, width); }
    Value(std::span<const Ref> words, std::uint32_t width);

    std::uint32_t width() const { return pieces_.empty() ? 0 : pieces_.back().start + pieces_.back().length; }
    const std::vector<Piece>& pieces() const { return pieces_; }

    Value slice(std::uint32_t offset, std::uint32_t width) const;
    /// Adds more significant bits.
    Value& append(const Value& above);
    /// A copy with `part` in place of the bits from `offset` up.
    Value with(std::uint32_t offset, const Value& part) const;

    bool operator==(const Value&) const = default;

private:
    void append(Ref ref, std::uint32_t shift, std::uint32_t length);

    std::vector<Piece> pieces_;
};

Value constant_value(Assembler& as, const Bits& bits);
std::optional<Bits> constant_of(const Assembler& as, const Value& value);

/// Truncates, or extends with zeros or the sign.
Value resize(Assembler& as, const Value& value, std::uint32_t width, bool is_signed = false);

/// A value of up to 32 bits in a word, with zeros above it.
Ref to_word(Assembler& as, const Value& value);
std::vector<Ref> to_words(Assembler& as, const Value& value);
/// Like to_words, but with anything at all above the value, which spares a mask.
std::vector<Ref> to_loose_words(Assembler& as, const Value& value);
Ref to_flag(Assembler& as, const Value& value, std::uint32_t bit = 0);

/// As variables hold a value: a flag for one bit, else words.
std::vector<Ref> to_natural(Assembler& as, const Value& value);

} // namespace replay::kernels
