#include "replay/edit/state_transfer.hpp"

#include "replay/run/assignments.hpp"
#include "state/image/entry_ranges.hpp"
#include "state/image/signals.hpp"
#include "state/image/widening.hpp"

#include <algorithm>
#include <format>
#include <map>
#include <set>

namespace replay {
namespace {

std::uint64_t entries_of(const Element& element) { return std::max<std::uint64_t>(element.depth, 1); }

std::string shape_of(const Element& element) {
    const std::string bits = std::format("{} bit{}", element.width, element.width == 1 ? "" : "s");
    if (element.depth == 0) return bits;
    return std::format("entries {} to {} of {}", element.base,
                       element.base + static_cast<std::int64_t>(element.depth) - 1, bits);
}

bool same_shape(const Element& a, const Element& b) {
    return a.width == b.width && a.depth == b.depth && a.base == b.base;
}

void list_missing(const std::vector<std::string>& rings, const std::vector<std::string>& others, std::string_view verb,
                  std::vector<std::string>& lines) {
    for (const std::string& ring : rings) {
        if (std::ranges::count(others, ring) == 0) lines.push_back(std::format("{} ring {}", verb, ring));
    }
}

} // namespace

StateTransfer::StateTransfer(const Layout& from, const Layout& to) : from_(from), to_(to) {
    for (const Element& now : to.elements()) {
        const Element* before = from.find(now.name);
        if (before == nullptr || (before->depth == 0) != (now.depth == 0)) continue;
        const auto end_of = [](const Element& one) { return one.base + static_cast<std::int64_t>(entries_of(one)); };
        const std::int64_t first = std::max(before->base, now.base);
        const std::int64_t end = std::max(first, std::min(end_of(*before), end_of(now)));
        moves_.push_back({.from = before,
                          .to = &now,
                          .from_entry = static_cast<std::uint64_t>(first - before->base),
                          .to_entry = static_cast<std::uint64_t>(first - now.base),
                          .entries = static_cast<std::uint64_t>(end - first)});
    }
    // A small edit can turn an array from a memory into registers, or back.
    match_entries(from, to, true);
    match_entries(to, from, false);
    for (std::size_t ring = 0; ring < to.rings().size(); ++ring) {
        const auto before = std::ranges::find(from.rings(), to.rings()[ring]);
        if (before != from.rings().end()) rings_.emplace_back(before - from.rings().begin(), ring);
    }
}

void StateTransfer::match_entries(const Layout& of_registers, const Layout& of_memories, bool into_memories) {
    for (const Element& reg : of_registers.elements()) {
        if (reg.depth != 0 || of_memories.find(reg.name) != nullptr) continue;
        const std::optional<Selection> found = try_signal(of_memories.elements(), reg.name);
        if (!found) continue;
        const Element* memory = &of_memories.elements()[found->ref.signal];
        const std::uint64_t entry = found->ref.entry;
        if (reg.name != entry_name(*memory, entry)) continue;
        moves_.push_back(into_memories ? Move{.from = &reg, .to = memory, .to_entry = entry}
                                       : Move{.from = memory, .to = &reg, .from_entry = entry});
    }
}

bool StateTransfer::leaves_state() const {
    std::uint64_t left = 0;
    const auto counts = [](const Element& element) { return element.role != ElementRole::next_input; };
    for (const Element& element : to_.elements()) left += counts(element) ? entries_of(element) : 0;
    for (const Move& move : moves_) left -= counts(*move.to) ? move.entries : 0;
    return left != 0;
}

bool StateTransfer::only_pages_otherwise() const {
    const auto alike = [](const Element& a, const Element& b) {
        return a.name == b.name && same_shape(a, b) && a.numeric == b.numeric && a.shape == b.shape;
    };
    return from_.rings() == to_.rings() && std::ranges::equal(from_.elements(), to_.elements(), alike);
}

void StateTransfer::carry(ConstImage from, Image to) {
    constexpr std::size_t ring_words = image_word::ring_count(1) - image_word::ring_count(0);
    std::ranges::copy(from.first(image_word::ring_count(0)), to.words().begin());
    for (const auto& [before, now] : rings_)
        std::ranges::copy(from.subspan(image_word::ring_count(before), ring_words), &to[image_word::ring_count(now)]);
    for (Move& move : moves_) {
        if (!same_shape(*move.from, *move.to) || move.from->is_sparse != move.to->is_sparse)
            copy_resized(move, from, to);
        else if (move.to->is_sparse)
            to.memory(*move.to) = from.memory(*move.from);
        else
            std::ranges::copy(from.subspan(move.from->offset, move.from->words()), &to[move.to->offset]);
    }
}

void StateTransfer::copy_resized(Move& move, ConstImage from, Image to) {
    const std::int64_t had = move.from->width;
    const std::int64_t shift = resize_shift(*move.from, *move.to);
    const auto low = static_cast<std::uint32_t>(std::clamp<std::int64_t>(-shift, 0, had));
    const auto high = static_cast<std::uint32_t>(std::clamp<std::int64_t>(move.to->width - shift, low, had));
    // Unless they move or change width, entries that were never written keep their values too.
    if (move.from->is_sparse && move.to->is_sparse && move.from->width == move.to->width &&
        move.from_entry == move.to_entry)
        to.memory(*move.to) = to.memory(*move.to).on(from.memory(*move.from).fills());
    const EntryRanges differing({from, *move.from, move.from_entry}, {to, *move.to, move.to_entry}, move.entries);
    for (const EntryRanges::Range& range : differing.in_use) {
        for (std::uint64_t i = range.first; i < range.end; ++i) {
            const Bits before = value_of(from, *move.from, move.from_entry + i);
            Bits now(move.to->width);
            if (low < high) now.insert(static_cast<std::uint32_t>(low + shift), before.slice(low, high - low));
            write_bits(to, *move.to, move.to->entry_bit(move.to_entry + i), now.words(), 0, now.width());
            move.cut =
                move.cut || !before.slice(0, low).is_zero() || !before.slice(high, before.width() - high).is_zero();
        }
    }
    if (move.to->is_sparse) to.memory(*move.to).seal();
}

void StateTransfer::describe_moves(std::vector<std::string>& lines) const {
    struct Resizing {
        std::string before;
        std::string now;
        std::uint64_t registers = 0;
        bool cut = false;
    };
    std::map<std::string, Resizing> by_name;
    for (const Move& move : moves_) {
        if (same_shape(*move.from, *move.to) || move.to->role == ElementRole::next_input) continue;
        Resizing& one = by_name[move.from->depth != 0 ? move.from->name : move.to->name];
        const auto side = [&](const Element& element) {
            if (move.from->name == move.to->name || element.depth != 0) return shape_of(element);
            ++one.registers;
            return std::format("{} register{} of {}", one.registers, one.registers == 1 ? "" : "s", shape_of(element));
        };
        one.before = side(*move.from);
        one.now = side(*move.to);
        one.cut = one.cut || move.cut;
    }
    for (const auto& [name, one] : by_name) {
        lines.push_back(std::format("resized {}: {}, was {}{}", name, one.now, one.before,
                                    one.cut ? "; bits that were set are lost" : ""));
    }
}

std::vector<std::string> StateTransfer::changes() const {
    std::set<const Element*> sources;
    std::set<const Element*> targets;
    for (const Move& move : moves_) {
        sources.insert(move.from);
        targets.insert(move.to);
    }
    std::vector<std::string> lines;
    const auto list_unmatched = [&](const Layout& layout, const std::set<const Element*>& matched, const char* verb) {
        for (const Element& element : layout.elements()) {
            if (!matched.contains(&element) && element.role != ElementRole::next_input)
                lines.push_back(std::format("{} {}: {}", verb, element.name, shape_of(element)));
        }
    };
    list_unmatched(to_, targets, "added");
    list_missing(to_.rings(), from_.rings(), "added", lines);
    list_unmatched(from_, sources, "dropped");
    list_missing(from_.rings(), to_.rings(), "dropped", lines);
    describe_moves(lines);
    return lines;
}

std::optional<Injection> carry(const Injection& injection, const Layout& from, const Layout& to) {
    const Element& before = *from.find(injection.element);
    const auto bit_of = [&](const Selection& found, std::int64_t offset) -> std::optional<Injection> {
        if (offset < 0 || offset >= found.width) return std::nullopt;
        return Injection{injection.cycle, to.elements()[found.ref.signal].name, found.ref.entry,
                         found.offset + static_cast<std::uint32_t>(offset)};
    };
    // The bit goes where the state would.
    if (const std::optional<Selection> whole = try_signal(to.elements(), entry_name(before, injection.entry))) {
        const Element& now = to.elements()[whole->ref.signal];
        return bit_of(*whole, injection.bit + (whole->width == now.width ? resize_shift(before, now) : 0));
    }
    for (const IndexStyle style : {IndexStyle::flat, IndexStyle::source}) {
        const std::optional<Selection> piece =
            try_signal(to.elements(), bit_name(before, injection.entry, injection.bit, style));
        if (piece && piece->width == 1) return bit_of(*piece, 0);
    }
    return std::nullopt;
}

std::optional<Assignment> carry(const Assignment& assignment, const Layout& from, const Layout& to) {
    const Element& before = *from.find(assignment.element);
    const Element* now = to.find(assignment.element);
    if (now == nullptr || (before.depth == 0) != (now->depth == 0)) return std::nullopt;
    const std::int64_t entry = static_cast<std::int64_t>(assignment.entry) + before.base - now->base;
    const std::int64_t offset = assignment.offset + resize_shift(before, *now);
    if (entry < 0 || offset < 0 || offset >= now->width) return std::nullopt;
    Assignment moved = assignment;
    moved.entry = static_cast<std::uint64_t>(entry);
    moved.offset = static_cast<std::uint32_t>(offset);
    return fits(moved, to) ? std::optional(std::move(moved)) : std::nullopt;
}

} // namespace replay
