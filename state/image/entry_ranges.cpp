#include "state/image/entry_ranges.hpp"

#include <algorithm>

namespace replay {
namespace {

using Range = EntryRanges::Range;

constexpr std::uint64_t sampled_entries = 1 << 14;

void add_page(std::vector<Range>& ranges, const Entries& side, std::uint64_t page, std::uint64_t count) {
    const std::uint64_t each = side.image.memory(side.element).paging().entries();
    const auto place = [&](std::uint64_t entry) {
        return std::clamp(entry, side.first, side.first + count) - side.first;
    };
    if (place(page * each) < place((page + 1) * each)) ranges.push_back({place(page * each), place((page + 1) * each)});
}

std::vector<Range> joined(std::vector<Range> ranges) {
    std::ranges::sort(ranges, {}, &Range::first);
    std::vector<Range> apart;
    for (const Range& range : ranges) {
        if (apart.empty() || apart.back().end < range.first)
            apart.push_back(range);
        else
            apart.back().end = std::max(apart.back().end, range.end);
    }
    return apart;
}

/// The end of the shortest start that has the sample in the gaps between the ranges.
std::uint64_t end_of_sample(std::span<const Range> ranges) {
    std::uint64_t end = sampled_entries;
    for (const Range& range : ranges) {
        if (range.first < end) end += range.end - range.first;
    }
    return end;
}

} // namespace

EntryRanges::EntryRanges(const Entries& a, const Entries& b, std::uint64_t count) {
    if (!a.element.is_sparse || !b.element.is_sparse) {
        to_compare = in_use = {{0, count}};
        return;
    }
    const SparseMemory& of_a = a.image.memory(a.element);
    const SparseMemory& of_b = b.image.memory(b.element);
    if (a.element.width == b.element.width && a.first == b.first && of_a.fills() == of_b.fills()) {
        for (const std::uint64_t page : differing_pages(*of_a.pages(), *of_b.pages())) add_page(in_use, a, page, count);
        to_compare = in_use;
        return;
    }
    for (const Entries* side : {&a, &b}) {
        const auto pages = side->image.memory(side->element).pages();
        for (const SparseMemory::NumberedPage& page : *pages) add_page(in_use, *side, page.number, count);
    }
    to_compare = in_use = joined(std::move(in_use));
    if (count == 0 || (of_a.fills().are_zero() && of_b.fills().are_zero())) return;
    to_compare.push_back({0, std::min(end_of_sample(in_use), count)});
    to_compare = joined(std::move(to_compare));
    is_sampled = to_compare[0].end < count;
}

bool same_entries(const Entries& a, const Entries& b) {
    if (!a.element.is_sparse && !b.element.is_sparse)
        return std::ranges::equal(a.image.subspan(a.element.offset, a.element.words()),
                                  b.image.subspan(b.element.offset, b.element.words()));
    return std::ranges::all_of(EntryRanges(a, b, a.element.depth).to_compare, [&](const Range& range) {
        const std::uint64_t end = words_for(a.element.entry_bit(range.end));
        for (std::uint64_t word = a.element.entry_bit(range.first) / word_bits; word < end; ++word) {
            if (word_of(a.image, a.element, word) != word_of(b.image, b.element, word)) return false;
        }
        return true;
    });
}

} // namespace replay
