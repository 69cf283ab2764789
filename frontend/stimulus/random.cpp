#include "frontend/stimulus/random.hpp"

#include "support/digest.hpp"

#include <format>

namespace replay {

/// A permutation of 32-bit words in which each bit changes about half of the others: MurmurHash3's last step.
NetId RandomSource::mix(NetId word) {
    const auto fold = [&](NetId x, std::uint32_t by) {
        return builder_.binary(Op::bit_xor, x, builder_.binary(Op::shift_right, x, builder_.constant(5, by)));
    };
    const auto times = [&](NetId x, Word by) { return builder_.binary(Op::multiply, x, builder_.constant(32, by)); };
    return fold(times(fold(times(fold(word, 16), 0x85ebca6b), 13), 0xc2b2ae35), 16);
}

/// For one key this permutes the 64-bit source, so no two instances or cycles get the same result.
RandomSource::Key RandomSource::absorb(Key key, Op source) {
    const NetId value = builder_.cell(source, 64);
    const NetId low = builder_.binary(Op::bit_xor, key.low, builder_.slice(value, 0, 32));
    const NetId high = builder_.binary(Op::bit_xor, key.high, builder_.slice(value, 32, 32));
    const NetId first = mix(builder_.binary(Op::add, low, high));
    return {first, mix(builder_.binary(Op::bit_xor, high, first))};
}

RandomSource::Key RandomSource::key_for(Redraw redraw) {
    if (!of_instance_) {
        const Key start{builder_.constant(32, 0x243f6a88), builder_.constant(32, 0x85a308d3)}; // Digits of pi.
        of_instance_ = absorb(absorb(start, Op::seed), Op::instance);
    }
    if (redraw == Redraw::never) return *of_instance_;
    if (!of_cycle_) of_cycle_ = absorb(*of_instance_, Op::cycle);
    return *of_cycle_;
}

NetId RandomSource::draw(std::string_view name, std::uint32_t width, Redraw redraw) {
    const Key key = key_for(redraw);
    std::vector<NetId> words;
    for (std::size_t word = 0; word < words_for(width); ++word) {
        const Digest salt = Digest::of(std::format("{} {}", word, name));
        const NetId low = builder_.binary(Op::bit_xor, key.low, builder_.constant(32, salt.low));
        const NetId high = builder_.binary(Op::bit_xor, key.high, builder_.constant(32, salt.high));
        words.push_back(mix(builder_.binary(Op::add, mix(low), high)));
    }
    return builder_.resize(builder_.concat(words), width);
}

} // namespace replay
