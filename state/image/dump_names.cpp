#include "state/image/dump_names.hpp"

#include "state/image/dump_members.hpp"
#include "support/text/spelling.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

namespace replay {
namespace {

std::string dotted(std::string_view outer, std::string_view inner) {
    return std::format("{}{}{}", outer, outer.empty() || inner.empty() ? "" : ".", inner);
}

std::string range_text(const VcdVariable& variable) {
    if (!variable.range) return {};
    const auto [left, right] = *variable.range;
    return variable.width == 1 ? std::format("[{}]", left) : std::format("[{}:{}]", left, right);
}

/// Whether the writer has sorted each scope's variables by name, before the inner scopes, as Verilator 4 does. The
/// order of a struct's members is then lost.
bool is_sorted_by_name(const VcdReader& vcd) {
    const auto is_out_of_order = [](const VcdVariable& first, const VcdVariable& second) {
        if (first.scope != second.scope) return second.scope < first.scope;
        return second.name.substr(0, second.name.find_first_of("[(")) <
               first.name.substr(0, first.name.find_first_of("[("));
    };
    return std::ranges::adjacent_find(vcd.variables(), is_out_of_order) == vcd.variables().end();
}

/// Verilator gives the lowest index of a packed array to its least significant element, even if the range ascends. This
/// turns the bits that the source means by its indices into those that Verilator means.
std::uint32_t verilated_offset(const Element& signal, BitField bits) {
    Indexer indexer(signal.name, signal.width, signal.numbering, signal.dimensions);
    std::uint32_t offset = 0;
    for (std::uint32_t left = signal.width; left > bits.width && indexer.takes_index();) {
        const Axis axis = indexer.enter(false);
        if (axis.width < bits.width) break;
        const std::uint32_t step = bits.offset / axis.width;
        offset += (axis.packed && axis.ascending ? axis.count - 1 - step : step) * axis.width;
        bits.offset %= left = axis.width;
    }
    return offset + bits.offset;
}

class DumpResolver {
public:
    explicit DumpResolver(std::span<const Element> signals) : signals_(signals) {}

    /// For a variable that is a signal or some bits of one.
    DumpedVariable place(std::string path, const VcdVariable& variable) const {
        DumpedVariable placed{.variable = &variable, .path = std::move(path)};
        if (!place_named(placed.path, placed) && placed.path.find('(') != std::string::npos)
            place_named(with_brackets(placed.path), placed);
        return placed;
    }

    /// The struct that a path leads into, with the length of its name in that path.
    struct Owner {
        Selection bits;
        std::size_t length = 0;
    };
    const std::optional<Owner>& owner_of(std::string_view path) {
        static const std::optional<Owner> none;
        const std::size_t dot = path.rfind('.');
        if (dot == path.npos) return none;
        const std::string outer(path.substr(0, dot));
        if (const auto known = owners_.find(outer); known != owners_.end()) return known->second;
        std::optional<Owner> owner = owner_of(outer);
        if (const auto bits = owner ? std::nullopt : try_signal(signals_, with_brackets(outer))) owner = {*bits, dot};
        return owners_[outer] = std::move(owner);
    }

    /// For a member that the design has a name for. The variable's range may select within it.
    std::optional<std::uint32_t> member_offset(const DumpedVariable& placed, IndexStyle style) const {
        const std::string name = with_brackets(placed.path);
        for (const std::string& path : {name, name + range_text(*placed.variable)}) {
            const std::optional<Selection> bits = try_signal(signals_, path, style);
            if (bits && bits->width == placed.variable->width) return bits->offset;
        }
        return {};
    }

private:
    /// VHDL simulators and Verilator 4 write indices in round brackets.
    static std::string with_brackets(std::string name) {
        std::ranges::replace(name, '(', '[');
        std::ranges::replace(name, ')', ']');
        return name;
    }

    /// The range of a variable may be a part of an escaped name, an address, some bits, or the dump's own numbering.
    bool place_named(const std::string& name, DumpedVariable& placed) const {
        const VcdVariable& variable = *placed.variable;
        const std::string ranged = name + range_text(variable);
        const Element* signal = find_indexed(signals_, ranged);
        if (signal == nullptr) return false;
        // The signal, or its entry.
        const std::size_t end = signal->depth == 0 ? signal->name.size() : ranged.find(']', signal->name.size()) + 1;
        const std::optional<Selection> whole = try_signal(signals_, std::string_view(ranged).substr(0, end));
        if (!whole) return false;
        placed.ref = whole->ref;
        placed.names_whole = end >= name.size();
        const auto fits = [&](const std::optional<Selection>& bits) {
            if (bits && bits->ref.signal == whole->ref.signal && bits->width == variable.width)
                placed.offset = bits->offset;
            return placed.offset.has_value();
        };
        std::ignore = fits(placed.names_whole ? whole : try_signal(signals_, name)) ||
                      fits(try_signal(signals_, ranged)) || fits(try_signal(signals_, ranged, IndexStyle::flat));
        return true;
    }

