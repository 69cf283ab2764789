#include "replay/bisect/pieces.hpp"

#include <algorithm>
#include <set>

namespace replay {

std::map<const Element*, IndexStyle> piece_styles(std::span<const Element> pieces, std::span<const Element> wholes) {
    std::map<const Element*, std::set<IndexStyle>> failed;
    for (const Element& piece : pieces) {
        const Element* whole = find_indexed(wholes, piece.name);
        if (whole == nullptr || whole->name == piece.name) continue;
        std::set<IndexStyle>& styles = failed[whole];
        for (const IndexStyle style : {IndexStyle::flat, IndexStyle::source}) {
            const std::optional<Selection> bits = try_signal(wholes, piece.name, style);
            if (!bits || bits->width != piece.width) styles.insert(style);
        }
    }
    std::map<const Element*, IndexStyle> chosen;
    for (const auto& [whole, styles] : failed) {
        const bool is_packed = std::ranges::all_of(whole->dimensions, &Dimension::packed);
        const bool is_flat = styles.size() == 1 ? styles.contains(IndexStyle::source) : is_packed && styles.empty();
        chosen[whole] = is_flat ? IndexStyle::flat : IndexStyle::source;
    }
    return chosen;
}

} // namespace replay
