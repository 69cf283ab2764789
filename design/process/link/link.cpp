#include "design/process/link/link.hpp"

#include "design/passes/sparse_memories.hpp"
#include "design/process/link/builtins.hpp"
#include "design/process/link/effects.hpp"

namespace replay::process {
namespace {

Span whole_variable(const Hierarchy& hierarchy, std::uint32_t variable) {
    return {variable, 0, hierarchy.declaration(variable).shape.width()};
}

std::vector<std::pair<Span, Strength>> driven_from_outside(const Hierarchy& hierarchy) {
    std::vector<std::pair<Span, Strength>> all;
    for (const auto& [variable, direction] : hierarchy.design.ports) {
        if (direction == Direction::output) continue;
        all.emplace_back(whole_variable(hierarchy, hierarchy.bound(Hierarchy::top, variable)),
                         direction == Direction::input ? Strength::strong : Strength::outside);
    }
    for (const Span& bits : builtin_outputs(hierarchy)) all.emplace_back(bits, Strength::strong);
    return all;
}

/// Their signals are still to come.
std::vector<Port> open_ports(const Hierarchy& hierarchy, State& state, Terms& terms) {
    std::vector<Port> ports;
    for (const auto& [own, direction] : hierarchy.design.ports) {
        const std::uint32_t variable = hierarchy.bound(Hierarchy::top, own);
        const Variable& declared = hierarchy.declaration(variable);
        Port& port = ports.emplace_back(Port{.name = declared.name, .direction = direction});
        if (direction == Direction::output) continue;
        const auto width = static_cast<std::uint32_t>(declared.shape.width());
        terms.builder().set_origin(hierarchy.origin(variable));
        port.outside = terms.builder().wire(width);
        Value& value = state.from_outside.emplace_back(Value{terms.term(port.outside)});
        if (direction == Direction::input) continue;
        port.outside_enable = terms.builder().wire(width);
        value.z = terms.invert(terms.term(port.outside_enable));
    }
    return ports;
}

void add_signals(const Hierarchy& hierarchy, State& state, Terms& terms, std::vector<Port>& ports,
                 Diagnostics& diagnostics) {
    Netlist& netlist = terms.builder().netlist();
    std::map<std::uint32_t, Port*> top_ports;
    for (std::size_t index = 0; index < ports.size(); ++index)
        top_ports[hierarchy.bound(Hierarchy::top, hierarchy.design.ports[index].variable)] = &ports[index];
    const auto add = [&](Signal signal, const Span& bits) {
        terms.builder().set_origin(diagnostics.at = signal.origin);
        signal.net = terms.net(state.stamper.read(bits, Rail::bits, false));
        netlist.signals.push_back(std::move(signal));
    };
    netlist.signals.reserve(hierarchy.variables());
    for (std::uint32_t named = 0; named < hierarchy.variables(); ++named) {
        const Variable& declared = hierarchy.declaration(named);
        const std::uint32_t instance = hierarchy.owner(named);
        const std::uint32_t variable = hierarchy.bound(instance, named - hierarchy.instances[instance].first_variable);
        if (declared.elsewhere || state.is_scratch(variable)) continue;
        if (hierarchy.is_memory(variable)) {
            state.memory(variable);
            continue;
        }
        const std::uint32_t width = declared.shape.element_width;
        for (std::uint64_t offset = 0; Signal& signal : element_signals(hierarchy, named))
            add(std::move(signal), {variable, std::exchange(offset, offset + width), width});
        const auto port = top_ports.find(named);
        if (port == top_ports.end()) continue;
        if (!declared.shape.unpacked.empty())
            add({.name = hierarchy.name(named), .origin = hierarchy.origin(named)},
                whole_variable(hierarchy, variable));
        port->second->signal = static_cast<std::uint32_t>(netlist.signals.size() - 1);
    }
}

} // namespace

Linked link(const Design& design, const LinkOptions& options, Diagnostics& diagnostics) {
    const Hierarchy hierarchy(design, options.prefix, diagnostics);
    const Drivers drivers(hierarchy, driven_from_outside(hierarchy));
    Contents contents(hierarchy);
    const std::vector<EarlyEffect> early = run_time_zero(hierarchy, drivers, options.find_file, contents, diagnostics);

    Linked linked;
    Netlist& netlist = linked.netlist;
    netlist.tick_femtoseconds = options.tick_femtoseconds;
    netlist.files = design.files;
    netlist.scopes.clear();
    for (const Instance& instance : std::span(hierarchy.instances).subspan(Hierarchy::top))
        netlist.scopes.push_back({hierarchy.qualified(instance.path), instance.module->name, instance.origin});

    Terms terms(netlist);
    State state(hierarchy, drivers, contents, terms, diagnostics);
    linked.cycle_clock = terms.builder().wire(1);
    linked.ports = open_ports(hierarchy, state, terms);
    add_builtins(hierarchy, state, terms, diagnostics);
    add_signals(hierarchy, state, terms, linked.ports, diagnostics);
    state.add_write_ports();
    add_effects(hierarchy, drivers, early, linked.cycle_clock, state, terms, diagnostics);
    state.finish();
    choose_sparse_memories(netlist);
    diagnostics.check();
    return linked;
}

} // namespace replay::process
