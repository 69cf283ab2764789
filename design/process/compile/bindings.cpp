#include "design/process/compile/bindings.hpp"

#include "design/netlist/append.hpp"
#include "design/netlist/reserved_names.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <format>

namespace replay::process {

using Home = Processes::Variable::Home;

std::vector<std::pair<Thread, Span>> nets_driven_by_machine(const Hierarchy& hierarchy) {
    std::vector<std::pair<Thread, Span>> driven;
    for (const Thread& thread : hierarchy.threads) {
        const Process& process = hierarchy.process(thread);
        if (hierarchy.role(thread) != Role::machine || process.kind != Process::Kind::continuous) continue;
        const Function& function = hierarchy.module(thread).functions[process.function];
        for (const Instruction& instruction : function.instructions) {
            if (instruction.code != Code::store || function.places[instruction.index].root != Place::Root::variable)
                continue;
            const std::optional<Span> own = fixed_span(hierarchy.module(thread), function.places[instruction.index]);
            if (own && hierarchy.declaration(hierarchy.bound(thread.instance, own->variable)).net != NetKind::none)
                driven.emplace_back(thread, hierarchy.bound(thread.instance, *own));
        }
    }
    return driven;
}

Bindings::Bindings(const Hierarchy& hierarchy, Roles& roles, State& state, Terms& terms)
    : hierarchy(hierarchy), roles(roles), state(state), terms(terms), netlist_(terms.builder().netlist()) {
    processes.watch_count = machine::box_watch + 1;
    for (const auto& [thread, bits] : nets_driven_by_machine(hierarchy)) {
        const auto width = static_cast<std::uint32_t>(hierarchy.declaration(bits.variable).shape.width());
        const auto rail_of = [&, &thread = thread, &bits = bits](Rail rail) {
            const auto [entry, added] = drivers_.try_emplace({thread.instance, thread.process, bits.variable, rail});
            if (added) {
                const std::string name =
                    std::format("${}({})", rail == Rail::z ? "floating" : "driver", hierarchy.name(bits.variable));
                const Origin origin = Hierarchy::placed(thread.instance, hierarchy.process(thread).origin);
                entry->second = of_register(terms.cell(state.events.hidden_register(name, Bits(width), origin)).index);
            }
            return terms.slice(terms.source(Op::state, width, processes.variables[entry->second].index),
                               static_cast<std::uint32_t>(bits.offset), static_cast<std::uint32_t>(bits.width));
        };
        state.from_outside.push_back({rail_of(Rail::bits), rail_of(Rail::z)});
    }
}

template <typename Make>
std::uint32_t Bindings::once(const Key& key, const Make& make) {
    if (const auto known = known_.find(key); known != known_.end()) return known->second;
    const std::uint32_t number = make();
    return known_[key] = number;
}

std::uint32_t Bindings::add(Processes::Variable variable) {
    processes.variables.push_back(std::move(variable));
    return static_cast<std::uint32_t>(processes.variables.size() - 1);
}

std::uint32_t Bindings::reserve(std::uint64_t words) {
    if ((reserved_ += words) > machine::heap_limit / 4)
        throw Error("the testbench's frames and the nets that it reads take over {} MiB", machine::heap_limit >> 20);
    return static_cast<std::uint32_t>(reserved_ - words);
}

Processes::Variable Bindings::shaped(std::uint32_t variable, Home home, std::uint32_t index) const {
    const Variable& declared = hierarchy.declaration(variable);
    const Shape& shape = declared.shape;
    const bool is_memory = home == Home::memory;
    return {.name = hierarchy.name(variable),
            .home = home,
            .index = index,
            .width = is_memory ? shape.entry_width() : shape.element_width,
            .count = is_memory ? shape.depth() : static_cast<std::uint32_t>(shape.elements()),
            .is_reversed = is_memory && shape.unpacked[0].left < shape.unpacked[0].right,
            .has_handles = declared.has_handles};
}

std::uint32_t Bindings::of_register(std::uint32_t reg) {
    return once({Use::reg, reg, Rail::bits}, [&] {
        return add({netlist_.registers[reg].name, Home::registers, reg, netlist_.registers[reg].initial.width()});
    });
}

std::uint32_t Bindings::of_net(const std::string& name, const Term& net, std::uint32_t element_width) {
    const std::uint32_t count = net.width / element_width;
    const auto each = static_cast<std::uint32_t>(words_for(element_width));
    const std::uint32_t address = reserve(std::uint64_t{count} * each);
    for (std::uint32_t i = 0; i < count; ++i)
        processes.inputs.push_back({terms.net(terms.slice(net, i * element_width, element_width)), address + i * each});
    return add({name, Home::own, address, element_width, count});
}

std::uint32_t Bindings::stored(std::uint32_t variable, Rail rail) {
    if (roles.is_private(variable)) {
        const Shape& shape = hierarchy.declaration(variable).shape;
        return once({Use::scratch, variable, rail}, [&] {
            return add(shaped(variable, Home::own, reserve(shape.elements() * words_for(shape.element_width))));
        });
    }
    return once({Use::state, variable, rail}, [&] {
        if (!hierarchy.is_memory(variable))
            return add(shaped(variable, Home::registers, state.first_register(variable, rail)));
        const std::uint32_t memory = state.memory(variable);
        netlist_.memories[memory].is_variable = true;
        return add(shaped(variable, Home::memory, memory));
    });
}

Term Bindings::net(std::uint32_t variable, Rail rail) {
    terms.builder().set_origin(hierarchy.origin(variable));
    return state.stamper.read({variable, 0, hierarchy.declaration(variable).shape.width()}, rail);
}

std::optional<std::uint32_t> Bindings::to_read(std::uint32_t variable, Rail rail) {
    const bool is_stored = hierarchy.is_memory(variable) || roles.is_private(variable) ||
                           (roles.is_shared(variable) && !state.overrides.applies_to(variable));
    if (is_stored && rail == Rail::z && !state.keeps_z(variable)) return {};
    if (is_stored) return stored(variable, rail);
    const Term value = net(variable, rail);
    if (rail == Rail::z && terms.is_zero(value)) return {};
    return once({Use::copy, variable, rail}, [&] {
        const std::uint32_t number =
            of_net(hierarchy.name(variable), value, hierarchy.declaration(variable).shape.element_width);
        processes.variables[number].has_handles = hierarchy.declaration(variable).has_handles;
        return number;
    });
}

std::optional<std::uint32_t> Bindings::to_write(std::uint32_t variable, Rail rail, const Thread& thread) {
    if (const auto own = drivers_.find({thread.instance, thread.process, variable, rail}); own != drivers_.end())
        return own->second;
    if (rail == Rail::z && !state.keeps_z(variable)) return {};
    const bool is_stored = hierarchy.is_memory(variable) || roles.is_private(variable) || roles.is_shared(variable);
    return is_stored ? stored(variable, rail) : to_read(variable, rail);
}

std::uint32_t Bindings::to_sample(std::uint32_t variable) {
    const Variable& declared = hierarchy.declaration(variable);
    if (hierarchy.is_memory(variable) || roles.is_private(variable) || !roles.lasts())
        return *to_read(variable, Rail::bits);
    return once({Use::sample, variable, Rail::bits}, [&] {
        return of_net(hierarchy.name(variable), state.sampled({variable, 0, declared.shape.width()}),
                      declared.shape.element_width);
    });
}

std::optional<Bits> Bindings::constant_value(std::uint32_t variable) {
    if (hierarchy.is_memory(variable) || roles.is_private(variable) || roles.is_shared(variable)) return {};
    const Term value = net(variable, Rail::bits);
    return terms.is_constant(value) ? std::optional(terms.bits(value)) : std::nullopt;
}

bool Bindings::is_own(std::uint32_t variable) const {
    return hierarchy.is_memory(variable) || roles.is_private(variable) ||
           (!roles.is_changed_by_logic(variable) && !state.overrides.applies_to(variable));
}

std::uint32_t Bindings::watches_of(std::uint32_t number) {
    std::uint32_t& watch = processes.variables[number].watch;
    if (watch == machine::none) watch = std::exchange(processes.watch_count, processes.watch_count + 3);
    return watch;
}

std::optional<std::uint32_t> Bindings::sense(Term net, machine::Edge edge, const Term& gate) {
    if (edge != machine::Edge::change) net = terms.slice(net, 0, 1);
    if (terms.is_constant(net) || gate == never) return {};
    const auto [entry, added] = senses_.try_emplace({net.net, edge, index_of(terms.net(gate))}, processes.watch_count);
    if (added) processes.senses.push_back({terms.net(net), edge, terms.net(gate), processes.watch_count++});
    return entry->second;
}

std::optional<std::uint32_t> Bindings::watch(std::uint32_t variable, machine::Edge edge, Rail rail,
                                             std::optional<std::uint32_t> gate) {
    if (!is_own(variable)) return sense(net(variable, rail), edge, gate ? net(*gate, Rail::bits) : always);
    const std::optional<std::uint32_t> number = to_read(variable, rail);
    return number ? std::optional(watches_of(*number) + static_cast<std::uint32_t>(edge)) : std::nullopt;
}

void Bindings::make_watchable(std::uint32_t variable) {
    const std::uint32_t number = *to_read(variable, Rail::bits);
    if (processes.variables[number].watch != machine::none) return;
    const std::uint32_t watch = watches_of(number);
    if (!is_own(variable))
        processes.senses.push_back(
            {terms.net(net(variable, Rail::bits)), machine::Edge::change, terms.net(always), watch});
}

std::optional<std::uint64_t> Bindings::period_of(std::uint32_t variable) {
    if (is_own(variable)) return {};
    const Term value = net(variable, Rail::bits);
    for (const ClockGenerator& clock : roles.clocks)
        if (net(clock.variable, Rail::bits) == value) return 2 * clock.half_period / netlist_.tick_femtoseconds;
    return {};
}

void Bindings::add_wakening(const Thread& thread) {
    const Wakening& wakening = wakenings_[thread] = roles.wakening(thread);
    const auto add_flag = [&](std::uint32_t variable) {
        if (known_flags_.contains(variable)) return;
        known_flags_[variable] = state.events.hidden_register(std::format("$known({})", hierarchy.name(variable)),
                                                              Bits(1), hierarchy.origin(variable));
    };
    std::ranges::for_each(wakening.variables, add_flag);
    for (const std::vector<std::uint32_t>& group : wakening.groups) std::ranges::for_each(group, add_flag);
}

std::optional<std::uint32_t> Bindings::known_flag(std::uint32_t variable) {
    const auto flag = known_flags_.find(variable);
    return flag == known_flags_.end() ? std::nullopt : std::optional(of_register(terms.cell(flag->second).index));
}

std::vector<std::uint32_t> Bindings::first_watches(const Thread& thread) {
    const Wakening& wakening = wakenings_.at(thread);
    std::vector<std::uint32_t> watches;
    for (const std::uint32_t variable : wakening.variables)
        if (const std::optional<std::uint32_t> flag = known_flag(variable)) watches.push_back(watches_of(*flag));
    for (const std::vector<std::uint32_t>& group : wakening.groups) {
        Term all = always;
        for (const std::uint32_t variable : group) all = terms.both(all, known_flags_.at(variable));
        if (const std::optional<std::uint32_t> watch = sense(all, machine::Edge::rising)) watches.push_back(*watch);
    }
    return watches;
}

std::pair<std::uint32_t, std::uint32_t> Bindings::zero_delay_flags() {
    if (!late_)
        late_ = {state.events.hidden_register(std::string(inactive_flag), Bits(1), {}),
                 state.events.hidden_register("$resuming", Bits(1), {})};
    return {of_register(terms.cell(late_->inactive).index), of_register(terms.cell(late_->resuming).index)};
}

std::optional<LateState> Bindings::late_state() const {
    std::optional<LateState> late = late_;
    if (!late) return late;
    for (const auto& [key, number] : known_) {
        // Hidden registers, such as those of `force`, all count.
        const auto [use, index, rail] = key;
        if (use != Use::reg && (use != Use::state || !roles.is_late(index))) continue;
        const Processes::Variable& variable = processes.variables[number];
        if (variable.home == Home::memory) late->memories.insert(variable.index);
        for (std::uint32_t i = 0; variable.home == Home::registers && i < variable.count; ++i)
            late->registers.insert(variable.index + i);
    }
    return late;
}

std::uint32_t Bindings::add_site(std::string_view ring, const Origin& origin) {
    const std::uint32_t index = ring_named(netlist_, ring);
    netlist_.rings[index].printed = ring == display_ring;
    if (ring == file_ring) netlist_.rings[index].kind = RingKind::files;
    netlist_.emits.push_back({.ring = index,
                              .trigger = {terms.net(never)},
                              .enable = terms.net(never),
                              .format = "%s",
                              .origin = origin,
                              .is_verbatim = true});
    return static_cast<std::uint32_t>(netlist_.emits.size() - 1);
}

std::uint32_t Bindings::add_cover_point(const std::string& name, const Origin& origin) {
    if (netlist_.tables.empty()) netlist_.tables.push_back({std::string(cover_table), {{"point", word_bits}}});
    std::string own = hierarchy.qualified(name);
    for (int repeat = 1; std::ranges::count(netlist_.covers, own, &CoverPoint::name) != 0; ++repeat)
        own = std::format("{}${}", hierarchy.qualified(name), repeat);
    const Term flag = state.events.hidden_register(std::format("$cover({})", own), Bits(1), origin);
    for (const bool rising : {true, false})
        netlist_.tallies.push_back({0,
                                    {terms.net(flag), rising},
                                    terms.net(always),
                                    terms.net(terms.constant(word_bits, std::ssize(netlist_.covers)))});
    netlist_.covers.push_back({own, origin});
    return of_register(terms.cell(flag).index);
}

Processes Bindings::finish() && {
    processes.samples = state.samples;
    processes.watches = machine::word::senses + static_cast<std::uint32_t>(words_for(processes.senses.size()));
    const std::uint32_t first = processes.watches + processes.watch_count;
    for (Processes::Variable& variable : processes.variables) variable.index += variable.home == Home::own ? first : 0;
    for (Processes::Input& input : processes.inputs) input.address += first;
    // Most testbenches then never touch the heap.
    std::uint64_t blocks = 256;
    for (const Processes::Start& start : processes.starts)
        blocks += 32 + std::bit_ceil(
                           std::min(processes.functions[start.function].frame_words, machine::largest_heap_frame) + 1);
    for (machine::Function& function : processes.functions)
        if (function.frame_words > machine::largest_heap_frame)
            function.fixed_frame = first + reserve(function.frame_words);
    processes.arena = (first + static_cast<std::uint32_t>(reserved_) + 3) / 4 * 4;
    const std::uint64_t words =
        (processes.arena + blocks + machine::page_words - 1) / machine::page_words * machine::page_words;

    processes.memory = static_cast<std::uint32_t>(netlist_.memories.size());
    processes.heap = processes.memory + 1;
    netlist_.memories.push_back({.name = std::string(machine_memory),
                                 .width = word_bits,
                                 .depth = words,
                                 .initial = std::vector<Word>(words),
                                 .defined = std::vector<Word>(words, ~Word{0}),
                                 .is_variable = true});
    netlist_.memories.push_back({.name = std::string(machine_heap),
                                 .width = word_bits,
                                 .depth = 2 * machine::heap_limit,
                                 .is_cleared = true,
                                 .is_variable = true});
    return std::move(processes);
}

} // namespace replay::process
