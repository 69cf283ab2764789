#include "replay/bisect/dump/names.hpp"

#include "replay/run/signals.hpp"
#include "support/text/bit_range.hpp"
#include "support/text/spelling.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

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
    explicit Finder(const Model& model) : sampling_(*model.sampling()), signals_(model.probe()->signals()) {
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
    /// The last index of a variable may be a part of an escaped name, an address, or the number of a bit.
    std::optional<Place> find_named(std::string name, const VcdVariable& variable) const {
        if (const auto range = variable.range)
            name += variable.width == 1 ? std::format("[{}]", range->first)
                                        : std::format("[{}:{}]", range->first, range->second);
        std::vector<BitRange> indices; // The last one first.
        std::string_view stem = name;
        while (!by_name_.contains(stem)) {
            const std::optional<BitRange> index = split_bit_range(stem);
            if (!index) return {};
            indices.push_back(*index);
            stem = index->name;
        }
        SignalRef ref{by_name_.at(stem)};
        const Element& signal = signals_[ref.signal];
        if (signal.depth == 0) {
            const std::int32_t lowest = signal.numbering.lowest;
            const auto highest = static_cast<std::int32_t>(lowest + signal.width - 1);
            const auto bounds = signal.numbering.ascending ? std::array{lowest, highest} : std::array{highest, lowest};
            if (indices.size() > 1) return {};
            return Place{ref, offset_of(indices, bounds, signal.width, variable.width)};
        }
        if (indices.empty() || indices.back().width() != 1) return {};
        ref.entry = static_cast<std::uint64_t>(indices.back().left) - static_cast<std::uint64_t>(signal.base);
        if (ref.entry >= signal.depth) return {};
        indices.pop_back();
        return Place{ref, offset_of(indices, sampling_.inner_bounds(ref.signal), signal.width, variable.width)};
    }

    /// Where the indices, the last one first, select `wanted` bits of a value with those bounds.
    static std::optional<std::uint32_t> offset_of(std::span<const BitRange> indices,
                                                  std::span<const std::int32_t> bounds, std::int64_t width,
                                                  std::uint32_t wanted) {
        std::int64_t offset = 0;
        // What has the width that is left is all of it, however the dump numbers its bits.
        for (; width != wanted; indices = indices.first(indices.size() - 1), bounds = bounds.subspan(2)) {
            if (indices.empty() || bounds.size() < 2) return {};
            const std::int64_t direction = bounds[0] < bounds[1] ? -1 : 1;
            const std::int64_t size = (std::int64_t{bounds[0]} - bounds[1]) * direction + 1;
            const std::int64_t high = (indices.back().left - bounds[1]) * direction;
            const std::int64_t low = (indices.back().right - bounds[1]) * direction;
            if (low < 0 || high < low || high >= size || width % size != 0) return {};
            offset += low * (width / size);
            width = (high - low + 1) * (width / size);
        }
        if (indices.size() > 1 || (!indices.empty() && indices[0].width() != wanted)) return {};
        return static_cast<std::uint32_t>(offset);
    }

    const Sampling& sampling_;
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
            if (!named_[i] && !traits_[i].is_internal && filter_.takes(name)) matching.only_a.push_back(name);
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
    const Finder finder(model);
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
