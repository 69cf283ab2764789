#include "support/text/source_line.hpp"

#include <charconv>

namespace replay {

std::string SourceLine::text() const { return line == 0 ? file : std::format("{}:{}", file, line); }

SourceLine SourceLine::parse(std::string_view text) {
    const std::size_t colon = text.rfind(':');
    std::uint32_t line = 0;
    if (colon == text.npos || std::from_chars(text.begin() + colon + 1, text.end(), line).ptr != text.end() ||
        line == 0)
        return {.file = std::string(text)};
    return {.file = std::string(text.substr(0, colon)), .line = line};
}

} // namespace replay
