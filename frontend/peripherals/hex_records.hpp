// Intel HEX and Motorola S-records: lines of hex bytes, each with an address and a checksum.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace replay {

/// Whether the first line is shaped like a record of either format.
bool starts_with_hex_record(std::string_view text);

/// Calls `place` with the bytes of each data record. Throws Error, with the line, for a file that is damaged or cut.
void read_hex_records(std::string_view text, const std::string& file,
                      const std::function<void(std::uint64_t address, std::string_view data)>& place);

} // namespace replay
