#pragma once

#include <cstdint>
#include <string_view>

namespace replay::kernels {

/// A dialect of generated code, and the tuning that suits it.
struct Target {
    std::string_view platform; ///< A file in kernels/device.
    std::string_view words;    ///< Another, which defines words and flags.
    std::uint32_t group = 1;   ///< Lanes whose words are interleaved.
    std::uint32_t block = 1;   ///< Threads in a GPU block.

    std::uint32_t least_guarded = 0; ///< See add_guards.
    std::uint32_t least_updates = 0; ///< Likewise.
    std::uint32_t most_whole = 0;    ///< A program with more instructions than this is split...
    std::uint32_t part_size = 0;     ///< ...into parts of this many...
    std::uint32_t unit_size = 0;     ///< ...and those are compiled in units of this many.
};

/// One lane a thread, or `group` of them in vector registers.
Target cpu_target(std::uint32_t group);
Target cuda_target();

} // namespace replay::kernels
