#pragma once

#include "support/bits.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace replay {

/// An integer of any size.
struct Number {
    std::vector<Word> magnitude; ///< The least significant word first, and the last one not zero.
    bool negative = false;

    /// Nothing if it does not fit. A negative number is in two's complement.
    std::optional<Bits> in_width(std::uint32_t width) const;
};

/// Reads 12, -12, 12.0, 1.2e1, 0xc, 0o14, 0b1100, 'hc, 8'sd12 and the like, exactly, with underscores anywhere among
/// the digits. It refuses 1.000, which may mean a thousand. Flags, TOML and CSV all read whole numbers with this.
std::optional<Number> parse_number(std::string_view text);

/// 64 bits would hold only five hours.
using Femtoseconds = __uint128_t;

/// Reads 10ns, 7.5 ns or 1e3us, in any unit from fs to s.
std::optional<Femtoseconds> parse_time(std::string_view text);

/// "1250ns": in the largest unit that leaves a whole number.
std::string spell_time(Femtoseconds time);

/// A time of up to an hour. A bare number is in nanoseconds.
std::optional<std::uint64_t> parse_femtoseconds(std::string_view text);

} // namespace replay
