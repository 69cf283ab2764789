#pragma once

#include "design/netlist/netlist.hpp"

namespace replay {

/// A value as $display shows it. `specifier` is `%[-][0][WIDTH]` and one of `bodhsc`, or `%[WIDTH].DECIMALS` and `f`,
/// which shows an integer with a point before its last DECIMALS digits.
std::string format_value(std::string_view specifier, const Bits& value, bool is_signed);

/// The same for Code::format, less its letters and the value's place. Nothing if no Piece can print that.
std::optional<machine::Piece> number_piece(std::string_view specifier, std::uint32_t width, bool is_signed);

/// Text as a Verilog string has it: eight bits a letter, the last one lowest, and at least eight.
Bits text_bits(std::string_view text);

/// Why the format cannot be applied to the fields in reasonable time and memory. Empty if it can.
std::string format_fault(const Emit& emit);

/// The text of one entry of a text ring. Its format has one specifier for each field, and `%%` for a percent sign.
std::string format_display(const Netlist& netlist, const Emit& emit, std::span<const Word> payload);

} // namespace replay
