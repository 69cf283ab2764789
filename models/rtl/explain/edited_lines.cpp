#include "models/rtl/explain/edited_lines.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <set>

namespace replay::explain {
namespace {

struct Line {
    std::uint32_t number;
    std::string_view code;
};
using Lines = std::vector<Line>;

std::string_view code_of(std::string_view text) {
    text = text.substr(0, text.find("//"));
    return text.substr(0, text.find_last_not_of(" \t") + 1);
}

Lines lines_of(const Netlist& netlist, std::uint32_t file) {
    Lines lines;
    for (auto line = netlist.lines.lower_bound({file, 0}); line != netlist.lines.end() && line->first.first == file;
         ++line)
        lines.push_back({.number = line->first.second, .code = code_of(line->second)});
    return lines;
}

/// Those outside a longest common subsequence. Nothing if the files are too long and too far apart to tell.
std::optional<Lines> lines_not_in(std::span<const Line> ours, std::span<const Line> theirs) {
    const auto start = std::ranges::mismatch(ours, theirs, {}, &Line::code, &Line::code).in1 - ours.begin();
    ours = ours.subspan(start);
    theirs = theirs.subspan(start);
    while (!ours.empty() && !theirs.empty() && ours.back().code == theirs.back().code) {
        ours = ours.first(ours.size() - 1);
        theirs = theirs.first(theirs.size() - 1);
    }
    const std::size_t row = theirs.size() + 1;
    if ((ours.size() + 1) * row > std::size_t{1} << 25) return std::nullopt;
    std::vector<std::uint16_t> common((ours.size() + 1) * row);
    for (std::size_t i = ours.size(); i-- > 0;) {
        for (std::size_t j = theirs.size(); j-- > 0;) {
            common[i * row + j] = ours[i].code == theirs[j].code
                                      ? common[(i + 1) * row + j + 1] + 1
                                      : std::max(common[(i + 1) * row + j], common[i * row + j + 1]);
        }
    }
    Lines edited;
    for (std::size_t i = 0, j = 0; i < ours.size();) {
        if (j < theirs.size() && ours[i].code == theirs[j].code) {
            ++i;
            ++j;
        } else if (j < theirs.size() && common[i * row + j + 1] > common[(i + 1) * row + j]) {
            ++j;
        } else {
            edited.push_back(ours[i++]);
        }
    }
    return edited;
}

std::set<std::string_view> words_of(std::string_view code) {
    const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    std::set<std::string_view> words;
    for (const auto* at = code.begin(); at != code.end();) {
        const auto* const first = std::find_if(at, code.end(), is_letter);
        at = std::find_if_not(first, code.end(), is_letter);
        if (first != at && std::isdigit(static_cast<unsigned char>(*first)) == 0) words.emplace(first, at);
    }
    return words;
}

/// Whether any of the words is the last before an equals sign, but for an index.
bool assigns(std::string_view code, const std::set<std::string_view>& words) {
    return std::ranges::any_of(words_of(code), [&](std::string_view word) {
        if (!words.contains(word)) return false;
        for (std::size_t at = code.find(word); at != std::string_view::npos; at = code.find(word, at + 1)) {
            std::string_view rest = code.substr(at + word.size());
            if (rest.starts_with('[')) rest.remove_prefix(rest.rfind(']', rest.find('=')) + 1);
            rest.remove_prefix(std::min(rest.find_first_not_of(" \t<"), rest.size()));
            if (rest.starts_with('=') && !rest.starts_with("==")) return true;
        }
        return false;
    });
}

} // namespace

std::array<Origin, 2> edited_origins(const std::array<const Netlist*, 2>& netlists, std::array<Origin, 2> blamed,
                                     const std::array<Origin, 2>& declared, std::string_view signal) {
    std::array<Origin, 2> found{};
    for (const int side : {0, 1}) {
        const Netlist& ours = *netlists.at(side);
        const Netlist& theirs = *netlists.at(1 - side);
        const Origin near = blamed.at(side).line != 0 ? blamed.at(side) : declared.at(side);
        const auto leaf = [](const std::string& path) { return std::filesystem::path(path).filename(); };
        auto twin = static_cast<std::uint32_t>(std::ranges::find(theirs.files, leaf(ours.files[near.file]), leaf) -
                                               theirs.files.begin());
        if (near.file == declared.at(side).file) twin = declared.at(1 - side).file;
        const std::optional<Lines> edited = lines_not_in(lines_of(ours, near.file), lines_of(theirs, twin));
        if (!edited || std::ranges::count(*edited, blamed.at(side).line, &Line::number) > 0) return blamed;

        const auto text = ours.lines.find({near.file, blamed.at(side).line});
        std::set<std::string_view> words = words_of(text == ours.lines.end() ? "" : code_of(text->second));
        const std::string_view name = signal.substr(signal.find_last_of(".(") + 1);
        words.insert(name.substr(0, name.find_first_of("[)")));
        const auto distance = [&](std::uint32_t line) {
            return std::pair(line < near.line, std::max(line, near.line) - std::min(line, near.line));
        };
        for (const Line& line : *edited) {
            const bool is_nearer = found.at(side).line == 0 || distance(line.number) < distance(found.at(side).line);
            if (is_nearer && (edited->size() == 1 || assigns(line.code, words)))
                found.at(side) = {.scope = near.scope, .file = near.file, .line = line.number};
        }
    }
    return found[0].line == 0 && found[1].line == 0 ? blamed : found;
}

std::set<std::uint32_t> edited_lines(const Netlist& ours, const Netlist& theirs, std::uint32_t file) {
    const auto leaf = [](const std::string& path) { return std::filesystem::path(path).filename(); };
    auto twin = std::ranges::find(theirs.files, ours.files[file]);
    if (twin == theirs.files.end()) twin = std::ranges::find(theirs.files, leaf(ours.files[file]), leaf);
    // An edited copy under another name takes the place of the original.
    const auto other = twin == theirs.files.end() ? file : static_cast<std::uint32_t>(twin - theirs.files.begin());
    std::set<std::uint32_t> numbers;
    for (const Line& line : lines_not_in(lines_of(ours, file), lines_of(theirs, other)).value_or(Lines()))
        numbers.insert(line.number);
    return numbers;
}

} // namespace replay::explain
