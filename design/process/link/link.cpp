#include "design/process/link/link.hpp"

#include "design/netlist/reserved_names.hpp"
#include "design/passes/sparse_memories.hpp"
#include "design/process/compile/compile.hpp"
#include "design/process/link/builtins.hpp"
#include "design/process/link/effects.hpp"

namespace replay::process {
namespace {

Span whole_variable(const Hierarchy& hierarchy, std::uint32_t variable) {
    return {variable, 0, hierarchy.declaration(variable).shape.width()};
}

/// In the order in which their values come to State::from_outside.
std::vector<OutsideDriver> driven_from_outside(const Hierarchy& hierarchy, Roles& roles) {
    std::vector<OutsideDriver> all;
    for (const auto& [variable, direction] : hierarchy.design.ports) {
        if (direction == Direction::output) continue;
        const Strength strength = direction == Direction::input ? Strength::strong : Strength::outside;
        all.push_back({whole_variable(hierarchy, hierarchy.bound(Hierarchy::top, variable)), strength, strength});
    }
    for (const ClockGenerator& clock : roles.clocks) all.push_back({whole_variable(hierarchy, clock.variable)});
    for (const auto& [thread, bits] : nets_driven_by_machine(hierarchy))
        all.push_back({bits, hierarchy.process(thread).zero, hierarchy.process(thread).one});
    for (const Span& bits : builtin_outputs(hierarchy)) all.push_back({bits});
    return all;
}

bool has_events_from_outside(const Hierarchy& hierarchy, const LinkOptions& options) {
    return options.clock_grid != 0 || has_harness(hierarchy.design) || !builtin_outputs(hierarchy).empty() ||
           std::ranges::any_of(hierarchy.design.ports,
                               [](const TopPort& port) { return port.direction != Direction::output; });
}

std::vector<OwnClock> open_clocks(const Hierarchy& hierarchy, const Roles& roles, State& state, Terms& terms) {
    std::vector<OwnClock> clocks;
    const std::uint64_t tick = terms.builder().netlist().tick_femtoseconds;
    for (const ClockGenerator& clock : roles.clocks) {
        terms.builder().set_origin(hierarchy.origin(clock.variable));
        const NetId level = terms.builder().wire(1);
        clocks.push_back({hierarchy.name(clock.variable), clock.half_period / tick, clock.phase / tick,
                          clock.starts_high, clock.rises_at_zero, level});
        state.from_outside.push_back({clock.starts_high ? terms.invert(terms.term(level)) : terms.term(level)});
    }
    return clocks;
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

/// What a VPI testbench reads is not logged, and outputs in the history would keep idle cycles from being skipped. So
/// each output leaves a trail in the state, which takes in every value that it has at the end of a time step.
void add_trails(const Hierarchy& hierarchy, State& state, Terms& terms) {
    for (const TopPort& port : hierarchy.design.ports) {
        const std::uint32_t variable = hierarchy.bound(Hierarchy::top, port.variable);
        const Origin origin = hierarchy.origin(variable);
        terms.builder().set_origin(origin);
        const Term now = state.stamper.read(whole_variable(hierarchy, variable), Rail::bits, false);
        terms.builder().set_origin(origin);
        const std::uint32_t width = now.width + word_bits;
        const Term held = state.events.hidden_register(std::format("$trail({})", hierarchy.name(variable)),
                                                       Bits(now.width + width), origin);
        const Term last = terms.slice(held, 0, now.width);
        const Term trail = terms.slice(held, now.width, width);
        const Term turned = terms.concat({terms.slice(trail, width - 1, 1), terms.slice(trail, 0, width - 1)});
        const Term longer = terms.binary(Op::add, turned, terms.concat({now, terms.constant(word_bits, 1)}));
        const Term next = terms.concat({now, terms.mux(terms.binary(Op::equal, now, last), longer, trail)});
        state.samples.push_back({terms.cell(held).index, terms.net(next)});
    }
}

/// So that a VPI testbench sees when the drivers of a net of the top module are off.
void add_floating_signals(const Hierarchy& hierarchy, State& state, Terms& terms) {
    const std::vector<Variable>& declared = hierarchy.instances[Hierarchy::top].module->variables;
    for (std::uint32_t own = 0; own < declared.size(); ++own) {
        if (declared[own].net == NetKind::none || !declared[own].shape.unpacked.empty()) continue;
        const std::uint32_t net = hierarchy.bound(Hierarchy::top, own);
        const Term floating = state.stamper.read(whole_variable(hierarchy, net), Rail::z, false);
        if (terms.is_constant(floating)) continue;
        terms.builder().netlist().signals.push_back({.name = std::format("$floating({})", hierarchy.name(net)),
                                                     .net = terms.net(floating),
                                                     .origin = hierarchy.origin(net)});
    }
}

void add_boundary(const Design& design, const Bindings& bindings, Netlist& netlist) {
    const bool calls_host = std::ranges::any_of(bindings.processes.code, [](const machine::Instruction& step) {
        return step.code == machine::Code::builtin &&
               static_cast<machine::Builtin>(step.a) == machine::Builtin::host_send;
    });
    if (calls_host) netlist.input_rings.push_back({std::string(calls_stream), word_bits});
    if (!calls_host && !design.boundary.setup.is_from_build()) return;
    Boundary boundary = design.boundary;
    boundary.scopes.assign(bindings.host_scopes.begin(), bindings.host_scopes.end());
    boundary.precision = design.precision;
    netlist.boundary = std::make_shared<const Boundary>(std::move(boundary));
}

/// `$exit` is translated as `$finish`, which it is only in a design's one program.
void check_exits(const Hierarchy& hierarchy, Diagnostics& diagnostics) {
    const auto is_exit = [](const Message& message) { return message.reason == "$exit"; };
    const auto has_exit = [&](const Module& module) { return std::ranges::any_of(module.messages, is_exit); };
    if (std::ranges::none_of(hierarchy.design.modules, has_exit)) return;
    const auto programs = std::ranges::count_if(hierarchy.instances, [](const Instance& instance) {
        return std::ranges::any_of(instance.module->processes, &Process::in_program);
    });
    for (const Thread& thread : hierarchy.threads) {
        const Module& module = hierarchy.module(thread);
        if (hierarchy.process(thread).in_program && programs == 1) continue;
        for_each_reached(module, hierarchy.process(thread).function, [&](std::uint32_t function) {
            for (const Instruction& each : module.functions[function].instructions)
                if (each.code == Code::print && is_exit(module.messages[each.index]))
                    diagnostics.error(each.origin, "$exit can be simulated only in a design's one program; use "
                                                   "$finish, or let the program's initial blocks end");
        });
    }
}

} // namespace

Linked link(const Design& design, const LinkOptions& options, Diagnostics& diagnostics) {
    Hierarchy hierarchy(design, options.prefix);
    check_exits(hierarchy, diagnostics);
    // Without a clock, the inputs change once in each cycle of the default length.
    constexpr std::uint64_t default_grid = 5'000'000;
    Roles roles(hierarchy, options.clock_grid != 0 ? options.clock_grid : default_grid,
                !has_events_from_outside(hierarchy, options), diagnostics);
    std::optional<Drivers> found_drivers;
    std::optional<Contents> found_contents;
    TimeZeroResult early;
    do {
        if (!early.declined.empty()) roles.give_to_machine(early.declined);
        found_drivers.emplace(hierarchy, driven_from_outside(hierarchy, roles),
                              std::bind_front(&Roles::is_shared, &roles), roles.is_timed());
        early =
            run_time_zero(hierarchy, *found_drivers, options.find_file, found_contents.emplace(hierarchy), diagnostics);
    } while (!early.declined.empty());
    const Drivers& drivers = *found_drivers;

    Linked linked;
    Netlist& netlist = linked.netlist;
    netlist.tick_femtoseconds = options.tick_femtoseconds;
    if (roles.is_timed() || has_harness(design))
        netlist.tick_femtoseconds = std::min(netlist.tick_femtoseconds, power_of_ten(design.precision));
    netlist.files = design.files;
    netlist.scopes.clear();
    for (const Instance& instance : std::span(hierarchy.instances).subspan(Hierarchy::top))
        netlist.scopes.push_back({hierarchy.qualified(instance.path), instance.module->name, instance.origin});

    Terms terms(netlist);
    State state(hierarchy, roles, drivers, *found_contents, terms, diagnostics);
    linked.cycle_clock = terms.builder().wire(1);
    linked.ports = open_ports(hierarchy, state, terms);
    linked.clocks = open_clocks(hierarchy, roles, state, terms);
    Bindings bindings(hierarchy, roles, state, terms);
    add_builtins(hierarchy, state, terms, diagnostics);
    add_signals(hierarchy, state, terms, linked.ports, diagnostics);
    if (has_vpi(design)) {
        linked.ports.clear();
        add_trails(hierarchy, state, terms);
        add_floating_signals(hierarchy, state, terms);
    }
    linked.late_loads = std::move(early.late_loads);
    for (LateLoad& late : linked.late_loads) late.memory = state.memory(late.memory);
    state.add_write_ports();
    const bool has_finals = std::ranges::any_of(hierarchy.threads, [&](const Thread& thread) {
        return hierarchy.role(thread) == Role::machine && hierarchy.process(thread).kind == Process::Kind::final;
    });
    const Term finishing =
        add_effects(hierarchy, drivers, early.effects, linked.cycle_clock, has_finals, state, terms, diagnostics);
    if (roles.has_machine()) compile_processes(bindings, finishing, diagnostics);
    state.wakers.are_needed = bindings.late_state().has_value();
    if (state.wakers.are_needed) state.wakers.add_effects();
    state.finish();
    if (const std::optional<LateState> late = bindings.late_state())
        hold_values(*late, state.lagging, state.wakers, state.events, terms);
    add_boundary(design, bindings, netlist);
    if (roles.has_machine()) netlist.processes = std::move(bindings).finish();
    choose_sparse_memories(netlist);
    diagnostics.check();
    return linked;
}

} // namespace replay::process
