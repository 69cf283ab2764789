#include "support/text/printable.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <format>

namespace replay {

std::string printable(std::string_view text) {
    const auto is_plain = [](unsigned char byte) {
        return (byte >= ' ' && byte <= '~') || byte == '\n' || byte == '\t';
    };
    const auto continues = [](unsigned char byte) { return (byte & 0xc0) == 0x80; };
    std::string result;
    while (true) {
        const auto plain = static_cast<std::size_t>(std::ranges::find_if_not(text, is_plain) - text.begin());
        result += text.substr(0, plain);
        text.remove_prefix(plain);
        if (text.empty()) return result;
        // U+0080 to U+009F are controls too, and so are those bytes alone, to a terminal that is not set to UTF-8.
        const auto first = static_cast<unsigned char>(text[0]);
        auto length = static_cast<std::size_t>(std::countl_one(first));
        if (first < 0xc2 || length > std::min<std::size_t>(text.size(), 4) ||
            !std::ranges::all_of(text.substr(1, length - 1), continues))
            length = 1;
        const auto last = static_cast<unsigned char>(text[length - 1]);
        if (first == 0x7f || (first == 0xc2 && last < 0xa0))
            result += std::format("\\u{:04x}", last);
        else if (first < 0xa0)
            result += std::format("\\x{:02x}", first);
        else
            result += text.substr(0, length);
        text.remove_prefix(length);
    }
}

std::string shell_word(const std::string& word) {
    const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || std::strchr("_./+-", c) != nullptr; };
    std::string path = word.starts_with('-') ? "./" + word : word;
    if (std::ranges::all_of(path, is_plain)) return path;
    std::string quoted = "'";
    for (const char c : path) quoted += c == '\'' ? "'\\''" : std::string(1, c);
    return quoted + "'";
}

} // namespace replay
