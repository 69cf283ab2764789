#include "replay/bisect/resized.hpp"

#include <algorithm>

namespace replay {

std::optional<ResizedPair> ResizedPair::of(const Element& a, SignalRef in_a, const Element& b, SignalRef in_b) {
    if (a.numeric != Numeric::bits || b.numeric != Numeric::bits) return std::nullopt;
    const auto [of_a, of_b] = widenings(a, b);
    ResizedPair pair{
        .taps = {Tap{in_a.signal, in_a.entry, 0, a.width, of_a}, Tap{in_b.signal, in_b.entry, 0, b.width, of_b}},
        .numbering = a.width >= b.width ? of_a.of(a.numbering) : of_b.of(b.numbering)};
    if (a.depth == 0 || b.depth == 0) return pair;
    const std::int64_t first = std::max(a.base, b.base);
    const std::int64_t end =
        std::min(a.base + static_cast<std::int64_t>(a.depth), b.base + static_cast<std::int64_t>(b.depth));
    if (first >= end) return std::nullopt;
    pair.taps[0].entry = static_cast<std::uint64_t>(first - a.base);
    pair.taps[1].entry = static_cast<std::uint64_t>(first - b.base);
    pair.entries = static_cast<std::uint64_t>(end - first);
    return pair;
}

ResizedPair ResizedPair::entry(std::uint64_t index) const {
    ResizedPair one = *this;
    one.entries = 1;
    for (Tap& tap : one.taps) tap.entry += index;
    return one;
}

TapPair ResizedPair::common() const {
    const std::uint32_t low = std::max(taps[0].widening.below, taps[1].widening.below);
    const std::uint32_t high = std::min(taps[0].widening.below + taps[0].width, taps[1].widening.below + taps[1].width);
    TapPair both = taps;
    for (Tap& tap : both) tap = {tap.signal, tap.entry, low - tap.widening.below, high - low};
    return both;
}

std::uint32_t ResizedPair::first_common_difference(const Bits& a, const Bits& b) const {
    const Tap shared = common()[0];
    const std::uint32_t low = taps[0].widening.below + shared.offset;
    for (std::uint32_t bit = 0; bit < shared.width; ++bit) {
        if (a.bit(low + bit) != b.bit(low + bit)) return bit;
    }
    return 0;
}

} // namespace replay
