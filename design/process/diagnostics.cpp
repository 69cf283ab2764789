#include "design/process/diagnostics.hpp"

#include "support/error.hpp"

#include <ranges>

namespace replay::process {

Diagnostics::Entry Diagnostics::entry(const Origin& origin, std::string text) const {
    return {design_.files[origin.file], origin.line, std::move(text), origin.file};
}

std::string Diagnostics::place(const Origin& origin) const {
    return SourceLine{design_.files[origin.file], origin.line}.text();
}

void Diagnostics::error(const Origin& origin, std::string text) {
    if (text.empty() && errors_.empty()) text = "IEEE 1800 does not allow this, so it cannot be simulated";
    if (!text.empty() && !closed_lines_.contains({origin.file, origin.line}))
        errors_.insert(entry(origin, std::move(text)));
}

std::set<std::string> Diagnostics::places_of(std::string_view error) const {
    std::set<std::string> places;
    for (const auto& [name, line, text, file] : errors_)
        if (text == error) places.insert(place({.file = file, .line = line}));
    return places;
}

void Diagnostics::close_lines() {
    for (const auto& [file, line, text, index] : errors_) closed_lines_.emplace(index, line);
}

std::pair<Origin, std::string> Diagnostics::first_error() const {
    const auto& [file, line, text, index] = *errors_.begin();
    return {{.file = index, .line = line}, text};
}

void Diagnostics::warn(const Origin& origin, const std::string& text, const std::string& topic) {
    warnings_[{!topic.empty(), topic.empty() ? text : topic}].insert(entry(origin, text));
}

void Diagnostics::check() const {
    constexpr std::size_t most_listed = 100;
    if (errors_.empty()) return;
    std::string all;
    for (const auto& [file, line, text, index] : errors_ | std::views::take(most_listed)) {
        if (!all.empty()) all += "\nerror: ";
        all += line == 0 ? text : std::format("{}:{}: {}", file, line, text);
        if (const auto code = design_.lines.find({index, line}); code != design_.lines.end())
            all += std::format("\n{:>6} | {}", line, code->second);
    }
    if (errors_.size() > most_listed) all += std::format("\nerror: there are {} more", errors_.size() - most_listed);
    throw Error("{}", all);
}

std::vector<std::string> Diagnostics::warnings() const {
    constexpr std::size_t most_of_a_topic = 10;
    std::vector<std::string> lines;
    for (const auto& [key, entries] : warnings_) {
        const auto& [is_topic, topic] = key;
        const std::size_t listed = is_topic ? most_of_a_topic : 1;
        for (const auto& [file, line, text, index] : entries | std::views::take(listed))
            lines.push_back(std::format("{}:{}: {}", file, line, text));
        if (entries.size() > listed)
            lines.back() += std::format(" (and {} more{})", entries.size() - listed, is_topic ? " " + topic : "");
    }
    return lines;
}

} // namespace replay::process
