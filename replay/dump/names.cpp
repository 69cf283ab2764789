#include "replay/dump/names.hpp"

#include "replay/signals.hpp"
#include "support/bit_range.hpp"
#include "support/spelling.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace replay::dump {
namespace {

struct ScopeMap {
    std::string dumped;
    std::string instance;
};

std::string joined(std::string_view outer, std::string_view inner) {
    return std::format("{}{}{}", outer, outer.empty() || inner.empty() ? "" : ".", inner);
}

/// What is left of a dotted path below `outer`, if it is within that.
std::optional<std::string_view> below(std::string_view path, std::string_view outer) {
    if (outer.empty()) return path;
    if (!path.starts_with(outer) || (path.size() > outer.size() && path[outer.size()] != '.')) return {};
    return path.substr(std::min(path.size(), outer.size() + 1));
}

/// Where a variable lies in the model. With no offset, the name is there and the bits do not fit.
struct Place {
    SignalRef ref;
    std::optional<std::uint32_t> offset;
};

class Finder {
public:
    explicit Finder(const Probe& probe) : signals_(probe.signals()) {
        for (std::uint32_t i = 0; i < signals_.size(); ++i) by_name_.emplace(signals_[i].name, i);
    }

    std::optional<Place> find(std::string_view instance, const VcdVariable& variable) const {
        std::string name = joined(instance, variable.name);
        if (const auto place = find_named(name, variable)) return place;
        // VHDL simulators and Verilator 4 write indices in round brackets.
        if (!name.ends_with(')') && name.find(").") == std::string::npos) return {};
        std::ranges::replace(name, '(', '[');
        std::ranges::replace(name, ')', ']');
        return find_named(name, variable);
    }

private:
    std::optional<Place> find_named(const std::string& name, const VcdVariable& variable) const {
        // In "a[3]" of one bit, the index may belong to an escaped name or to an array.
        if (variable.range && variable.width == 1) {
            if (const auto ref = find_ref(std::format("{}[{}]", name, variable.range->first)))
                if (signals_[ref->signal].width == 1) return Place{*ref, 0};
        }
        const std::optional<SignalRef> ref = find_ref(name);
        if (!ref) return {};
        const Element& signal = signals_[ref->signal];
        if (variable.width == signal.width) return Place{*ref, 0};
        if (!variable.range) return Place{*ref};
        const auto high = signal.numbering.position(variable.range->first, signal.width);
        const auto low = signal.numbering.position(variable.range->second, signal.width);
        return Place{*ref, high && low && *high >= *low ? low : std::nullopt};
    }

    std::optional<SignalRef> find_ref(std::string_view name) const {
        if (const auto found = by_name_.find(name); found != by_name_.end())
            return signals_[found->second].depth == 0 ? std::optional(SignalRef{found->second}) : std::nullopt;
        const std::optional<BitRange> indexed = split_bit_range(name);
        const auto found = indexed && indexed->width() == 1 ? by_name_.find(indexed->name) : by_name_.end();
        if (found == by_name_.end()) return {};
        const Element& memory = signals_[found->second];
        const auto entry = static_cast<std::uint64_t>(indexed->left) - static_cast<std::uint64_t>(memory.base);
        return entry < memory.depth ? std::optional(SignalRef{found->second, entry}) : std::nullopt;
    }

