#pragma once

#include <cstdint>
#include <format>
#include <string>

namespace replay {

/// Where something was written. The default value means that this is not known.
struct SourceLine {
    std::string file;       ///< For a value from the command line, the flag.
    std::uint32_t line = 0; ///< From 1, or 0 for none.

    bool empty() const { return file.empty() && line == 0; }
    /// "file:line".
    std::string text() const;
    /// The inverse of text(), for the formats that store that.
    static SourceLine parse(std::string_view text);

    auto operator<=>(const SourceLine&) const = default;
};

} // namespace replay

template <>
struct std::formatter<replay::SourceLine> : std::formatter<std::string> {
    auto format(const replay::SourceLine& source, std::format_context& context) const {
        return std::formatter<std::string>::format(source.text(), context);
    }
};
