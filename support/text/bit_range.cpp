#include "support/text/bit_range.hpp"

#include <charconv>

namespace replay {

std::optional<BitRange> split_bit_range(std::string_view text) {
    const std::size_t bracket = text.rfind('[');
    if (bracket == std::string_view::npos || !text.ends_with(']')) return {};
    const char* end = &text.back();
    std::int32_t left = 0;
    auto read = std::from_chars(&text[bracket + 1], end, left);
    std::int32_t right = left;
    if (read.ec == std::errc() && *read.ptr == ':') read = std::from_chars(read.ptr + 1, end, right);
    if (read.ec != std::errc() || read.ptr != end) return {};
    return BitRange{text.substr(0, bracket), left, right};
}

} // namespace replay
