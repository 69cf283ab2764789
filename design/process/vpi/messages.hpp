// What the threads of a VPI testbench and the host tell each other. docs/internals/host-code.md has the whole picture.
#pragma once

#include <cstdint>

/// A message is one of these words.
namespace replay::vpi_event {
inline constexpr std::uint32_t start = 0;
inline constexpr std::uint32_t timer = 1;
inline constexpr std::uint32_t settled = 2;
inline constexpr std::uint32_t read_only = 3;
inline constexpr std::uint32_t again = 4;
/// Plus the number of a slot: its watch has begun, or its signal may have changed.
inline constexpr std::uint32_t first_slot = 7;
} // namespace replay::vpi_event

/// A reply is a run of these. One of the first four ends it.
namespace replay::vpi_command {
inline constexpr std::uint32_t done = 0;
inline constexpr std::uint32_t unwatch = 1; ///< Ends the watch that has sent the event.
inline constexpr std::uint32_t finish = 2;
// Each of these asks for the event of its name.
inline constexpr std::uint32_t again = 3; ///< At once.
inline constexpr std::uint32_t timer = 4; ///< After a 64-bit time in the design's precision, which is not 0.
inline constexpr std::uint32_t settled = 5;
inline constexpr std::uint32_t read_only = 6;
/// Plus the number of a slot. Unless that is a watch, the number of a part follows, and then a value.
inline constexpr std::uint32_t first_slot = vpi_event::first_slot;
/// In that number: the part is released. A variable that nothing drives takes the value instead.
inline constexpr std::uint32_t releases = 1U << 31;
} // namespace replay::vpi_command
