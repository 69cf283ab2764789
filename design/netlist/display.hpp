#pragma once

#include "design/netlist/netlist.hpp"

namespace replay {

/// A value as $display shows it. `specifier` is `%[-][0][WIDTH]` and one of `bodhsc`, or `%[WIDTH].DECIMALS` and `f`,
/// which shows an integer with a point before its last DECIMALS digits.
std::string format_value(std::string_view specifier, const Bits& value, bool is_signed);

/// Why the format cannot be applied to the fields in reasonable time and memory. Empty if it can.
std::string format_fault(const Emit& emit);

/// The text of one entry of a text ring. Its format has one specifier for each field, and `%%` for a percent sign.
std::string format_display(const Netlist& netlist, const Emit& emit, std::span<const Word> payload);

} // namespace replay
