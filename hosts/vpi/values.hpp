// Between a Value and the other forms that it takes.
#pragma once

#include "hosts/vpi/handles.hpp"

namespace replay::vpi {

/// Writes the letters of `count` bits.
void spell_bits(std::span<const Word> words, std::uint64_t first, std::size_t count, char* letters);
/// Appends it in whole words, with 0 for all but 1.
void append_bits(std::string_view value, std::vector<Word>& words);
/// Appends it as the machine receives a string.
void append_string(std::string_view letters, std::vector<Word>& words);

// These throw Error for a format that does not suit the type.
/// A text is left in `value`.
void export_value(Value& value, const Type& type, s_vpi_value& to);
Value import_value(const s_vpi_value& from, const Type& type);

} // namespace replay::vpi
