#include "replay/bisect/report.hpp"

#include "replay/signals.hpp"

#include <algorithm>
#include <format>

namespace replay {

std::string differing_bits(const Difference& difference) {
    const std::uint32_t width = std::min(difference.a.width(), difference.b.width());
    const auto differs = [&](std::uint32_t bit) {
        return difference.a.bit(bit) != difference.b.bit(bit) && (bit >= difference.unknown_b.width() || !difference.unknown_b.bit(bit));
    };
    const auto number = [&](std::uint32_t bit) {
        return std::int64_t{difference.numbering.lowest} + (difference.numbering.ascending ? width - 1 - bit : bit);
    };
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

bool NameFilter::takes(const std::string& name, const std::string& whole) const {
    const auto matches = [&](const std::string& glob) {
        return glob_matches(glob, name) || (!whole.empty() && glob_matches(glob, whole));
    };
    return (only.empty() || std::ranges::any_of(only, matches)) && std::ranges::none_of(ignore, matches);
}

} // namespace replay
