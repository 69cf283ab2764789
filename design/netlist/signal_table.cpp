#include "design/netlist/signal_table.hpp"

#include "design/netlist/reserved_names.hpp"

#include <functional>
#include <map>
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
    std::map<std::string_view, std::pair<Element, Source>> named;
    for (const Signal& signal : netlist.signals)
        named.try_emplace(signal.name, element_of(netlist, signal), Source{Source::Kind::net, index_of(signal.net)});
    const auto add = [&](const auto& list, Source::Kind kind) {
        for (std::uint32_t i = 0; i < list.size(); ++i)
            named.try_emplace(list[i].name, element_of(netlist, list[i]), Source{kind, i});
    };
    add(netlist.registers, Source::Kind::reg);
    add(netlist.memories, Source::Kind::memory);
    for (auto& [name, found] : named) {
        signals.push_back(std::move(found.first));
        sources.push_back(found.second);
    }
}

NetId SignalTable::read(Builder& builder, const SignalRef& ref) const {
    const Source& source = sources[ref.signal];
    if (source.kind == Source::Kind::net) return NetId{source.index};
    if (source.kind == Source::Kind::reg) return builder.state(source.index);
    return builder.read(source.index, builder.constant(64, ref.entry));
}

} // namespace replay
