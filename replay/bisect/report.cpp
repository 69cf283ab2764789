#include "replay/bisect/report.hpp"

#include "state/image/signals.hpp"

#include <algorithm>
#include <format>

namespace replay {

std::string differing_bits(const Difference& difference) {
    const std::uint32_t width = std::min(difference.a.width(), difference.b.width());
    const auto differs = [&](std::uint32_t bit) {
        return difference.a.bit(bit) != difference.b.bit(bit) &&
               (bit >= difference.unknown_b.width() || !difference.unknown_b.bit(bit));
    };
    const auto number = [&](std::uint32_t bit) { return difference.numbering.number(bit, width); };
    std::string text;
    for (std::uint32_t bit = width; bit-- > 0;) {
        if (!differs(bit)) continue;
        const std::uint32_t top = bit;
        while (bit > 0 && differs(bit - 1)) --bit;
        text += std::format("{}{}", text.empty() ? "" : ",", number(top));
        if (bit != top) text += std::format(":{}", number(bit));
    }
    return text;
}

std::string some_of(const std::vector<std::string>& names) {
    constexpr std::size_t most_named = 4;
    std::string text;
    for (std::size_t i = 0; i < std::min(names.size(), most_named); ++i) text += (i == 0 ? "" : ", ") + names[i];
    return names.size() > most_named ? std::format("{} and {} more", text, names.size() - most_named) : text;
}

void BisectReport::doubt_names(std::string_view what, const std::vector<std::string>& names, std::string_view why) {
    if (names.empty()) return;
    doubt += std::format("{}{}{} {} could not be compared: {} (to accept that, use --ignore or --only)",
                         doubt.empty() ? "" : "; ", what, names.size() == 1 ? "" : "s", some_of(names), why);
}

void note_faster_clocks(const Model& model, BisectReport& report) {
    if (model.explainer() == nullptr || model.explainer()->faster_clocks().empty()) return;
    report.notes.push_back(std::format("State and outputs are compared once in a cycle of {}, so a difference that "
                                       "comes and goes within one, on the faster {}, is not seen. To see it, record "
                                       "with the fastest clock first.",
                                       model.explainer()->clock(), some_of(model.explainer()->faster_clocks())));
}

bool NameFilter::takes(const std::string& name, const std::string& whole) const {
    const auto matches = [&](const std::string& glob) {
        return glob_matches(glob, name) || (!whole.empty() && glob_matches(glob, whole));
    };
    return (only.empty() || std::ranges::any_of(only, matches)) && std::ranges::none_of(ignore, matches);
}

} // namespace replay
