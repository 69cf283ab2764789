#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace replay {

/// What parse_number() reads, such as 1_000, 2.3e6 or 0x3e8. Nothing if it is negative or exceeds 64 bits.
std::optional<std::uint64_t> parse_count(std::string_view text);

/// Bytes as `du` and `truncate` write them, in either case: 4096, 1e9, 500M or 1.5GiB in powers of 1024, and 500MB in
/// powers of 1000.
std::optional<std::uint64_t> parse_size(std::string_view text);

/// "512 bytes", "1.5 GiB". It rounds up, so the size is within what it says.
std::string size_text(std::uint64_t bytes);

/// Nothing if the variable is unset or empty. Throws Error if it is no count.
std::optional<std::uint64_t> bytes_from_environment(const char* variable);

} // namespace replay
