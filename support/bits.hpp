#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace replay {

/// The unit of all stored state. It is 32 bits wide because GPUs, SIMD lanes and WGSL all have that.
using Word = std::uint32_t;
inline constexpr std::uint32_t word_bits = 32;

constexpr std::size_t words_for(std::uint64_t bits) { return (bits + word_bits - 1) / word_bits; }

/// The low `bits` bits of a word, all of it from 32 up.
constexpr Word low_mask(std::uint64_t bits) { return bits >= word_bits ? ~Word{0} : (Word{1} << bits) - 1; }

/// Copies `count` bits between two little-endian word arrays, leaving the rest of `to` as it is.
void copy_bits(std::span<Word> to, std::uint64_t to_bit, std::span<const Word> from, std::uint64_t from_bit,
               std::uint64_t count);

/// A two-state value of any width, least significant word first. Bits above the width are always zero.
class Bits {
public:
    Bits() = default;
    explicit Bits(std::uint32_t width, std::uint64_t value = 0);
    /// The `width` bits of `words` from `first_bit` up, which must all be there.
    Bits(std::uint32_t width, std::span<const Word> words, std::uint64_t first_bit = 0);
    static Bits ones(std::uint32_t width);

    std::uint32_t width() const { return width_; }
    std::span<const Word> words() const { return words_; }
    bool bit(std::uint32_t index) const { return ((words_[index / word_bits] >> (index % word_bits)) & 1U) != 0; }
    std::uint64_t low64() const;
    bool is_zero() const;
    Bits slice(std::uint32_t offset, std::uint32_t width) const { return {width, words_, offset}; }
    /// "0x" and one digit for every four bits.
    std::string hex() const;

    void set_bit(std::uint32_t index, bool value);
    void insert(std::uint32_t offset, const Bits& part) { copy_bits(words_, offset, part.words_, 0, part.width_); }

    bool operator==(const Bits&) const = default;

private:
    std::uint32_t width_ = 0;
    std::vector<Word> words_;
};

} // namespace replay
