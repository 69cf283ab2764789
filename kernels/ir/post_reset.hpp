#pragma once

#include "kernels/ir/program.hpp"

namespace replay::kernels {

/// A shorter program for lanes that are past their reset. Its conditions, once they hold, go on holding until the low
/// word of the cycle wraps. They follow from the logic alone, so every way of initialising state reaches them.
struct PostReset {
    struct Fixed {
        std::uint32_t offset; ///< In the image.
        Word value;
    };
    Program program;
    Word first_cycle = 0;     ///< The low word of the cycle is at least this, and below its largest value.
    std::vector<Fixed> fixed; ///< Resets that have ended, and registers of units that are tied off.
};

PostReset specialise(const Program& program);

} // namespace replay::kernels
