#include "state/image/widening.hpp"

#include <algorithm>

namespace replay {

Bits Widening::of(const Bits& value) const {
    Bits wide(value.width() + added());
    wide.insert(below, value);
    if (is_signed && above > 0 && value.bit(value.width() - 1)) wide.insert(below + value.width(), Bits::ones(above));
    return wide;
}

std::int64_t resize_shift(const Element& from, const Element& to) {
    if (from.width == to.width || from.numbering.ascending || to.numbering.ascending) return 0;
    const std::int64_t shift = std::int64_t{from.numbering.lowest} - to.numbering.lowest;
    return shift < to.width && -shift < from.width ? shift : 0;
}

std::array<Widening, 2> widenings(const Element& a, const Element& b) {
    const std::int64_t shift = resize_shift(a, b);
    const auto below_a = static_cast<std::uint32_t>(std::max<std::int64_t>(shift, 0));
    const auto below_b = static_cast<std::uint32_t>(std::max<std::int64_t>(-shift, 0));
    const std::uint32_t width = std::max(below_a + a.width, below_b + b.width);
    return {Widening{below_a, width - below_a - a.width, a.is_signed},
            Widening{below_b, width - below_b - b.width, b.is_signed}};
}

} // namespace replay
