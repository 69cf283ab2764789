#include "state/image/indexing.hpp"

#include "support/error.hpp"
#include "support/text/spelling.hpp"

#include <algorithm>
#include <cstdlib>

namespace replay {
namespace {

std::uint64_t count_of(const Dimension& range) {
    return static_cast<std::uint64_t>(std::abs(std::int64_t{range.left} - range.right)) + 1;
}

} // namespace

BitField Axis::select(std::string_view name, const Index& index) const {
    const auto position = [&](std::int64_t number) {
        const std::int64_t highest = lowest + count - 1;
        if (number < lowest || number > highest)
            throw Error("{} has no {} {}, only {} to {}", name, width == 1 ? "bit" : "element", number, lowest,
                        highest);
        return static_cast<std::uint32_t>(ascending ? highest - number : number - lowest);
    };
    if (index.separator.size() > 1 && index.second < 1) throw Error("a part of {} must have at least one bit", name);
    const std::uint32_t left = position(index.first);
    std::uint32_t right = left;
    if (index.separator == "+:") right = position(index.first + index.second - 1);
    if (index.separator == "-:") right = position(index.first - index.second + 1);
    if (index.separator == ":") right = position(index.second);
    if (index.separator == ":" && left < right)
        throw Error("{} is numbered the other way; write [{}:{}]", name, index.second, index.first);
    const auto [low, high] = std::minmax(left, right);
    return {.offset = low * width, .width = (high - low + 1) * width};
}

Axis Indexer::enter(bool is_range) {
    if (!takes_index()) throw Error("too many indices for {}", name_);
    if (has_handles(type_) && (is_range || depth_ >= dimensions_.size()))
        throw Error("{} holds a string or a container, which has no bits to select", name_);
    Axis axis{.count = width_, .width = 1};
    if (depth_ < dimensions_.size()) {
        const Dimension& range = dimensions_[depth_];
        if (width_ % count_of(range) != 0) throw Error("the ranges of {} do not fit its width", name_);
        const auto count = static_cast<std::uint32_t>(count_of(range));
        axis = {std::min(range.left, range.right), range.left < range.right, range.packed, count, width_ / count};
    } else if (depth_ == 0) {
        axis.lowest = numbering_.lowest;
        axis.ascending = numbering_.ascending;
    }
    if (is_range || depth_ >= dimensions_.size()) type_ = nullptr;
    ++depth_;
    width_ = axis.width;
    is_closed_ = is_range;
    return axis;
}

const Member& Indexer::enter_member(std::string_view member) {
    if (!type_ || type_->members.empty()) throw Error("this part of {} has no members, so no '{}'", name_, member);
    if (!dimensions().empty()) throw Error("{} has an array before '{}'; give an index", name_, member);
    const auto found = std::ranges::find(type_->members, member, &Member::name);
    if (found == type_->members.end()) {
        std::vector<std::string_view> names;
        for (const Member& each : type_->members) names.push_back(each.name);
        throw Error("{} has no member '{}'{}", name_, member, suggestion(member, names));
    }
    if (found->width == 0 || std::uint64_t{found->offset} + found->width > width_)
        throw Error("the members of {} do not fit its width", name_);
    *this = Indexer(name_, found->width, {}, found->dimensions, found->type);
    return *found;
}

BitNumbering numbering_of(std::span<const Dimension> dimensions, std::uint32_t width) {
    if (dimensions.size() != 1 || count_of(dimensions[0]) != width) return {};
    const Dimension& range = dimensions[0];
    return {.lowest = std::min(range.left, range.right), .ascending = range.left < range.right};
}

std::uint64_t entry_at(std::string_view memory, std::int64_t base, std::uint64_t depth, std::int64_t address) {
    const std::int64_t last = base + static_cast<std::int64_t>(depth) - 1;
    if (address < base || address > last)
        throw Error("{} has no address {}, only {} to {}", memory, address, base, last);
    return static_cast<std::uint64_t>(address - base);
}

} // namespace replay
