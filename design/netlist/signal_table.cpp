#include "design/netlist/signal_table.hpp"

#include "design/netlist/reserved_names.hpp"

#include <algorithm>
#include <functional>
#include <unordered_set>

namespace replay {

Element element_of(const Netlist& netlist, const Signal& signal) {
    return {.name = signal.name,
            .width = netlist.width(signal.net),
            .numbering = signal.numbering,
            .source = netlist.source(signal.origin),
            .is_generated = is_generated_name(signal.name),
            .is_signed = signal.is_signed,
            .dimensions = signal.dimensions,
            .type = signal.type};
}

Element element_of(const Netlist& netlist, const Register& reg) {
    return {.name = reg.name,
            .width = reg.initial.width(),
            .numbering = reg.numbering,
            .source = netlist.source(reg.origin),
            .is_generated = is_generated_name(reg.name)};
}

Element element_of(const Netlist& netlist, const Memory& memory) {
    return {.name = memory.name,
            .width = memory.width,
            .depth = memory.depth,
            .base = memory.base,
            .numbering = numbering_of(memory.dimensions, memory.width),
            .source = netlist.source(memory.origin),
            .is_generated = is_generated_name(memory.name),
            .is_signed = memory.is_signed,
            .dimensions = memory.dimensions,
            .type = memory.type,
            .is_sparse = memory.is_sparse};
}

std::vector<const DataType*> declared_types(const Netlist& netlist) {
    std::vector<const DataType*> types;
    std::unordered_set<const DataType*> seen{nullptr};
    const std::function<void(const TypeRef&)> add = [&](const TypeRef& type) {
        if (!seen.insert(type.get()).second) return;
        for (const Member& member : type->members) add(member.type);
        for (const Member& part : type->contents) add(part.type);
        types.push_back(type.get());
    };
    for (const Signal& signal : netlist.signals) add(signal.type);
    for (const Memory& memory : netlist.memories) add(memory.type);
    return types;
}

SignalTable::SignalTable(const Netlist& netlist) {
    // A name goes to its net before its register, since a variable may be only partly stored.
    using Entry = std::pair<std::string_view, Source>;
    std::vector<Entry> named;
    const auto add = [&](const auto& list, Source::Kind kind) {
        for (std::uint32_t i = 0; i < list.size(); ++i) named.emplace_back(list[i].name, Source{kind, i});
    };
    add(netlist.signals, Source::Kind::net);
    add(netlist.registers, Source::Kind::reg);
    add(netlist.memories, Source::Kind::memory);
    std::ranges::stable_sort(named, {}, &Entry::first);
    named.erase(std::ranges::unique(named, {}, &Entry::first).begin(), named.end());
    signals.reserve(named.size());
    for (const auto& [name, source] : named) {
        const auto [kind, index] = sources.emplace_back(source);
        if (kind == Source::Kind::net) sources.back().index = index_of(netlist.signals[index].net);
        signals.push_back(kind == Source::Kind::net   ? element_of(netlist, netlist.signals[index])
                          : kind == Source::Kind::reg ? element_of(netlist, netlist.registers[index])
                                                      : element_of(netlist, netlist.memories[index]));
    }
}

NetId SignalTable::read(Builder& builder, const SignalRef& ref) const {
    const Source& source = sources[ref.signal];
    if (source.kind == Source::Kind::net) return NetId{source.index};
    if (source.kind == Source::Kind::reg) return builder.state(source.index);
    return builder.read(source.index, builder.constant(64, ref.entry));
}

} // namespace replay