    const std::vector<Element>& signals_;
    std::unordered_map<std::string_view, std::uint32_t> by_name_;
};

/// The scope that has the most of the design's signals. Of nested ones it is the innermost, since a testbench's
/// variables often have the names of the ports. Any other equal must show the same wires.
std::string find_top(const Finder& finder, const VcdReader& vcd, const std::string& top) {
    std::map<std::string_view, std::map<std::uint32_t, std::uint32_t>> codes; // By scope, then by signal.
    for (const VcdVariable& variable : vcd.variables()) {
        const std::string_view path = variable.scope;
        for (std::size_t end = 0;; end = std::min(path.find('.', end + 1), path.size())) {
            const std::string_view outer = path.substr(0, end);
            const std::optional<Place> place = finder.find(below(path, outer).value_or(""), variable);
            if (place && place->offset) codes[outer].try_emplace(place->ref.signal, variable.code);
            if (end == path.size()) break;
        }
    }
    if (codes.empty())
        throw Error("no scope of the dump has a signal of {}; if it shows only a part of that, say which with --scope "
                    "DUMP_SCOPE=INSTANCE",
                    top);
    const auto rank = [](const auto& scope) { return std::pair(scope.second.size(), scope.first.size()); };
    const auto& [best, wires] = *std::ranges::max_element(codes, {}, rank);
    for (const auto& [rival, rival_wires] : codes) {
        if (rival_wires.size() == wires.size() && rival_wires != wires && !below(best, rival))
            throw Error("both {} and {} in the dump look like {}; choose one with --scope", best, rival, top);
    }
    return std::string(best);
}

ScopeMap parse_scope(std::string text, const VcdReader& vcd, const Probe& probe) {
    const std::size_t equals = std::min(text.find('='), text.size());
    ScopeMap map{text.substr(0, equals), text.substr(std::min(equals + 1, text.size()))};
    const auto has = [&](const VcdVariable& variable) {
        return below(joined(variable.scope, variable.name), map.dumped).has_value();
    };
    if (std::ranges::none_of(vcd.variables(), has)) {
        std::set<std::string_view> scopes;
        for (const VcdVariable& variable : vcd.variables()) scopes.insert(variable.scope);
        throw Error("the dump has no scope '{}'{}", map.dumped,
                    suggestion(map.dumped, std::vector(scopes.begin(), scopes.end())));
    }
    if (std::ranges::none_of(probe.signals(),
                             [&](const Element& one) { return below(one.name, map.instance).has_value(); }))
        throw Error("{} has no instance '{}'; names are dotted paths below the top module", probe.top(), map.instance);
    return map;
}

class Matcher {
public:
    Matcher(const Model& model, const NameFilter& filter)
        : probe_(*model.probe()), traits_(model.sampling()->traits()), filter_(filter), named_(traits_.size()) {}

    void add(const std::string& path, const VcdVariable& variable, const std::optional<Place>& place) {
        if (!place) {
            if (!variable.is_parameter && filter_.takes(path)) only_dumped_.insert(path);
            return;
        }
        const Element& signal = probe_.signals()[place->ref.signal];
        const Sampling::Traits& traits = traits_[place->ref.signal];
        const std::string name = entry_name(signal, place->ref.entry);
        named_[place->ref.signal] = true;
        if (traits.is_first_clock && place->offset) {
            if (!names_.clock_code || traits.role == Sampling::Role::clock) names_.clock_code = variable.code;
        } else if (!filter_.takes(name, signal.name)) {
            ignored_.insert(filter_.takes(signal.name) ? name : signal.name);
        } else if (!place->offset) {
            resized_[signal.name] = {signal.name, std::format("{} bits", signal.width),
                                     std::format("{} bits", variable.width)};
        } else {
            feeds_[{place->ref.signal, place->ref.entry}].insert({variable.code, *place->offset, variable.width});
        }
    }

