#include "design/file/private_text.hpp"

#include "support/text/stored_paths.hpp"

#include <algorithm>
#include <utility>

namespace replay {
namespace {

/// Of the string that starts the text, with its quotes. Nothing if it is not closed.
std::optional<std::size_t> string_length(std::string_view text) {
    for (std::size_t at = 1; at < text.size(); at += text[at] == '\\' ? 2 : 1)
        if (text[at] == '"') return at + 1;
    return {};
}

void replace_all(std::string& text, const std::string& from, const std::string& to) {
    for (std::size_t at = 0; (at = text.find(from, at)) != text.npos; at += to.size())
        text.replace(at, from.size(), to);
}

} // namespace

std::string without_comments(std::string_view line) {
    // The line may start inside a comment that an earlier one opened.
    if (const std::size_t close = line.find("*/"); close < line.find("/*")) {
        if (line.find("//") <= close + 1 || line.find('"') < close || line.find("/*") == close + 1) return {};
        line.remove_prefix(close + 2);
    }
    std::string code;
    while (!line.empty() && !line.starts_with("//")) {
        if (line.starts_with("/*")) {
            line.remove_prefix(std::min(line.find("*/", 2), line.size() - 2) + 2);
            code += code.ends_with(' ') || line.starts_with(' ') ? "" : " ";
            continue;
        }
        const std::optional<std::size_t> length =
            line[0] == '"' ? string_length(line) : std::min({line.find('/', 1), line.find('"'), line.size()});
        if (!length) break;
        code += line.substr(0, *length);
        line.remove_prefix(*length);
    }
    code.erase(code.find_last_not_of(" \t") + 1);
    return code.erase(0, code.find_first_not_of(" \t"));
}

void remove_private_text(Netlist& netlist, std::span<const std::string> other_files) {
    for (auto& [place, text] : netlist.lines) text = without_comments(text);
    std::erase_if(netlist.lines, [](const auto& line) { return line.second.empty(); });

    std::map<std::string, std::string> renamed;
    const std::vector<std::string> names = stored_paths(netlist.files);
    for (std::size_t i = 0; i < names.size(); ++i) renamed.emplace(std::exchange(netlist.files[i], names[i]), names[i]);
    for (const std::string& file : other_files) renamed.emplace(file, stored_path(file));
    std::erase_if(renamed, [](const auto& entry) { return entry.first == entry.second; });

    for (Invocation::Read& read : netlist.invocation.reads)
        if (const auto name = renamed.find(read.source); name != renamed.end()) read.source = name->second;

    // The longest first, since one path may hold another.
    std::vector<std::pair<std::string, std::string>> changes(renamed.begin(), renamed.end());
    std::ranges::stable_sort(changes, std::greater(), [](const auto& change) { return change.first.size(); });
    for (std::string& warning : netlist.warnings)
        for (const auto& [from, to] : changes) replace_all(warning, from, to);
}

} // namespace replay
