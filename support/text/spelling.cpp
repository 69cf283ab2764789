#include "support/text/spelling.hpp"

#include <algorithm>
#include <cctype>
#include <format>
#include <numeric>
#include <utility>
#include <vector>

namespace replay {

namespace {

/// The fewest letters to insert or delete, whatever their case. A name that holds the other is therefore near it.
std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const unsigned char letter : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t i = 1; i < row.size(); ++i) {
            const bool same = std::tolower(letter) == std::tolower(static_cast<unsigned char>(b[i - 1]));
            diagonal = std::exchange(row[i], same ? diagonal : std::min(row[i], row[i - 1]) + 1);
        }
    }
    return row.back();
}

} // namespace

std::string suggestion(std::string_view wrong, std::span<const std::string_view> candidates) {
    const auto nearest = std::ranges::min_element(candidates, {}, [&](std::string_view candidate) {
        return static_cast<double>(edit_distance(wrong, candidate)) /
               static_cast<double>(wrong.size() + candidate.size() + 1);
    });
    return nearest == candidates.end() ? "" : "; did you mean '" + std::string(*nearest) + "'?";
}

std::string counted(std::uint64_t count, std::string_view noun) {
    return std::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string listed(std::span<const std::string> names) {
    std::string text;
    for (const std::string& name : names) text += (text.empty() ? "" : &name == &names.back() ? " and " : ", ") + name;
    return text;
}

} // namespace replay
