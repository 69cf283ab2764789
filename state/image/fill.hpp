// What state with no initial value starts as. kernels/lower/paged_memories.cpp computes the same in generated code.
#pragma once

#include "state/image/layout.hpp"

#include <algorithm>

namespace replay {

/// Run files store these numbers: only append.
enum class Init : std::uint8_t { zero, ones, random };

/// SplitMix64's constants.
namespace split_mix {
inline constexpr std::uint64_t step = 0x9e3779b97f4a7c15;
inline constexpr std::uint64_t first = 0xbf58476d1ce4e5b9;
inline constexpr std::uint64_t second = 0x94d049bb133111eb;

/// Each bit of the result depends on every bit given, and the steps can be undone.
constexpr std::uint64_t finalise(std::uint64_t x) {
    x = (x ^ x >> 30) * first;
    x = (x ^ x >> 27) * second;
    return x ^ x >> 31;
}

constexpr std::uint64_t scramble(std::uint64_t x) { return finalise(x + step); }
} // namespace split_mix

/// The bits that hold values, in one word of a register (whose depth is 0) or of a memory. Past the end there are none.
constexpr Word used_bits(std::uint32_t width, std::uint64_t depth, std::uint64_t word) {
    const std::uint64_t stride = entry_stride(width);
    if (depth == 0 || stride >= word_bits) {
        const std::uint64_t each = words_for(width);
        return word / each < std::max<std::uint64_t>(depth, 1) ? low_mask(width - word % each * word_bits) : 0;
    }
    const std::uint64_t per_word = word_bits / stride;
    Word mask = 0;
    for (std::uint64_t i = 0; i < per_word && word * per_word + i < depth; ++i) mask |= low_mask(width) << (i * stride);
    return mask;
}

/// The words of one element of one instance, as a function of their index. They still need used_bits().
struct Fill {
    Init init = Init::zero;
    std::uint64_t key = 0; ///< 0 unless they are random.

    Word operator[](std::uint64_t word) const {
        if (init == Init::random) return static_cast<Word>(split_mix::scramble(key + word));
        return init == Init::ones ? ~Word{0} : 0;
    }
    bool operator==(const Fill&) const = default;
};

} // namespace replay
