#include "tools/difference_text.hpp"

#include <format>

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

} // namespace

std::string hex_with_unknowns(const Bits& value, const Bits& unknown) {
    std::string text = value.hex();
    for (std::uint32_t bit = 0; bit < unknown.width(); ++bit)
        if (unknown.bit(bit)) text[text.size() - 1 - bit / 4] = 'x';
    return text;
}

std::string difference_table(const std::vector<Difference>& differences, std::uint64_t count) {
    const auto shown = std::span(differences).first(std::min<std::size_t>(differences.size(), 20));
    std::size_t name_width = 0;
    std::size_t value_width = 0;
    for (const Difference& one : shown) {
        name_width = std::max(name_width, one.name.size());
        value_width = std::max(value_width, std::min<std::size_t>(one.a.hex().size(), 18));
    }
    std::string text;
    for (const Difference& one : shown) {
        text += std::format("  {:{}}  a = {:{}}  b = {:{}}  {}{}\n", one.name, name_width, one.a.hex(), value_width,
                            hex_with_unknowns(one.b, one.unknown_b), value_width,
                            one.source.empty() ? one.source_b : one.source, bits_text(one));
    }
    if (count > shown.size()) text += std::format("  and {} more\n", count - shown.size());
    return text;
}

std::string difference_table(const StateDifferences& state) {
    const std::string statuses =
        std::format("  a {}, and b {}\n", status_text(state.status_a), status_text(state.status_b));
    return (state.status_a == state.status_b ? "" : statuses) + difference_table(state.listed, state.count);
}

} // namespace replay
