#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace replay {

/// A whole number as people type it: 1000, 1_000, 1e3 or 0x3e8. Nothing if it is none of these or exceeds 64 bits.
std::optional<std::uint64_t> parse_count(std::string_view text);

} // namespace replay
