// How the two sides of a resized value line up, so that they can be compared by number.
#pragma once

#include "state/image/layout.hpp"

#include <array>

namespace replay {

/// The bits that a value gains: zeros below, and above them zeros or copies of its sign.
struct Widening {
    std::uint32_t below = 0;
    std::uint32_t above = 0;
    bool is_signed = false;

    std::uint32_t added() const { return below + above; }
    Bits of(const Bits& value) const;
    BitNumbering of(BitNumbering numbering) const {
        return {static_cast<std::int32_t>(std::int64_t{numbering.lowest} - below), numbering.ascending};
    }
    auto operator<=>(const Widening&) const = default;
};

/// How far up a value's bits move when it is resized. They keep their numbers, as when [31:2] becomes [31:0], unless
/// the two ranges share none.
std::int64_t resize_shift(const Element& from, const Element& to);

/// What gives each of the two all the bits that either has.
std::array<Widening, 2> widenings(const Element& a, const Element& b);

} // namespace replay
