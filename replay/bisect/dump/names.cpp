#include "replay/bisect/dump/names.hpp"

#include "state/image/dump_names.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace replay::dump {
namespace {

std::string find_top(const Probe& probe, const VcdReader& vcd) {
    const TopScope top = find_top_scope(probe.signals(), vcd);
    if (!top.scope)
        throw Error("no scope of the dump has a signal of {}; if it shows only a part of that, say which with --scope "
                    "DUMP_SCOPE=INSTANCE",
                    probe.top());
    if (top.rival)
        throw Error("both {} and {} in the dump look like {}; choose one with --scope", *top.scope, *top.rival,
                    probe.top());
    return *top.scope;
}

ScopeMap parse_scope(const std::string& text, const VcdReader& vcd, const Probe& probe) {
    const std::size_t equals = std::min(text.find('='), text.size());
    ScopeMap map{text.substr(0, equals), text.substr(std::min(equals + 1, text.size()))};
    require_scope(vcd, map.dumped);
    if (std::ranges::none_of(probe.signals(),
                             [&](const Element& one) { return path_below(one.name, map.instance).has_value(); }))
        throw Error("{} has no instance '{}'; names are dotted paths below the top module", probe.top(), map.instance);
    return map;
}

/// The dump's declaration of a signal, if its variables are all one that has it in another width. One bit, or a range
/// that starts above the lowest bit, is a part of the signal instead.
std::optional<Element> resized_in_dump(const Element& signal, std::span<const DumpedVariable* const> pieces) {
    const DumpedVariable& first = *pieces.front();
    const VcdVariable& variable = *first.variable;
    const auto is_same = [&](const DumpedVariable* one) { return one->variable->code == variable.code; };
    if (!std::ranges::all_of(pieces, is_same) || !first.names_whole || variable.width == signal.width ||
        first.offset.value_or(0) != 0 || (variable.width == 1 && variable.range))
        return std::nullopt;
    Element dumped{.width = variable.width, .numbering = signal.numbering, .is_signed = signal.is_signed};
    if (const auto range = variable.range)
        dumped.numbering = {static_cast<std::int32_t>(range->second), range->first < range->second};
    return dumped;
}

class Matcher {
public:
    Matcher(const Model& model, const NameFilter& filter)
        : probe_(*model.probe()), signals_(probe_.signals()), traits_(model.sampling()->traits()), filter_(filter),
          named_(traits_.size()) {
        for (const std::uint32_t output : probe_.outputs()) output_bits_[output] = 0;
    }

    void add(const DumpedVariable& one) {
        if (!one.ref) {
            if (!one.variable->is_parameter && filter_.takes(one.path)) only_dumped_.insert(one.path);
            return;
        }
        const std::uint32_t signal = one.ref->signal;
        named_[signal] = true;
        if (traits_[signal].is_first_clock && one.offset) {
            if (!names_.clock_code || traits_[signal].role == Sampling::Role::clock)
                names_.clock_code = one.variable->code;
            if (!output_bits_.contains(signal)) return;
        }
        pieces_[{signal, one.ref->entry}].push_back(&one);
    }

    /// `has_top` says whether the dump is taken to show the top module, and so its outputs.
    Names finish(bool has_top) && {
        for (const auto& [key, pieces] : pieces_) add_value({key.first, key.second}, pieces);
        for (const std::uint32_t array : arrays_) named_[array] = true;
        for (const auto& [output, bits] : output_bits_) {
            const Element& signal = signals_[output];
            if (has_top && bits < signal.width && filter_.takes(signal.name) && !misfits_.contains(signal.name))
                names_.lacking.push_back(signal.name);
        }
        names_.misfits.assign(misfits_.begin(), misfits_.end());
        // State or an input that the dump has only under another name.
        std::set<std::uint64_t> held;
        for (const Slot& slot : names_.slots)
            if (slot.traits.role != Sampling::Role::net) held.insert(slot.traits.identity);
        for (Slot& slot : names_.slots)
            if (held.insert(slot.traits.identity).second) slot.traits.role = slot.traits.role_behind;
        Matching& matching = names_.matching;
        for (std::uint32_t i = 0; i < named_.size(); ++i) {
            const std::string& name = signals_[i].name;
            if (traits_[i].is_first_clock && traits_[i].role == Sampling::Role::clock) names_.clock = name;
            if (!named_[i] && !traits_[i].is_internal && filter_.takes(name)) matching.only_a.push_back(name);
        }
        matching.only_b.assign(only_dumped_.begin(), only_dumped_.end());
        matching.tied.assign(in_part_.begin(), in_part_.end());
        matching.ignored.assign(ignored_.begin(), ignored_.end());
        for (const auto& [name, resized] : resized_) matching.resized.push_back(resized);
        return std::move(names_);
    }

private:
    /// The port that a signal is an entry of, if the dump has that array only entry by entry. Otherwise the signal.
    std::uint32_t port_of(std::uint32_t signal) const {
        const std::string& name = signals_[signal].name;
        const Element* array = name.ends_with(']') ? find_element(signals_, name.substr(0, name.find('['))) : nullptr;
        if (array == nullptr) return signal;
        const auto index = static_cast<std::uint32_t>(array - signals_.data());
        const bool is_port = output_bits_.contains(index) || traits_[index].role == Sampling::Role::input;
        return is_port && !named_[index] && !output_bits_.contains(signal) ? index : signal;
    }