    std::span<const Element> signals_;
    std::unordered_map<std::string, std::optional<Owner>> owners_; ///< By the path of a scope.
};

} // namespace

std::optional<std::string_view> path_below(std::string_view path, std::string_view outer) {
    if (outer.empty()) return path;
    if (!path.starts_with(outer) || (path.size() > outer.size() && path[outer.size()] != '.')) return {};
    return path.substr(std::min(path.size(), outer.size() + 1));
}

std::vector<DumpedVariable> place_variables(std::span<const Element> signals, const VcdReader& vcd,
                                            std::vector<ScopeMap> scopes) {
    std::ranges::stable_sort(scopes, std::greater(), [](const ScopeMap& map) { return map.dumped.size(); });
    struct Struct {
        Selection bits;
        std::vector<DumpedMember> members;
        std::vector<std::size_t> variables;
    };
    std::map<std::string, Struct> structs;
    DumpResolver resolver(signals);
    const auto offset_of = [&](SignalRef ref, BitField bits) {
        return vcd.is_from_verilator() ? verilated_offset(signals[ref.signal], bits) : bits.offset;
    };
    std::vector<DumpedVariable> all;
    for (const VcdVariable& variable : vcd.variables()) {
        const auto has = [&](const ScopeMap& map) { return path_below(variable.scope, map.dumped).has_value(); };
        const auto map = std::ranges::find_if(scopes, has);
        if (map == scopes.end()) continue;
        const std::string scope = dotted(map->instance, path_below(variable.scope, map->dumped).value_or(""));
        DumpedVariable& placed = all.emplace_back(resolver.place(dotted(scope, variable.name), variable));
        if (placed.ref && placed.offset && !placed.names_whole)
            placed.offset = offset_of(*placed.ref, {*placed.offset, variable.width});
        if (placed.ref) continue;
        const std::optional<DumpResolver::Owner>& owner = resolver.owner_of(placed.path);
        if (!owner) continue;
        placed.ref = owner->bits.ref;
        if (owner->bits.type) {
            placed.offset =
                resolver.member_offset(placed, vcd.is_from_verilator() ? IndexStyle::verilated : IndexStyle::source);
            continue;
        }
        // A design that has plain bits for a struct leaves only the order of the members to go by.
        Struct& whole = structs[owner->bits.name];
        whole.bits = owner->bits;
        whole.members.push_back({placed.path.substr(owner->length) + range_text(variable), variable.width});
        whole.variables.push_back(all.size() - 1);
    }
    if (structs.empty() || is_sorted_by_name(vcd)) return all;
    for (const auto& [name, whole] : structs) {
        // Its first element is the least significant if the array is packed, and the most if not. No dump says which.
        if (vcd.is_from_verilator() && has_ascending_array(whole.members)) continue;
        const std::vector<std::uint32_t> offsets = lay_out_members(whole.members, whole.bits.width);
        const std::uint32_t first = offset_of(whole.bits.ref, {whole.bits.offset, whole.bits.width});
        for (std::size_t i = 0; i < offsets.size(); ++i) all[whole.variables[i]].offset = first + offsets[i];
    }
    return all;
}

TopScope find_top_scope(std::span<const Element> signals, const VcdReader& vcd, const std::vector<bool>& is_needed) {
    using Wires = std::map<std::uint32_t, std::uint32_t>; // A code for each signal.
    struct Shown {
        Wires needed;
        Wires all;
    };
    std::map<std::string_view, Shown> scopes;
    DumpResolver resolver(signals);
    for (const VcdVariable& variable : vcd.variables()) {
        const std::string_view path = variable.scope;
        for (std::size_t end = 0;; end = std::min(path.find('.', end + 1), path.size())) {
            const std::string_view outer = path.substr(0, end);
            DumpedVariable placed =
                resolver.place(dotted(path_below(path, outer).value_or(""), variable.name), variable);
            if (!placed.ref) {
                if (const auto& owner = resolver.owner_of(placed.path)) placed.ref = owner->bits.ref;
            }
            if (placed.ref) {
                Shown& shown = scopes[outer];
                shown.all.try_emplace(placed.ref->signal, variable.code);
                if (!is_needed.empty() && is_needed[placed.ref->signal])
                    shown.needed.try_emplace(placed.ref->signal, variable.code);
            }
            if (end == path.size()) break;
        }
    }
    if (scopes.empty()) return {};
    const auto likeness = [](const Shown& shown) { return std::pair(shown.needed.size(), shown.all.size()); };
    const auto rank = [&](const auto& scope) { return std::pair(likeness(scope.second), scope.first.size()); };
    const auto& [best, shown] = *std::ranges::max_element(scopes, {}, rank);
    const Wires Shown::* wires = is_needed.empty() ? &Shown::all : &Shown::needed;
    for (const auto& [rival, theirs] : scopes) {
        if (likeness(theirs) == likeness(shown) && theirs.*wires != shown.*wires && !path_below(best, rival))
            return {std::string(best), std::string(rival)};
    }
    return {std::string(best)};
}

void require_scope(const VcdReader& vcd, const std::string& scope) {
    std::set<std::string_view> scopes;
    for (const VcdVariable& variable : vcd.variables()) {
        if (path_below(variable.scope, scope)) return;
        scopes.insert(variable.scope);
    }
    throw Error("the dump has no scope '{}'{}", scope, suggestion(scope, std::vector(scopes.begin(), scopes.end())));
}

} // namespace replay
