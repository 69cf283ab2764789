#include "support/text/xml.hpp"

#include <array>
#include <bit>
#include <format>

namespace replay {
namespace {

/// The length of the first character, or 0 unless it is valid UTF-8 and XML should have it.
std::size_t xml_character_length(std::string_view bytes) {
    const auto first = static_cast<unsigned char>(bytes[0]);
    if (first < 0x80) return (first >= ' ' && first != 0x7f) || first == '\n' || first == '\r' || first == '\t' ? 1 : 0;
    const auto length = static_cast<std::size_t>(std::countl_one(first));
    if (length < 2 || length > 4 || length > bytes.size()) return 0;
    char32_t code = first & (0x7fU >> length);
    for (const char next : bytes.substr(1, length - 1)) {
        if ((next & 0xc0) != 0x80) return 0;
        code = code << 6 | static_cast<char32_t>(next & 0x3f);
    }
    constexpr std::array<char32_t, 3> least{0xa0, 0x800, 0x10000}; // Below are controls and overlong forms.
    const bool is_character = code < 0xd800 || (code >= 0xe000 && code < 0xfffe) || (code > 0xffff && code <= 0x10ffff);
    return is_character && code >= least.at(length - 2) ? length : 0;
}

std::string escape_xml(std::string_view bytes, std::string_view by_number) {
    std::string xml;
    while (!bytes.empty()) {
        const std::size_t length = xml_character_length(bytes);
        const auto first = static_cast<unsigned char>(bytes[0]);
        if (length == 0)
            xml += std::format("\\x{:02x}", first);
        else if (by_number.find(bytes[0]) != by_number.npos)
            xml += std::format("&#{};", first);
        else
            xml += bytes.substr(0, length);
        bytes.remove_prefix(length == 0 ? 1 : length);
    }
    return xml;
}

} // namespace

// A parser would turn a bare carriage return into a newline, and in an attribute all white space into blanks.
std::string xml_text(std::string_view bytes) { return escape_xml(bytes, "<>&\r"); }
std::string xml_attribute(std::string_view bytes) { return escape_xml(bytes, "<>&\r\n\t\""); }

} // namespace replay