    void add_value(SignalRef ref, std::span<const DumpedVariable* const> pieces) {
        const Element& signal = signals_[ref.signal];
        const std::uint32_t port = port_of(ref.signal);
        Sampling::Traits& traits = traits_[ref.signal];
        if (port != ref.signal) arrays_.insert(port);
        if (traits_[port].role == Sampling::Role::input) traits.role = traits.role_behind = Sampling::Role::input;
        const auto output = output_bits_.find(port);
        const bool is_output = output != output_bits_.end();
        if (const std::string name = entry_name(signal, ref.entry); !filter_.takes(name, signals_[port].name)) {
            ignored_.insert(filter_.takes(signal.name) ? name : signal.name);
            if (is_output) output->second += signal.width;
            return;
        }

        Slot slot{.ref = ref, .width = signal.width, .traits = traits, .is_entry = signal.depth != 0};
        std::set<Feed> feeds;
        Bits covered(signal.width);
        std::uint64_t dumped_bits = 0;
        bool fits = true;
        const std::optional<Element> resized = resized_in_dump(signal, pieces);
        if (resized) {
            const auto [ours, theirs] = widenings(signal, *resized);
            slot.widening = ours;
            slot.width += ours.added();
            feeds.insert({pieces.front()->variable->code, 0, resized->width, theirs});
            covered = Bits::ones(signal.width);
            dumped_bits = resized->width;
        } else {
            for (const DumpedVariable* piece : pieces) {
                dumped_bits += piece->variable->width;
                fits &= piece->offset.has_value();
                if (!piece->offset) continue;
                feeds.insert({piece->variable->code, *piece->offset, piece->variable->width});
                covered.insert(*piece->offset, Bits::ones(piece->variable->width));
            }
        }
        if (resized || !fits)
            resized_[signal.name] = {signal.name, std::format("{} bits", signal.width),
                                     std::format("{} bits", dumped_bits)};
        if (!fits && (is_output || traits.role == Sampling::Role::state)) misfits_.insert(signals_[port].name);
        if (feeds.empty()) return;
        if (covered != Bits::ones(signal.width))
            in_part_.insert(signal.name);
        else if (is_output)
            output->second += signal.width;
        slot.feeds.assign(feeds.begin(), feeds.end());
        add_slot(std::move(slot), is_output);
    }

    /// Names that are one wire on both sides share a slot, which is called by the best of them.
    void add_slot(Slot added, bool is_output) {
        const std::uint32_t signal = added.ref.signal;
        const Sampling::Traits& traits = traits_[signal];
        const auto [wire, is_new] =
            wires_.try_emplace({traits.identity, added.ref.entry, added.feeds, added.widening}, names_.slots.size());
        if (is_new) names_.slots.push_back(std::move(added));
        Slot& slot = names_.slots[wire->second];
        const auto rank = [&](std::uint32_t one) {
            return std::pair(traits_[one].role == Sampling::Role::net, signals_[one].name.size());
        };
        if (rank(signal) < rank(slot.ref.signal)) {
            slot.ref.signal = signal;
            slot.traits = traits;
        }
        if (is_output) slot.outputs.push_back(signal);
        if (std::exchange(previous_, signal) == signal) return;
        ++names_.signals;
        names_.matching.state += traits.role == Sampling::Role::state ? 1 : 0;
        names_.matching.outputs += is_output ? 1 : 0;
    }

    const Probe& probe_;
    const std::vector<Element>& signals_;
    std::vector<Sampling::Traits> traits_;
    const NameFilter& filter_;
    std::vector<bool> named_;
    std::map<std::pair<std::uint32_t, std::uint64_t>, std::vector<const DumpedVariable*>>
        pieces_; ///< By signal and entry.
    std::map<std::tuple<std::uint64_t, std::uint64_t, std::vector<Feed>, Widening>, std::size_t> wires_;
    std::optional<std::uint32_t> previous_;
    std::map<std::uint32_t, std::uint64_t> output_bits_; ///< Of each output, those that are compared or left out.
    std::set<std::uint32_t> arrays_;                     ///< Ports that the dump has entry by entry.
    std::set<std::string> misfits_;
    std::set<std::string> in_part_;
    std::set<std::string> only_dumped_;
    std::set<std::string> ignored_;
    std::map<std::string, Matching::Resized> resized_;
    Names names_;
};

} // namespace

Names match_names(const Model& model, const VcdReader& vcd, std::span<const std::string> scopes,
                  const NameFilter& filter) {
    const Probe& probe = *model.probe();
    std::vector<ScopeMap> maps;
    for (const std::string& text : scopes) maps.push_back(parse_scope(text, vcd, probe));
    if (maps.empty()) maps.push_back({find_top(probe, vcd)});
    std::string described;
    for (const ScopeMap& map : maps)
        described += std::format("{}{} as {}", described.empty() ? "" : ", ",
                                 map.dumped.empty() ? "its outermost level" : map.dumped,
                                 map.instance.empty() ? probe.top() : map.instance);

    Matcher matcher(model, filter);
    const std::vector<DumpedVariable> variables = place_variables(probe.signals(), vcd, maps);
    for (const DumpedVariable& one : variables) matcher.add(one);
    Names names = std::move(matcher).finish(std::ranges::count(maps, "", &ScopeMap::instance) > 0);
    names.scopes = described;
    if (names.slots.empty())
        throw Error("nothing was compared: with {}, no signal of the dump but the clock matches the design{}",
                    described, filter.empty() ? "; see --scope" : " and is selected by --only and --ignore");
    return names;
}

} // namespace replay::dump
