#pragma once

#include "kernels/hot_cold/sizes.hpp"

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace replay::kernels {

/// Files in kernels/device, which define the platform, words and flags.
using Dialect = std::vector<std::string_view>;

enum class Language : std::uint8_t { cpp, wgsl, x86 };

/// Which values of a split program share words.
enum class Packing : std::uint8_t {
    none,
    flags,
    fields, ///< Flags, and other values of up to 16 bits.
};

struct Tuning {
    std::uint32_t least_guarded = 0; ///< See add_guards.
    /// A second, post-reset program is compiled if it has at most this percentage of the instructions.
    std::uint32_t post_reset_percent = 0;
    /// The percentage of choices between words that go to the multiplier, where that works beside the logic unit.
    std::uint32_t multiplied_percent = 0;
    bool operator==(const Tuning&) const = default;
};

/// A dialect of generated code, and the tuning that suits it.
struct Target {
    Dialect dialect;
    Language language = Language::cpp;
    std::uint32_t group = 1; ///< Lanes whose words are interleaved.
    std::uint32_t block = 1; ///< Threads in a GPU block.
    bool phased = false;     ///< Whether a thread runs several vectors: see split_in_phases.
    Packing packing = Packing::none;
    bool staged = false;    ///< Whether the parts go in several kernels. See kernels/emit/wgsl.hpp.
    bool resumable = false; ///< Whether a launch can end within a cycle. See kernels/emit/wgsl.hpp.

    std::uint32_t most_whole = 0;         ///< A program with more instructions than this is large. It is split...
    std::uint32_t part_size = 0;          ///< ...into parts of this many...
    std::uint32_t unit_size = 0;          ///< ...and those are compiled in units of this many.
    std::optional<HotColdSizes> hot_cold; ///< For a large program, where that can be split so.
    Tuning small;
    Tuning large;
    bool operator==(const Target&) const = default;
};

/// The Target::unit_size of a compiler that cannot link.
inline constexpr std::uint32_t one_unit = UINT32_MAX;

/// The lanes that a thread runs as four AVX-512 vectors, with each flag of them all in one integer register.
inline constexpr std::uint32_t phased_group = 64;

/// Source for one lane a thread, or for `group` of them in vector registers.
Target cpu_target(std::uint32_t group);
/// One lane a thread, in code that follows activity and needs no compiler.
inline Target native_target() { return {.language = Language::x86}; }
Target cuda_target();
Target hip_target();
Target webgpu_target();

} // namespace replay::kernels
