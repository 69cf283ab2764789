#include "replay/run/signals.hpp"

#include "state/image/arrays.hpp"
#include "support/error.hpp"
#include "support/text/numbers.hpp"

#include <algorithm>
#include <fnmatch.h>
#include <unordered_set>

namespace replay {
namespace {

const Element* find_exact(std::span<const Element> signals, std::string_view name) {
    const auto found = std::ranges::lower_bound(signals, name, {}, &Element::name);
    return found != signals.end() && found->name == name ? &*found : nullptr;
}

Selection select_whole(std::span<const Element> signals, const Element& signal, std::uint64_t entry) {
    return {.name = entry_name(signal, entry),
            .ref = {.signal = static_cast<std::uint32_t>(&signal - signals.data()), .entry = entry},
            .width = signal.width};
}

std::int64_t parse_index(std::string_view text, std::string_view name) {
    const bool negative = text.starts_with('-');
    const std::optional<std::uint64_t> size = parse_count(text.substr(negative ? 1 : 0));
    if (!size || *size > INT64_MAX / 2) throw Error("the index '{}' in {} is not a number", text, name);
    return negative ? -static_cast<std::int64_t>(*size) : static_cast<std::int64_t>(*size);
}

std::uint64_t entry_at(const Element& memory, std::int64_t address) {
    const std::int64_t last = memory.base + static_cast<std::int64_t>(memory.depth) - 1;
    if (address < memory.base || address > last)
        throw Error("{} has no address {}, only {} to {}", memory.name, address, memory.base, last);
    return static_cast<std::uint64_t>(address - memory.base);
}

/// From an index for each axis, as in "3,1", or from one that counts through them all.
std::uint64_t entry_named(const Element& memory, std::string_view indices, std::string_view name) {
    if (memory.shape.empty() || indices.find(',') == indices.npos) return entry_at(memory, parse_index(indices, name));
    if (static_cast<std::size_t>(std::ranges::count(indices, ',')) + 1 != memory.shape.size())
        throw Error("{} needs an index for each axis of {}", name, array_text(memory));
    std::uint64_t entry = 0;
    for (const std::uint64_t extent : memory.shape) {
        indices.remove_prefix(std::min(indices.find_first_not_of(' '), indices.size()));
        const auto index = static_cast<std::uint64_t>(parse_index(indices.substr(0, indices.find(',')), name));
        if (index >= extent) throw Error("{} is outside {}", name, array_text(memory));
        entry = entry * extent + index;
        indices.remove_prefix(indices.find(',') + 1);
    }
    return entry;
}

std::uint32_t position_of(const Element& signal, std::int64_t index) {
    const std::optional<std::uint32_t> position = signal.numbering.position(index, signal.width);
    if (!position)
        throw Error("{} has no bit {}, only bits {} to {}", signal.name, index, signal.numbering.lowest,
                    std::int64_t{signal.numbering.lowest} + signal.width - 1);
    return *position;
}

/// Narrows a selection to "BIT" or "BIT:BIT".
void select_bits(Selection& selection, const Element& signal, std::string_view range, std::string_view name) {
    const std::size_t colon = range.find(':');
    const std::uint32_t left = position_of(signal, parse_index(range.substr(0, colon), name));
    const std::uint32_t right =
        colon == range.npos ? left : position_of(signal, parse_index(range.substr(colon + 1), name));
    selection.name += std::format("[{}]", range);
    selection.offset = std::min(left, right);
    selection.width = std::max(left, right) - selection.offset + 1;
}

/// Brackets are part of names, so only * and ? are wild.
class Glob {
public:
    explicit Glob(std::string_view pattern) {
        for (const char c : pattern) {
            if (c == '[' || c == '\\') escaped_ += '\\';
            escaped_ += c;
        }
    }
    bool matches(const std::string& name) const {
        return (escaped_.starts_with('$') || !name.starts_with('$')) && fnmatch(escaped_.c_str(), name.c_str(), 0) == 0;
    }

private:
    std::string escaped_;
};

void select_entries(std::span<const Element> signals, const Element& signal, std::vector<Selection>& into) {
    if (!signal.shape.empty() && signal.depth > 1 << 20)
        throw Error("{} has too many entries to list; `replay show -o` exports it", signal.name);
    for (std::uint64_t entry = 0; entry < std::max<std::uint64_t>(signal.depth, 1); ++entry)
        into.push_back(select_whole(signals, signal, entry));
}

void select_glob(std::span<const Element> signals, const std::string& pattern, std::uint64_t deepest, Selected& into) {
    const Glob whole(pattern);
    const bool indexed = pattern.ends_with(']');
    const Glob before_index(pattern.substr(0, pattern.rfind('[')));
    for (const Element& signal : signals) {
        if (whole.matches(signal.name)) {
            if (signal.depth > deepest)
                into.left_out.push_back(signal.name);
            else
                select_entries(signals, signal, into.selections);
        } else if (indexed && signal.depth > 0 && before_index.matches(signal.name)) {
            for (std::uint64_t entry = 0; entry < signal.depth; ++entry) {
                if (whole.matches(entry_name(signal, entry)))
                    into.selections.push_back(select_whole(signals, signal, entry));
            }
        }
    }
}

void select_pattern(std::span<const Element> signals, const std::string& pattern, std::uint64_t deepest,
                    Selected& into) {
    const std::size_t before = into.selections.size() + into.left_out.size();
    if (const Element* exact = find_exact(signals, pattern)) {
        select_entries(signals, *exact, into.selections);
    } else if (pattern.find_first_of("*?") != std::string::npos) {
        select_glob(signals, pattern, deepest, into);
    } else if (std::optional<Selection> part = find_signal(signals, pattern)) {
        into.selections.push_back(std::move(*part));
    }
    if (into.selections.size() + into.left_out.size() == before)
        throw Error("no signal matches '{}'; names are dotted paths below the top module{}", pattern,
                    suggestions(signals, pattern));
}

} // namespace

std::string entry_name(const Element& element, std::uint64_t entry) {
    if (element.depth == 0) return element.name;
    if (!element.shape.empty()) return std::format("{}[{}]", element.name, index_text(element, entry));
    return std::format("{}[{}]", element.name, element.base + static_cast<std::int64_t>(entry));
}

std::optional<Selection> find_signal(std::span<const Element> signals, std::string_view name) {
    std::string_view stem = name;
    std::vector<std::string_view> indices; // The last one first.
    const Element* signal = find_exact(signals, stem);
    for (; signal == nullptr; signal = find_exact(signals, stem)) {
        const std::size_t open = stem.rfind('[');
        if (open == stem.npos || !stem.ends_with(']')) return std::nullopt;
        indices.push_back(stem.substr(open + 1, stem.size() - open - 2));
        stem = stem.substr(0, open);
    }

    std::uint64_t entry = 0;
    if (signal->depth > 0) {
        if (indices.empty()) throw Error("{0} is a memory; give an address, as in {0}[{1}]", name, signal->base);
        entry = entry_named(*signal, indices.back(), name);
        indices.pop_back();
    }
    if (indices.size() > 1) throw Error("{} has too many indices; {} has {} bits", name, stem, signal->width);
    Selection selection = select_whole(signals, *signal, entry);
    if (!indices.empty()) select_bits(selection, *signal, indices.front(), name);
    return selection;
}

bool glob_matches(std::string_view glob, const std::string& name) { return Glob(glob).matches(name); }

std::string suggestions(std::span<const Element> signals, std::string_view name) {
    constexpr std::size_t most_listed = 5;
    const auto leaf_of = [](std::string_view path) {
        std::string leaf(path.substr(path.rfind('.') + 1));
        leaf.erase(std::min(leaf.find('['), leaf.size()));
        for (char& c : leaf) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
        return leaf;
    };
    const std::string wanted = leaf_of(name);
    std::vector<std::pair<std::size_t, std::string_view>> similar;
    for (const Element& signal : signals) {
        const std::string leaf = leaf_of(signal.name);
        const bool is_similar = wanted.size() < 3 ? leaf == wanted : leaf.find(wanted) != std::string::npos;
        if (is_similar && !signal.name.starts_with('$')) similar.emplace_back(leaf.size(), signal.name);
    }
    std::ranges::sort(similar);
    std::string lines;
    for (std::size_t i = 0; i < std::min(similar.size(), most_listed); ++i)
        lines += std::format("\n  did you mean {}?", similar[i].second);
    return lines;
}

Selected select_signals(std::span<const Element> signals, std::span<const std::string> patterns,
                        std::uint64_t deepest) {
    Selected selected;
    for (const std::string& pattern : patterns) select_pattern(signals, pattern, deepest, selected);
    std::unordered_set<std::string> seen;
    std::erase_if(selected.selections, [&](const Selection& selection) { return !seen.insert(selection.name).second; });
    return selected;
}

std::vector<SignalRef> refs_of(std::span<const Selection> selections) {
    std::vector<SignalRef> refs(selections.size());
    std::ranges::transform(selections, refs.begin(), &Selection::ref);
    return refs;
}

} // namespace replay
