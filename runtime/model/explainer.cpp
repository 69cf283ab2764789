#include "runtime/model/explainer.hpp"

#include <unordered_map>

namespace replay {

void add_texts(Difference& difference, const std::array<const Probe*, 2>& probes,
               const std::array<ConstImage, 2>& images, const std::array<Selection, 2>& selected) {
    if (is_plain(selected[0].type) || is_plain(selected[1].type)) return;
    constexpr std::size_t most_members = 8;
    std::vector<Difference> leaves;
    std::unordered_map<std::string, std::size_t> places;
    difference.texts.emplace();
    for (const int side : {0, 1}) {
        const Probe::Part note = [&](const std::string& path, const std::string& text, bool is_leaf) {
            if (!is_leaf || path.empty()) return;
            const auto [place, is_new] = places.try_emplace(path, leaves.size());
            if (is_new) leaves.push_back({.name = difference.name + path, .texts = {{"none", "none"}}});
            leaves[place->second].texts->at(side) = text;
        };
        difference.texts->at(side) =
            probes.at(side)->text(images.at(side), selected.at(side), side == 0 ? difference.a : difference.b, note);
    }
    for (Difference& leaf : leaves) {
        if (difference.members.size() < most_members && leaf.texts->at(0) != leaf.texts->at(1))
            difference.members.push_back(std::move(leaf));
    }
    if (has_handles(selected[0].type)) difference.a = difference.b = Bits();
}

} // namespace replay
