#pragma once

#include <string>
#include <string_view>

namespace replay {

/// Any bytes as the content of an element. Control characters, and bytes that are not UTF-8, become text such as
/// `\x1b`, since XML 1.0 has no way to hold them.
std::string xml_text(std::string_view bytes);

/// The same for an attribute's value, in double quotes.
std::string xml_attribute(std::string_view bytes);

} // namespace replay