    Names finish() && {
        make_slots();
        // State or an input that the dump has only under another name.
        std::set<std::uint64_t> held;
        for (const Slot& slot : names_.slots)
            if (slot.traits.role != Sampling::Role::net) held.insert(slot.traits.identity);
        for (Slot& slot : names_.slots)
            if (held.insert(slot.traits.identity).second) slot.traits.role = slot.traits.role_behind;
        Matching& matching = names_.matching;
        for (std::uint32_t i = 0; i < named_.size(); ++i) {
            const std::string& name = probe_.signals()[i].name;
            if (traits_[i].is_first_clock && traits_[i].role == Sampling::Role::clock) names_.clock = name;
            const bool is_internal = name.starts_with('$') || name.find(".$") != std::string::npos;
            if (!named_[i] && !is_internal && filter_.takes(name)) matching.only_a.push_back(name);
        }
        matching.only_b.assign(only_dumped_.begin(), only_dumped_.end());
        matching.ignored.assign(ignored_.begin(), ignored_.end());
        for (const auto& [name, resized] : resized_) matching.resized.push_back(resized);
        return std::move(names_);
    }

private:
    void make_slots() {
        const std::vector<std::uint32_t> listed = probe_.outputs();
        const std::set outputs(listed.begin(), listed.end());
        std::map<std::tuple<std::uint64_t, std::uint64_t, std::set<Feed>>, std::size_t> wires;
        std::optional<std::uint32_t> previous;
        for (const auto& [key, feeds] : feeds_) {
            const auto [signal, entry] = key;
            const Element& element = probe_.signals()[signal];
            const Sampling::Traits& traits = traits_[signal];
            const auto [wire, is_new] = wires.try_emplace({traits.identity, entry, feeds}, names_.slots.size());
            if (is_new)
                names_.slots.push_back(
                    {{signal, entry}, element.width, {feeds.begin(), feeds.end()}, traits, element.depth != 0});
            Slot& slot = names_.slots[wire->second];
            const auto rank = [&](std::uint32_t one) {
                return std::pair(traits_[one].role == Sampling::Role::net, probe_.signals()[one].name.size());
            };
            if (rank(signal) < rank(slot.ref.signal)) {
                slot.ref.signal = signal;
                slot.traits = traits;
            }
            if (outputs.contains(signal)) slot.outputs.push_back(signal);
            if (std::exchange(previous, signal) == signal) continue;
            ++names_.signals;
            names_.matching.state += traits.role == Sampling::Role::state ? 1 : 0;
            names_.matching.outputs += outputs.count(signal);
        }
    }

    const Probe& probe_;
    std::vector<Sampling::Traits> traits_;
    const NameFilter& filter_;
    std::vector<bool> named_;
    std::map<std::pair<std::uint32_t, std::uint64_t>, std::set<Feed>> feeds_;
    std::set<std::string> only_dumped_;
    std::set<std::string> ignored_;
    std::map<std::string, Matching::Resized> resized_;
    Names names_;
};

} // namespace

Names match_names(const Model& model, const VcdReader& vcd, std::span<const std::string> scopes,
                  const NameFilter& filter) {
    const Probe& probe = *model.probe();
    const Finder finder(probe);
    std::vector<ScopeMap> maps;
    for (const std::string& text : scopes) maps.push_back(parse_scope(text, vcd, probe));
    if (maps.empty()) maps.push_back({find_top(finder, vcd, probe.top())});
    std::string described;
    for (const ScopeMap& map : maps)
        described += std::format("{}{} as {}", described.empty() ? "" : ", ",
                                 map.dumped.empty() ? "its outermost level" : map.dumped,
                                 map.instance.empty() ? probe.top() : map.instance);
    std::ranges::stable_sort(maps, std::greater(), [](const ScopeMap& map) { return map.dumped.size(); });

    Matcher matcher(model, filter);
    for (const VcdVariable& variable : vcd.variables()) {
        for (const ScopeMap& map : maps) {
            const std::optional<std::string_view> inner = below(variable.scope, map.dumped);
            if (!inner) continue;
            const std::string instance = joined(map.instance, *inner);
            matcher.add(joined(instance, variable.name), variable, finder.find(instance, variable));
            break;
        }
    }
    Names names = std::move(matcher).finish();
    names.scopes = described;
    if (names.slots.empty())
        throw Error("nothing was compared: with {}, no signal of the dump but the clock matches the design{}",
                    described, filter.empty() ? "; see --scope" : " and is selected by --only and --ignore");
    return names;
}

} // namespace replay::dump
