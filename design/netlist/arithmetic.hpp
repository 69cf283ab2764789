// What cells compute, by schoolbook methods on arrays of words. Generated code shares none of it.
#pragma once

#include "design/netlist/netlist.hpp"

namespace replay {

/// A value in someone else's words. Bits above the width are zero.
struct NumberView {
    std::span<const Word> words;
    std::uint32_t width = 0;

    bool bit(std::uint64_t index) const { return ((words[index / word_bits] >> (index % word_bits)) & 1U) != 0; }
    bool negative() const { return bit(width - 1); }
    /// The value, or the largest there is if it does not fit.
    std::uint64_t saturated() const;
};

/// Any operation from Op::sign_extend to Op::parity, as design/netlist/netlist.hpp defines it. `result` overlaps
/// neither argument, and `b` is ignored where there is only one.
void calculate(Op op, NumberView a, NumberView b, std::span<Word> result, std::uint32_t width);

} // namespace replay
