#include "frontend/config/setting.hpp"

#include <algorithm>

#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

namespace replay {

namespace {

constexpr int most_key_parts = 16;
constexpr int most_nesting = 64;

/// Where the string or the comment that starts here ends.
std::size_t end_of_quoted(std::string_view text, std::size_t start) {
    const char quote = text[start];
    if (quote == '#') return text.find('\n', start);
    const std::string mark(text.substr(start).starts_with(std::string(3, quote)) ? 3 : 1, quote);
    std::size_t at = start + mark.size();
    while (at < text.size() && !text.substr(at).starts_with(mark)) at += quote == '"' && text[at] == '\\' ? 2 : 1;
    return mark.size() == 1 ? at + 1 : text.find_first_not_of(quote, at);
}

/// toml++ limits the nesting of brackets, but recurses without limit on the parts of a dotted key.
void check_dotted_keys(std::string_view text, const std::filesystem::path& file) {
    int parts = 1;
    for (std::size_t at = 0; (at = text.find_first_of("\"'#.=,\n", at)) < text.size();) {
        const char letter = text[at];
        if (letter == '"' || letter == '\'' || letter == '#') {
            at = end_of_quoted(text, at);
            continue;
        }
        parts = letter == '.' ? parts + 1 : 1;
        if (parts > most_key_parts)
            throw Error("{}:{}: a key may have at most {} parts", file.string(),
                        1 + std::ranges::count(text.substr(0, at), '\n'), most_key_parts);
        ++at;
    }
}

Setting convert(const toml::node& node, std::string_view key, const std::filesystem::path& file,
                const decltype(Setting::on_read)& on_read, int depth) {
    using enum Setting::Kind;
    Setting setting{date, std::string(key), {file.string(), node.source().begin.line}, file.parent_path()};
    setting.on_read = on_read;
    if (depth > most_nesting) setting.fail("values may be nested at most {} deep", most_nesting);
    if (const auto* members = node.as_table()) {
        setting.kind = table;
        for (const auto& [name, member] : *members)
            setting.children.push_back(convert(member, name.str(), file, on_read, depth + 1));
    } else if (const auto* items = node.as_array()) {
        setting.kind = list;
        for (const toml::node& item : *items) setting.children.push_back(convert(item, key, file, on_read, depth + 1));
    } else if (const auto* string = node.as_string()) {
        setting.kind = text;
        setting.literal = string->get();
    } else if (const auto* fraction = node.as_floating_point()) {
        setting.kind = real;
        setting.literal = std::format("{:#}", fraction->get());
        if (setting.literal.ends_with('.')) setting.literal += '0';
    } else if (node.is_integer() || node.is_boolean()) {
        setting.kind = node.is_integer() ? integer : boolean;
        setting.number = node.is_integer() ? node.as_integer()->get() : std::int64_t{node.as_boolean()->get()};
        setting.literal = std::to_string(setting.number);
    }
    return setting;
}

} // namespace

Setting read_toml(const std::filesystem::path& file, const decltype(Setting::on_read)& on_read) {
    const std::string text = read_input_text(file, {"a TOML file", 64 << 20});
    check_dotted_keys(text, file);
    try {
        return convert(toml::parse(text), "", file, on_read, 0);
    } catch (const toml::parse_error& error) {
        throw Error("{}:{}: {}", file.string(), error.source().begin.line, error.description());
    }
}

} // namespace replay
