#include "frontend/config/sources.hpp"

#include "support/text/literals.hpp"

#include <algorithm>
#include <fnmatch.h>
#include <set>

namespace replay {

namespace {

namespace fs = std::filesystem;

/// Adds what one part of a pattern matches in a folder. A name that exists is taken as it is, wildcards or not.
void match_part(const fs::path& folder, const fs::path& part, std::set<fs::path>& matches) {
    std::error_code unreadable;
    if (fs::exists(folder / part, unreadable)) {
        matches.insert(folder / part);
        return;
    }
    if (part == "**") matches.insert(folder);
    for (const fs::directory_entry& entry : fs::directory_iterator(folder.empty() ? "." : folder, unreadable)) {
        const fs::path name = entry.path().filename();
        if (fnmatch(part.c_str(), name.c_str(), FNM_PERIOD) != 0) continue;
        if (part != "**")
            matches.insert(folder / name);
        else if (!entry.is_symlink(unreadable) && entry.is_directory(unreadable))
            match_part(folder / name, part, matches);
    }
}

std::set<fs::path> match(const Setting& pattern) {
    std::set<fs::path> matches{pattern.folder};
    for (const fs::path& part : fs::path(pattern.expanded())) {
        std::set<fs::path> next;
        for (const fs::path& folder : matches) match_part(folder, part, next);
        matches = std::move(next);
    }
    return matches;
}

enum class Wanted : std::uint8_t { file, folder };

/// Each pattern's matches in order of name. A path that comes again keeps its first place.
std::vector<fs::path> read_paths(std::span<const Setting> patterns, Wanted wanted) {
    std::vector<fs::path> paths;
    std::set<fs::path> seen;
    for (const Setting& pattern : patterns) {
        std::set<fs::path> matches = match(pattern);
        std::erase_if(matches, [&](const fs::path& path) {
            std::error_code broken;
            return !fs::exists(path, broken) || fs::is_directory(path, broken) != (wanted == Wanted::folder);
        });
        if (matches.empty())
            pattern.fail("no {} matches {}", wanted == Wanted::file ? "file" : "folder", pattern.path().string());
        for (const fs::path& path : matches)
            if (seen.insert(fs::canonical(path)).second) paths.push_back(path);
    }
    return paths;
}

/// C reads "5.e+07", but Verilog needs a digit after the point.
std::string verilog_number(const Setting& value) {
    std::string text = value.literal;
    if (const std::size_t point = text.find(".e"); value.kind == Setting::Kind::real && point != text.npos)
        text.insert(point + 1, "0");
    return text;
}

std::map<std::string, std::string> read_defines(const Setting& defines) {
    std::map<std::string, std::string> result;
    if (defines.kind != Setting::Kind::table) {
        for (const Setting& item : defines.items()) {
            const std::size_t equals = item.text().find('=');
            result[item.literal.substr(0, equals)] =
                equals == std::string::npos ? "1" : item.literal.substr(equals + 1);
        }
        return result;
    }
    for (const Setting& define : defines.members()) {
        if (define.kind == Setting::Kind::boolean && define.number == 0) continue;
        result[define.key] = define.kind <= Setting::Kind::boolean ? verilog_number(define) : define.text();
    }
    return result;
}

std::string string_literal(std::string_view text) {
    std::string literal = "\"";
    for (const char letter : text) {
        if (letter == '"' || letter == '\\' || (letter >= 0 && letter < ' '))
            literal += std::format("\\{:03o}", static_cast<int>(letter));
        else
            literal += letter;
    }
    return literal + '"';
}

std::string parameter_expression(const Setting& value) {
    switch (value.kind) {
    case Setting::Kind::table: value.allow({"expression"}); return value.at("expression").text();
    case Setting::Kind::integer: return verilog_integer(value.literal);
    case Setting::Kind::boolean: return "1'b" + value.literal;
    case Setting::Kind::real: return verilog_number(value);
    default: break;
    }
    const std::string text = value.expanded();
    if (text.find('\'') != std::string::npos && parse_number(text)) return text;
    const bool quoted = text.size() >= 2 && text.starts_with('"') && text.ends_with('"');
    return string_literal(quoted ? text.substr(1, text.size() - 2) : text);
}

} // namespace

std::string verilog_integer(const std::string& text) {
    const std::optional<Number> number = parse_number(text);
    const bool is_hex = text.find_first_of("xX") != text.npos;
    if (!number || text.find_first_of(is_hex ? "'" : "'.eE") != text.npos) return text;
    const auto width = static_cast<std::uint32_t>(std::max<std::size_t>(number->magnitude.size(), 1) * word_bits);
    const Bits magnitude(width, number->magnitude.empty() ? std::vector<Word>{0} : number->magnitude);
    const char* sign = number->negative ? "-" : "";
    // A number without a size is 32 bits wide and signed.
    if (width == word_bits && !magnitude.bit(width - 1)) return std::format("{}{}", sign, magnitude.low64());
    const std::string digits = magnitude.hex().substr(2);
    if (!number->negative) return std::format("{}'h{}", width, digits);
    return std::format("-{}'sh{}", number->in_width(std::max(width, 64U)) ? std::max(width, 64U) : width + word_bits,
                       digits);
}

Sources read_sources(const Setting& table, std::vector<std::string_view> other_keys) {
    const bool needs_top = table.key != "design" || table.find("top") != nullptr;
    other_keys.insert(other_keys.end(),
                      {"top", "sources", "filelist", "include_dirs", "library_dirs", "defines", "parameters"});
    table.allow(other_keys);
    Sources sources{.top = needs_top ? table.at("top").text() : "",
                    .files = read_paths(table.items("sources"), Wanted::file),
                    .file_lists = read_paths(table.items("filelist"), Wanted::file),
                    .include_dirs = read_paths(table.items("include_dirs"), Wanted::folder),
                    .library_dirs = read_paths(table.items("library_dirs"), Wanted::folder),
                    .data_dir = table.folder.empty() ? "." : table.folder,
                    .on_read = table.on_read};
    if (sources.files.empty() && sources.file_lists.empty())
        table.fail("[{}] needs 'sources' or 'filelist'", table.key);
    if (const Setting* defines = table.find("defines")) sources.defines = read_defines(*defines);
    if (const Setting* parameters = table.find("parameters"))
        for (const Setting& value : parameters->members()) sources.parameters[value.key] = parameter_expression(value);
    return sources;
}

} // namespace replay
