// Which bytes of its parameters one launch of a kernel can load.
//
// Goal. PyTorch passes arrays of 25 sizes, or of 110 tensors, and fills only as many as a count beside them says. The
// code can load all of them, so only the count tells that the rest, which is stale, cannot matter.
//
// Method. Constant propagation through NVIDIA's machine code, with the launch's small parameters as constants. A branch
// that they decide is taken one way, and any other both ways. If the code indexes its parameters with what is not
// known, each column or each row of blocks is followed by itself, with blockIdx a constant too. There is no answer for
// code that comes to an unknown instruction, or to an index that is still not known. The compiler moves loads out of
// loops and ahead of their tests, into uniform registers, so such a load counts only if one of the ways goes on to read
// it.
//
// Two launches of one shape that agree on the bytes which one of them can load take the same ways, and so do the same.
#pragma once

#include "models/program/entries.hpp"

#include <algorithm>
#include <optional>

namespace replay::program {

/// Larger parameters count as unknown, so that launches which differ only in pointers and factors share an answer.
inline constexpr std::uint32_t unknown_parameter = 1 << 16;

/// The value of a piece of up to four bytes, as far as it can steer the search.
inline std::uint32_t steering_value(std::string_view arguments, Parameter piece) {
    std::uint32_t value = 0;
    if (piece.offset < arguments.size())
        arguments.copy(reinterpret_cast<char*>(&value), std::min(piece.size, 4U), piece.offset);
    return std::min(value, unknown_parameter);
}

/// The blocks along x and along y.
using Grid = std::array<std::uint32_t, 2>;

struct LaunchLoads {
    /// They are also those of any launch with the same steering_value() of each...
    std::vector<Parameter> pieces;
    bool uses_blocks = false; ///< ...and, if so, with the same Grid.
};

/// `text` and `base` are as for loads_of_sass().
std::optional<LaunchLoads> loads_of_launch(std::string_view text, std::uint32_t base, std::string_view arguments,
                                           Grid blocks);

} // namespace replay::program
