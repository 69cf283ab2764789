#include "state/image/signals.hpp"

#include "state/image/arrays.hpp"
#include "support/error.hpp"
#include "support/text/numbers.hpp"

#include <algorithm>
#include <fnmatch.h>
#include <unordered_set>

namespace replay {
namespace {

Selection select_whole(std::span<const Element> signals, const Element& signal, std::uint64_t entry) {
    return {.name = entry_name(signal, entry),
            .ref = {.signal = static_cast<std::uint32_t>(&signal - signals.data()), .entry = entry},
            .width = signal.width,
            .dimensions = signal.dimensions,
            .type = signal.type};
}

std::int64_t parse_bound(std::string_view text, std::string_view name) {
    const bool negative = text.starts_with('-');
    const std::optional<std::uint64_t> size = parse_count(text.substr(negative ? 1 : 0));
    if (!size || *size > INT64_MAX / 2) throw Error("the index '{}' in {} is not a number", text, name);
    return negative ? -static_cast<std::int64_t>(*size) : static_cast<std::int64_t>(*size);
}

Index parse_index(std::string_view text, std::string_view name) {
    const std::size_t colon = text.find(':');
    if (colon == text.npos) return {.first = parse_bound(text, name)};
    const std::size_t start = colon > 0 && (text[colon - 1] == '+' || text[colon - 1] == '-') ? colon - 1 : colon;
    return {.first = parse_bound(text.substr(0, start), name),
            .separator = text.substr(start, colon + 1 - start),
            .second = parse_bound(text.substr(colon + 1), name)};
}

/// Takes the first pair of brackets off the text, and returns what is in it.
std::string_view take_index(std::string_view& indices) {
    const std::size_t close = std::min({indices.find("]["), indices.find("]."), indices.size() - 1});
    const std::string_view index = indices.substr(1, close - 1);
    indices.remove_prefix(close + 1);
    return index;
}

Indexer indexer_of(const Element& signal, std::string_view name, IndexStyle style) {
    if (style != IndexStyle::flat) return {name, signal.width, signal.numbering, signal.dimensions, signal.type};
    return {name, signal.width, signal.depth == 0 ? signal.numbering : BitNumbering(), {}};
}

/// Takes the first `.member` off the text, and returns its name.
std::string_view take_member(std::string_view& steps) {
    const std::string_view member = steps.substr(1, steps.find_first_of(".[", 1) - 1);
    steps.remove_prefix(member.size() + 1);
    return member;
}

/// The struct, or the array of structs, whose member a name is.
const Element* find_owner(std::span<const Element> signals, std::string_view name) {
    for (std::size_t dot = name.find('.'); dot != name.npos; dot = name.find('.', dot + 1)) {
        const Element* owner = find_indexed(signals, name.substr(0, dot));
        if (owner != nullptr && owner->type && !owner->type->members.empty()) return owner;
    }
    return nullptr;
}

/// Returns false once there are too many.
bool add_members(const Selection& whole, Indexer indexer, std::vector<Selection>& into) {
    constexpr std::size_t most = 4096;
    const auto add = [&](const std::string& step, const BitField& bits, const Indexer& inner) {
        const Selection part{.name = whole.name + step,
                             .ref = whole.ref,
                             .offset = whole.offset + bits.offset,
                             .width = bits.width,
                             .dimensions = {inner.dimensions().begin(), inner.dimensions().end()},
                             .type = inner.type()};
        if (part.type && !(part.dimensions.empty() && part.type->members.empty()))
            return add_members(part, inner, into);
        into.push_back(part);
        return into.size() <= most;
    };
    if (!whole.dimensions.empty()) {
        const Axis axis = indexer.enter(false);
        for (std::uint32_t step = 0; step < axis.count; ++step) {
            const std::int64_t index = axis.lowest + (axis.ascending ? step : axis.count - 1 - step);
            if (!add(std::format("[{}]", index), axis.select(whole.name, {.first = index}), indexer)) return false;
        }
        return true;
    }
    return std::ranges::all_of(whole.type->members, [&](const Member& member) {
        Indexer inner = indexer;
        const Member& entered = inner.enter_member(member.name);
        return add("." + member.name, {entered.offset, entered.width}, inner);
    });
}

/// From an index for each axis, as in "3,1", or from one that counts through them all.
std::uint64_t entry_named(const Element& memory, std::string_view indices, std::string_view name) {
    if (memory.shape.empty() || indices.find(',') == indices.npos)
        return entry_at(memory.name, memory.base, memory.depth, parse_bound(indices, name));
    if (static_cast<std::size_t>(std::ranges::count(indices, ',')) + 1 != memory.shape.size())
        throw Error("{} needs an index for each axis of {}", name, array_text(memory));
    std::uint64_t entry = 0;
    for (const std::uint64_t extent : memory.shape) {
        indices.remove_prefix(std::min(indices.find_first_not_of(' '), indices.size()));
        const auto index = static_cast<std::uint64_t>(parse_bound(indices.substr(0, indices.find(',')), name));
        if (index >= extent) throw Error("{} is outside {}", name, array_text(memory));
        entry = entry * extent + index;
        indices.remove_prefix(indices.find(',') + 1);
    }
    return entry;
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

void require_listable(const Element& signal) {
    constexpr std::uint64_t most_entries = 1 << 26;
    if (signal.depth > most_entries)
        throw Error("{0} has {1} entries, and at most {2} can be listed; name each one, as in {0}[{3}]", signal.name,
                    signal.depth, most_entries, signal.base);
}

void select_entries(std::span<const Element> signals, const Element& signal, std::vector<Selection>& into) {
    if (!signal.shape.empty() && signal.depth > 1 << 20)
        throw Error("{} has too many entries to list; `replay show -o` exports it", signal.name);
    require_listable(signal);
    for (std::uint64_t entry = 0; entry < std::max<std::uint64_t>(signal.depth, 1); ++entry)
        into.push_back(select_whole(signals, signal, entry));
}

void select_glob(std::span<const Element> signals, const std::string& pattern, std::uint64_t deepest, Selected& into) {
    const Glob whole(pattern);
    const std::string_view plain = std::string_view(pattern).substr(0, pattern.find_first_of("*?"));
    if (const std::optional<Selection> owner = try_signal(signals, plain.substr(0, plain.find_last_of(".[")));
        owner && plain.find_first_of(".[") != plain.npos) {
        for (Selection& member : members_of(*owner))
            if (whole.matches(member.name)) into.selections.push_back(std::move(member));
    }
    const bool indexed = pattern.ends_with(']');
    const Glob before_index(pattern.substr(0, pattern.rfind('[')));
    for (const Element& signal : signals) {
        if (whole.matches(signal.name)) {
            if (signal.depth > deepest)
                into.left_out.push_back(signal.name);
            else
                select_entries(signals, signal, into.selections);
        } else if (indexed && signal.depth > 0 && before_index.matches(signal.name)) {
            require_listable(signal);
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
    if (const Element* exact = find_element(signals, pattern)) {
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

std::string bit_name(const Element& element, std::uint64_t entry, std::uint32_t position, IndexStyle style) {
    std::string name = entry_name(element, entry);
    for (Indexer indexer = indexer_of(element, element.name, style); indexer.takes_index();) {
        const Axis axis = indexer.enter(false);
        const std::uint32_t step = position / axis.width;
        name += std::format("[{}]", axis.lowest + (axis.ascending ? axis.count - 1 - step : step));
        position %= axis.width;
    }
    return name;
}

const Element* find_element(std::span<const Element> signals, std::string_view name) {
    const auto found = std::ranges::lower_bound(signals, name, {}, &Element::name);
    return found != signals.end() && found->name == name ? &*found : nullptr;
}

const Element* find_indexed(std::span<const Element> signals, std::string_view name) {
    while (true) {
        if (const Element* signal = find_element(signals, name)) return signal;
        const std::size_t open = name.rfind('[');
        if (open == name.npos || !name.ends_with(']') || name.find(']', open) + 1 != name.size()) return nullptr;
        name = name.substr(0, open);
    }
}

std::optional<Selection> find_signal(std::span<const Element> signals, std::string_view name, IndexStyle style) {
    const Element* signal = find_indexed(signals, name);
    if (signal == nullptr) signal = find_owner(signals, name);
    if (signal == nullptr) return std::nullopt;
    std::string_view indices = name.substr(signal->name.size());
    std::uint64_t entry = 0;
    if (signal->depth > 0) {
        if (!indices.starts_with('['))
            throw Error("{0} is a memory; give an address, as in {0}[{1}]", signal->name, signal->base);
        entry = entry_named(*signal, take_index(indices), name);
    }
    const Selection whole = select_whole(signals, *signal, entry);
    const std::string selected = whole.name + std::string(indices);
    BitField field{.width = signal->width};
    Indexer indexer = indexer_of(*signal, whole.name, style);
    while (!indices.empty()) {
        BitField inner;
        if (indices.starts_with('.')) {
            const Member& member = indexer.enter_member(take_member(indices));
            inner = {member.offset, member.width};
        } else {
            const Index index = parse_index(take_index(indices), name);
            Axis axis = indexer.enter(!index.separator.empty());
            if (style == IndexStyle::verilated && axis.packed) axis.ascending = false;
            inner = axis.select(whole.name, index);
        }
        field = {.offset = field.offset + inner.offset, .width = inner.width};
    }
    return Selection{.name = selected,
                     .ref = whole.ref,
                     .offset = field.offset,
                     .width = field.width,
                     .dimensions = {indexer.dimensions().begin(), indexer.dimensions().end()},
                     .type = indexer.type()};
}

std::vector<Selection> members_of(const Selection& whole) {
    std::vector<Selection> members;
    if (!whole.type || !add_members(whole, {whole.name, whole.width, {}, whole.dimensions, whole.type}, members))
        return {};
    return members;
}

std::optional<Selection> try_signal(std::span<const Element> signals, std::string_view name, IndexStyle style) {
    try {
        return find_signal(signals, name, style);
    } catch (const Error&) {
        return std::nullopt;
    }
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
        if (is_similar && !signal.is_generated) similar.emplace_back(leaf.size(), signal.name);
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
