#include "design/expression/names.hpp"

#include "design/expression/syntax.hpp"
#include "design/netlist/signal_table.hpp"
#include "support/error.hpp"
#include "support/text/spelling.hpp"

#include "design/expression/heap.hpp"
#include <algorithm>
#include <bit>
#include <charconv>
#include <format>

namespace replay::expression {
namespace {

/// Enumerators are kept without their package.
std::string_view without_scope(std::string_view path) { return path.substr(path.rfind(':') + 1); }

} // namespace

Names::Names(Builder& logic, std::string_view text) : logic_(logic), netlist_(logic.netlist()), text_(text) {
    // In the order in which `show` prefers them.
    const auto add = [&](const auto& list, Named::Kind kind) {
        for (std::uint32_t i = 0; i < list.size(); ++i) named_.try_emplace(list[i].name, Named{kind, i});
    };
    add(netlist_.signals, Named::Kind::signal);
    add(netlist_.registers, Named::Kind::reg);
    add(netlist_.memories, Named::Kind::memory);
    for (const DataType* type : declared_types(netlist_))
        for (const auto& [name, value] : type->enumerators)
            if (value.width() > 0) enumerators_.emplace(name, std::pair(type, &value));
}

bool Names::has_members(const std::string& path) const {
    // An array that is no memory has a signal for each entry.
    for (const auto found : {named_.find(path), named_.lower_bound(path + '[')}) {
        if (found == named_.end() || found->second.kind == Named::Kind::reg) continue;
        const auto& [name, named] = *found;
        if (name != path && (!name.starts_with(path + '[') || name.find('.', path.size()) != name.npos)) continue;
        const TypeRef& type = named.kind == Named::Kind::signal ? netlist_.signals[named.index].type
                                                                : netlist_.memories[named.index].type;
        if (has_handles(type) || (type && !type->members.empty())) return true;
    }
    return false;
}

bool Names::is_enumerator(const std::string& path) const {
    return !named_.contains(path) && entries_of(path).empty() && enumerators_.contains(without_scope(path));
}

Typed Names::read_enumerator(const std::string& path, std::size_t at, const DataType* preferred) {
    const auto [first, end] = enumerators_.equal_range(without_scope(path));
    const auto own = std::find_if(first, end, [&](const auto& each) { return each.second.first == preferred; });
    const Bits& value = *(own != end ? own : first)->second.second;
    if (own == end && std::any_of(first, end, [&](const auto& each) { return *each.second.second != value; }))
        fail(text_, at, std::format("several enums have a '{}'; compare it with a signal of its type", path));
    return {logic_.constant(value)};
}

template <typename Work>
auto Names::pointing(std::size_t at, const Work& work) const {
    try {
        return work();
    } catch (const Error& error) {
        fail(text_, at, error.what());
    }
}

Typed Names::read(const std::string& path, std::size_t at, std::span<const Select> selects) {
    const auto found = named_.find(path);
    const bool is_indexed = !selects.empty() && selects[0].separator.empty() && selects[0].member.empty();
    if (is_indexed || found == named_.end()) {
        const std::vector<std::int64_t> entries = entries_of(path);
        if (!entries.empty() && !is_indexed)
            fail(text_, at, std::format("{0} is an array; give an index, as in {0}[{1}]", path, entries[0]));
        // Escaped names can look like the bits of a declared vector. A port that is an array has no dimensions.
        const bool is_vector = found != named_.end() && found->second.kind == Named::Kind::signal &&
                               !netlist_.signals[found->second.index].dimensions.empty();
        if (!entries.empty() && !is_vector) return read_array(path, at, selects, entries);
    }
    if (found == named_.end()) fail_to_find(path, at);

    const auto [kind, index] = found->second;
    if (kind == Named::Kind::memory) return read_memory(index, at, selects);
    const Signal signal = kind == Named::Kind::signal
                              ? netlist_.signals[index]
                              : Signal{.net = logic_.state(index), .numbering = netlist_.registers[index].numbering};
    return read_within(path, {signal.net, signal.is_signed, signal.type}, signal.numbering, signal.dimensions, selects);
}

std::vector<std::int64_t> Names::entries_of(const std::string& path) const {
    const std::string prefix = path + '[';
    std::vector<std::int64_t> entries;
    for (auto next = named_.lower_bound(prefix); next != named_.end() && next->first.starts_with(prefix); ++next) {
        const std::string_view rest = next->first.substr(prefix.size());
        std::int64_t index = 0;
        const std::from_chars_result parsed = std::from_chars(rest.data(), rest.data() + rest.size(), index);
        if (parsed.ec == std::errc() && rest.starts_with(std::format("{}]", index)) && rest.ends_with(']') &&
            rest.find('.') == rest.npos)
            entries.push_back(index);
    }
    std::ranges::sort(entries);
    entries.erase(std::ranges::unique(entries).begin(), entries.end());
    return entries;
}

Typed Names::read_array(const std::string& path, std::size_t at, std::span<const Select> selects,
                        std::span<const std::int64_t> entries) {
    const Select& select = selects[0];
    const auto read_entry = [&](std::int64_t index) {
        return read(std::format("{}[{}]", path, index), at, selects.subspan(1));
    };
    if (select.known) {
        if (std::ranges::binary_search(entries, *select.known)) return read_entry(*select.known);
        fail(text_, select.at,
             std::format("{} has no entry {}, only {} to {}", path, *select.known, entries.front(), entries.back()));
    }
    const auto distance = [&](std::int64_t index) {
        return static_cast<std::uint64_t>(index) - static_cast<std::uint64_t>(entries.front());
    };
    const NetId offset =
        offset_from(logic_, -std::max(entries.front(), -INT64_MAX), false, select.index, distance(entries.back()));
    const std::uint32_t offset_bits = logic_.width(offset);
    Typed result = read_entry(entries.front());
    const std::uint32_t width = logic_.width(result.net);
    result.net = logic_.constant(width, 0);
    for (const std::int64_t index : entries) {
        if (offset_bits < 64 && distance(index) >> offset_bits != 0) break;
        const NetId entry = logic_.resize(read_entry(index).net, width);
        result.net = logic_.mux(logic_.equals(offset, distance(index)), result.net, entry);
    }
    return result;
}

Typed Names::read_memory(std::uint32_t index, std::size_t at, std::span<const Select> selects) {
    const Memory& memory = netlist_.memories[index];
    if (selects.empty() || !selects[0].separator.empty() || !selects[0].member.empty())
        fail(text_, at, std::format("{0} is a memory; give an address, as in {0}[{1}]", memory.name, memory.base));
    const Select& address = selects[0];
    if (const std::optional<std::int64_t> known = address.known)
        pointing(address.at, [&] { return entry_at(memory.name, memory.base, memory.depth, *known); });
    const NetId entry = offset_from(logic_, -memory.base, false, address.index, memory.depth);
    const Typed value{logic_.cell(Op::read, memory.width, {entry}, index), memory.is_signed, memory.type};
    return read_within("an entry of " + memory.name, value, {}, memory.dimensions, selects.subspan(1));
}

Typed Names::read_within(const std::string& path, Typed value, BitNumbering numbering,
                         std::span<const Dimension> dimensions, std::span<const Select> selects) {
    Indexer indexer(path, logic_.width(value.net), numbering, dimensions, value.type);
    for (const Select& select : selects) {
        if (indexer.dimensions().empty() && kind_of(indexer.type()) >= DataType::Kind::string)
            return read_contents(path, {value.net, false, indexer.type()}, selects.subspan(&select - selects.data()));
        if (!select.member.empty()) {
            const Member* member = pointing(select.at, [&] { return &indexer.enter_member(select.member); });
            value = {logic_.slice(value.net, member->offset, member->width), member->is_signed};
            continue;
        }
        const Axis axis = pointing(select.at, [&] { return indexer.enter(!select.separator.empty()); });
        if (select.separator.size() > 1 && (select.second < 1 || select.second > widest / axis.width))
            fail(text_, select.at, std::format("a part must have from 1 to {} bits", widest));
        if (select.known) {
            const Index index{*select.known, select.separator, select.second};
            const BitField field = pointing(select.at, [&] { return axis.select(path, index); });
            value.net = logic_.slice(value.net, field.offset, field.width);
        } else {
            value.net = read_moving(value.net, axis, select);
        }
        value.is_signed = value.is_signed && !axis.packed && select.separator.empty();
    }
    value.type = indexer.type();
    if (!is_plain(value.type) && !indexer.dimensions().empty())
        fail(text_, selects.empty() ? 0 : selects.back().at, std::format("{} is an array here; give an index", path));
    return value;
}

Typed Names::read_contents(const std::string& path, Typed holder, std::span<const Select> selects) {
    const Select& select = selects[0];
    const DataType::Kind kind = kind_of(holder.type);
    const bool is_size =
        kind == DataType::Kind::string ? select.member == "len" : select.member == "size" || select.member == "num";
    if (is_size) return read_within(path, {size_of(logic_, holder), true}, {}, {}, selects.subspan(1));
    if (kind != DataType::Kind::list || !select.member.empty() || !select.separator.empty())
        fail(text_, select.at,
             kind == DataType::Kind::list     ? "a search takes .size() or one element of a queue or a dynamic array"
             : kind == DataType::Kind::string ? "a search takes a whole string, or its .len()"
                                              : "a search takes only the .size() of an associative array");
    return read_within(path, element_of(logic_, holder, select.index), {}, holder.type->contents[0].dimensions,
                       selects.subspan(1));
}

NetId Names::read_moving(NetId whole, const Axis& elements, const Select& select) {
    // Zeros below the value serve a part that starts under its lowest element.
    const auto spare = static_cast<std::uint32_t>(select.separator.empty() ? 0 : select.second - 1);
    const NetId padded = spare == 0 ? whole : logic_.concat({logic_.constant(spare * elements.width, 0), whole});
    const std::int64_t origin = elements.ascending
                                    ? elements.lowest + elements.count - 1 + (select.separator == "-:" ? spare : 0)
                                    : -elements.lowest + (select.separator == "+:" ? spare : 0);
    NetId shift = offset_from(logic_, origin, elements.ascending, select.index, std::uint64_t{elements.count} + spare);
    if (elements.width > 1) {
        const auto bits = static_cast<std::uint32_t>(logic_.width(shift) + std::bit_width(elements.width));
        shift = logic_.binary(Op::multiply, logic_.resize(shift, bits), logic_.constant(bits, elements.width));
    }
    return logic_.slice(logic_.binary(Op::shift_right, padded, shift), 0, (spare + 1) * elements.width);
}

void Names::fail_to_find(const std::string& path, std::size_t at) const {
    const std::string_view wrong = std::string_view(path).substr(0, 256);
    const auto leaf = [](std::string_view name) { return name.substr(name.rfind('.') + 1); };
    std::vector<std::string_view> all;
    std::vector<std::string_view> same_leaf;
    for (const auto& [name, named] : named_) {
        if (name.starts_with('$') != wrong.starts_with('$')) continue;
        all.push_back(name);
        if (leaf(name) == leaf(wrong)) same_leaf.push_back(name);
    }
    fail(text_, at,
         std::format("no signal is named '{}'{}", wrong, suggestion(wrong, same_leaf.empty() ? all : same_leaf)));
}

} // namespace replay::expression
