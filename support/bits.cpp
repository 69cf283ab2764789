#include "support/bits.hpp"

#include <algorithm>
#include <cassert>

namespace replay {

void copy_bits(std::span<Word> to, std::uint64_t to_bit, std::span<const Word> from, std::uint64_t from_bit,
               std::uint64_t count) {
    assert(to_bit + count <= to.size() * word_bits && from_bit + count <= from.size() * word_bits);
    while (count > 0) {
        const std::uint64_t to_shift = to_bit % word_bits;
        const std::uint64_t from_shift = from_bit % word_bits;
        const std::uint64_t run = std::min(count, word_bits - std::max(to_shift, from_shift));
        const Word part = (from[from_bit / word_bits] >> from_shift) & low_mask(run);
        Word& target = to[to_bit / word_bits];
        target = (target & ~(low_mask(run) << to_shift)) | (part << to_shift);
        to_bit += run;
        from_bit += run;
        count -= run;
    }
}

Bits::Bits(std::uint32_t width, std::uint64_t value) : width_(width), words_(words_for(width)) {
    if (width > 0) words_[0] = static_cast<Word>(value) & low_mask(width);
    if (width > word_bits) words_[1] = static_cast<Word>(value >> word_bits) & low_mask(width - word_bits);
}

Bits::Bits(std::uint32_t width, std::span<const Word> words, std::uint64_t first_bit) : Bits(width) {
    copy_bits(words_, 0, words, first_bit, width);
}

Bits Bits::ones(std::uint32_t width) {
    Bits result(width);
    for (std::size_t i = 0; i < result.words_.size(); ++i) result.words_[i] = low_mask(width - i * word_bits);
    return result;
}

std::uint64_t Bits::low64() const {
    const std::uint64_t low = words_.empty() ? 0 : words_[0];
    return words_.size() > 1 ? low | std::uint64_t{words_[1]} << word_bits : low;
}

bool Bits::is_zero() const {
    return std::ranges::all_of(words_, [](Word word) { return word == 0; });
}

std::string Bits::hex() const {
    std::string text = "0x";
    for (std::uint32_t digit = (width_ + 3) / 4; digit-- > 0;)
        text += "0123456789abcdef"[(words_[digit / 8] >> (digit % 8 * 4)) & 15U];
    return text;
}

void Bits::set_bit(std::uint32_t index, bool value) {
    assert(index < width_);
    const Word mask = Word{1} << (index % word_bits);
    Word& word = words_[index / word_bits];
    word = value ? word | mask : word & ~mask;
}

} // namespace replay
