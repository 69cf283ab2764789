#include "state/image/dump_members.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <ranges>
#include <string_view>

namespace replay {
namespace {

/// For each width that something may have, in how many ways, counted up to 2.
using Widths = std::map<std::uint32_t, int>;

/// A member with all that is within it. Those of a tree are consecutive in the dump.
struct MemberTree {
    std::size_t first = 0;
    std::vector<MemberTree> parts; ///< None for a variable.
    std::vector<Widths> sums;      ///< Of the first 0, 1, 2... parts, end to end.
    Widths widths;
};

class MemberLayout {
public:
    MemberLayout(std::span<const DumpedMember> members, std::uint32_t width) : members_(members), width_(width) {}

    std::vector<std::uint32_t> offsets() {
        const MemberTree root = grow(0, members_.size(), 0, 0);
        const auto ways = root.widths.find(width_);
        if (is_too_hard_ || ways == root.widths.end() || ways->second != 1) return {};
        offsets_.resize(members_.size());
        place(root, 0, width_);
        return std::move(offsets_);
    }

private:
    static constexpr std::size_t deepest = 64;
    static constexpr std::uint64_t most_steps = 1 << 20;

    /// The `.name` or `[index]` that starts at a character of a member's path.
    std::string_view step_at(std::size_t member, std::size_t at) const {
        const std::string_view path = std::string_view(members_[member].path).substr(at);
        return path.substr(0, path.find_first_of(".[(", 1));
    }

    static void add_ways(Widths& widths, std::uint32_t width, int ways) {
        widths[width] = std::min(widths[width] + ways, 2);
    }

    /// From the members from `first` up to `end`, whose paths are equal before `at`.
    MemberTree grow(std::size_t first, std::size_t end, std::size_t at, std::size_t depth) {
        MemberTree tree{.first = first, .sums = {{{0, 1}}}};
        if (end - first == 1) tree.widths = {{members_[first].width, 1}};
        is_too_hard_ |= depth > deepest;
        if (end - first == 1 || is_too_hard_) return tree;
        for (std::size_t from = first, to = first; from < end; from = to) {
            const std::string_view step = step_at(from, at);
            for (++to; to < end && !step.empty() && step_at(to, at) == step;) ++to;
            add_part(tree, grow(from, to, at + step.size(), depth + 1));
        }
        tree.widths = tree.sums.back();
        if (tree.parts.size() < 2 || !step_at(first, at).starts_with('.')) return tree;
        for (const std::uint32_t width : std::views::keys(tree.parts[0].widths)) {
            int ways = 1;
            for (const MemberTree& part : tree.parts)
                ways = part.widths.contains(width) ? std::min(ways * part.widths.at(width), 2) : 0;
            if (ways > 0) add_ways(tree.widths, width, ways);
        }
        return tree;
    }

    void add_part(MemberTree& tree, MemberTree part) {
        Widths sums;
        is_too_hard_ |= (steps_ += tree.sums.back().size() * part.widths.size()) > most_steps;
        for (const auto& [before, ways_before] : tree.sums.back()) {
            if (is_too_hard_) break;
            for (const auto& [width, ways] : part.widths) {
                if (std::uint64_t{before} + width <= width_) add_ways(sums, before + width, ways_before * ways);
            }
        }
        tree.sums.push_back(std::move(sums));
        tree.parts.push_back(std::move(part));
    }

    /// The tree has that width in one way alone.
    void place(const MemberTree& tree, std::uint32_t offset, std::uint32_t width) {
        if (tree.parts.empty()) offsets_[tree.first] = offset;
        const bool is_union = !tree.sums.back().contains(width);
        for (std::size_t i = tree.parts.size(); i-- > 0;) {
            const auto leaves_a_sum = [&](const auto& own) {
                return own.first <= width && tree.sums[i].contains(width - own.first);
            };
            const std::uint32_t own =
                is_union ? width : std::ranges::find_if(tree.parts[i].widths, leaves_a_sum)->first;
            place(tree.parts[i], offset, own);
            if (is_union) continue;
            offset += own;
            width -= own;
        }
    }

    std::span<const DumpedMember> members_;
    std::uint32_t width_;
    std::vector<std::uint32_t> offsets_;
    std::uint64_t steps_ = 0;
    bool is_too_hard_ = false;
};

} // namespace

bool has_ascending_array(std::span<const DumpedMember> members) {
    const auto ascends = [](const DumpedMember& first, const DumpedMember& second) {
        const auto shared =
            static_cast<std::size_t>(std::ranges::mismatch(first.path, second.path).in1 - first.path.begin());
        const std::size_t open = shared == 0 ? std::string::npos : first.path.find_last_of(".[]", shared - 1);
        if (open == std::string::npos || first.path[open] != '[') return false;
        return std::strtoll(&first.path[open + 1], nullptr, 10) < std::strtoll(&second.path[open + 1], nullptr, 10);
    };
    return std::ranges::adjacent_find(members, ascends) != members.end();
}

std::vector<std::uint32_t> lay_out_members(std::span<const DumpedMember> members, std::uint32_t width) {
    // Any union makes the whole narrower than its members, so most structs need no search.
    std::uint64_t left = 0;
    for (const DumpedMember& member : members) left += member.width;
    if (left != width) return MemberLayout(members, width).offsets();
    std::vector<std::uint32_t> offsets;
    offsets.reserve(members.size());
    for (const DumpedMember& member : members) offsets.push_back(width -= member.width);
    return offsets;
}

} // namespace replay
