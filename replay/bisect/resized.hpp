#pragma once

#include "runtime/model/explainer.hpp"

namespace replay {

/// A value, or the entries at the addresses that two memories share, in two sizes. They are compared by number.
struct ResizedPair {
    /// Nothing if no entry has a counterpart, or if they are arrays of numbers, whose size changes what an index means.
    /// The refs' entries count only where one side is a memory and the other is not.
    static std::optional<ResizedPair> of(const Element& a, SignalRef in_a, const Element& b, SignalRef in_b);

    TapPair taps; ///< Of the first entry, widened to one width.
    std::uint64_t entries = 1;
    BitNumbering numbering; ///< Of the widened value.

    /// The pair of one of the entries.
    ResizedPair entry(std::uint64_t index) const;
    /// The bits that both sides have.
    TapPair common() const;
    /// Of those, the first in which two widened values differ, or else 0.
    std::uint32_t first_common_difference(const Bits& a, const Bits& b) const;
};

} // namespace replay
