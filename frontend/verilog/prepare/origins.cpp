#include "frontend/verilog/prepare/origins.hpp"

namespace replay {
namespace {

/// Without its indentation. Of a very long line, the part near `offset`.
std::string line_around(std::string_view text, std::size_t offset) {
    constexpr std::size_t reach = 200;
    if (offset >= text.size()) return {};
    const std::size_t skipped = offset - std::min(offset, reach);
    text = text.substr(skipped, offset - skipped + reach);
    text = text.substr(0, text.find_first_of(std::string_view("\r\n\0", 3), offset - skipped));
    text.remove_prefix(text.find_last_of("\r\n") + 1);
    return std::string(text.substr(std::min(text.find_first_not_of(" \t"), text.size())));
}

} // namespace

Origin Origins::of(slang::SourceLocation location) {
    if (!location.valid() || location == slang::SourceLocation::NoLocation) return {};
    const auto is_last = [&] {
        return location.buffer() == last_.buffer && location.offset() >= last_.begin && location.offset() <= last_.end;
    };
    if (is_last()) return last_.origin;
    location = parsed_.files().getFullyExpandedLoc(location);
    if (is_last()) return last_.origin;

    const SourceLine place = parsed_.place(location);
    const auto [file, added] = files_.try_emplace(place.file, static_cast<std::uint32_t>(design_.files.size()));
    if (added) design_.files.push_back(place.file);
    const Origin origin{.file = file->second, .line = place.line};
    // A `line directive may give any number, so only so many have a flag.
    constexpr std::uint32_t most_flags = 1U << 22;
    std::vector<bool>& is_seen = added ? is_seen_.emplace_back() : is_seen_[origin.file];
    if (origin.line < most_flags && origin.line >= is_seen.size()) is_seen.resize(origin.line + 1);
    if (origin.line >= most_flags || !is_seen[origin.line]) seen_.emplace_back(origin, location);
    if (origin.line < most_flags) is_seen[origin.line] = true;

    // A design on one line must not be searched again for every name.
    constexpr std::size_t reach = 4096;
    const std::string_view text = parsed_.files().getSourceText(location.buffer());
    const std::size_t at = std::min(location.offset(), text.size());
    const std::string_view before = text.substr(at - std::min(at, reach), std::min(at, reach));
    const std::string_view after = text.substr(at, reach);
    last_ = {location.buffer(), at - before.size() + (before.find_last_of("\r\n") + 1),
             at + std::min(after.find_first_of("\r\n"), after.size()), origin};
    return origin;
}

void Origins::keep_lines() {
    for (const auto& [origin, location] : seen_)
        if (std::string code = line_around(parsed_.files().getSourceText(location.buffer()), location.offset());
            !code.empty())
            design_.lines.try_emplace({origin.file, origin.line}, std::move(code));
}

} // namespace replay
