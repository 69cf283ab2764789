#include "tools/reports/difference_text.hpp"

#include "state/image/signals.hpp"

#include <format>
#include <ranges>
#include <sstream>

namespace replay {
namespace {

const char* status_text(Status status) {
    if (status == Status::running) return "still runs";
    return status == Status::finished ? "has finished" : "has failed";
}

/// Scattered bits are given by the two ends of their range.
std::string bits_text(const Difference& difference) {
    constexpr std::size_t longest = 16;
    const std::string bits = differing_bits(difference);
    if (difference.a.width() == 1 || bits.empty()) return "";
    if (bits.size() <= longest) return (bits.find_first_of(":,") == std::string::npos ? "  bit " : "  bits ") + bits;
    return std::format("  bits within {}:{}", bits.substr(0, bits.find_first_of(":,")),
                       bits.substr(bits.find_last_of(":,") + 1));
}

/// With the bits too, where two values would read alike.
std::string value_text(const Difference& one, const Bits& value) {
    if (one.texts) return shortened(one.texts->at(&value == &one.b ? 1 : 0), 72);
    if (const std::string& name = &value == &one.b ? one.name_b : one.name_a; !name.empty())
        return std::format("{} {}", value.hex(), name);
    if (one.numeric == Numeric::bits) return hex_with_unknowns(value, &value == &one.b ? one.unknown_b : Bits());
    const std::string text = number_text(one.numeric, value.width(), value.low64());
    return text.ends_with("nan") ? std::format("{} ({})", text, value.hex()) : text;
}

std::string remark(const Difference& one) {
    if (!one.assigned.empty())
        return std::format("by the statement at {}{}", one.assigned, one.texts ? "" : bits_text(one));
    if (one.texts) return (one.source.empty() ? one.source_b : one.source).text();
    const std::string cell = one.cell.empty() ? "" : std::format(", in the instance at {}", one.cell);
    if (one.numeric == Numeric::bits)
        return (one.source.empty() ? one.source_b : one.source).text() + cell + bits_text(one);
    return distance_text(one.numeric, distance_between(one.numeric, one.a.width(), one.a.low64(), one.b.low64()));
}

} // namespace

std::string shortened(const std::string& text, std::size_t longest) {
    return text.size() <= longest ? text : text.substr(0, longest - 3) + "...";
}

std::string hex_with_unknowns(const Bits& value, const Bits& unknown) {
    std::string text = value.hex();
    for (std::uint32_t bit = 0; bit < unknown.width(); ++bit)
        if (unknown.bit(bit)) text[text.size() - 1 - bit / 4] = 'x';
    return text;
}

std::string difference_table(const std::vector<Difference>& differences, std::uint64_t count) {
    constexpr std::size_t most_members = 8;
    const std::size_t listed = std::min<std::size_t>(differences.size(), 20);
    std::vector<Difference> shown;
    for (const Difference& one : std::span(differences).first(listed)) {
        shown.push_back(one);
        for (const Difference& member : one.members | std::views::take(most_members))
            shown.emplace_back(member).name = "  " + member.name.substr(one.name.size());
    }
    std::size_t name_width = 0;
    std::size_t value_width = 0;
    for (const Difference& one : shown) {
        name_width = std::max(name_width, one.name.size());
        const bool is_number = one.texts || one.numeric != Numeric::bits || !one.name_a.empty() || !one.name_b.empty();
        const std::size_t size = std::max(value_text(one, one.a).size(), is_number ? value_text(one, one.b).size() : 0);
        value_width =
            std::max(value_width, is_number && !one.texts ? size : std::min<std::size_t>(size, one.texts ? 24 : 18));
    }
    std::string text;
    for (const Difference& one : shown) {
        text += std::format("  {:{}}  a = {:{}}  b = {:{}}  {}\n", one.name, name_width, value_text(one, one.a),
                            value_width, value_text(one, one.b), value_width, remark(one));
        text.erase(text.find_last_not_of(" \n") + 1).push_back('\n');
    }
    if (count > listed) text += std::format("  and {} more\n", count - listed);
    return text;
}

std::string array_summary(const ArrayDifference& found) {
    const Element& array = found.array;
    const std::string how_far =
        array.numeric != Numeric::real ? std::format("by at most {}", found.largest.ulps)
        : found.largest.ulps == Distance::infinite
            ? "and only one side has a NaN in some"
            : std::format("by at most {} ulp and {:.2g}", found.largest.ulps, found.largest.absolute);
    return std::format("{} {}: {} of {} differ{}, {}", array.name, array_text(array), found.count, array.depth,
                       found.count == 1 ? "s" : "", how_far);
}

std::vector<Difference> examples_of(const ArrayDifference& found, std::size_t most) {
    std::vector<ArrayDifference::Entry> entries(found.first.begin(),
                                                found.first.begin() + std::min(found.first.size(), most));
    if (found.furthest.entry > entries.back().entry) entries.push_back(found.furthest);
    std::vector<Difference> examples;
    for (const ArrayDifference::Entry& one : entries) {
        examples.push_back({.name = entry_name(found.array, one.entry),
                            .a = Bits(found.array.width, one.a),
                            .b = Bits(found.array.width, one.b),
                            .numeric = found.array.numeric});
    }
    return examples;
}

std::string difference_table(std::span<const ArrayDifference> arrays) {
    std::string text;
    for (const ArrayDifference& found : arrays) {
        const std::vector<Difference> examples = examples_of(found, 3);
        std::istringstream lines(difference_table(examples, examples.size()));
        text += "  " + array_summary(found) + "\n";
        for (std::string line; std::getline(lines, line);) text += "  " + line + "\n";
    }
    return text;
}

std::string difference_table(const StateDifferences& state) {
    const std::string statuses =
        std::format("  a {}, and b {}\n", status_text(state.status_a), status_text(state.status_b));
    return (state.status_a == state.status_b ? "" : statuses) + difference_table(state.listed, state.count) +
           (state.has_uncounted ? "  and, not counted, memory entries that neither side has written\n" : "");
}

} // namespace replay
