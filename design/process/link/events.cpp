#include "design/process/link/events.hpp"

#include <format>

namespace replay::process {

Term Events::hidden_register(std::string name, const Bits& initial, const Origin& origin) {
    if (const std::uint32_t uses = ++names_[name]; uses > 1) name += std::format("#{}", uses);
    name = hierarchy_.qualified(name);
    terms_.builder().set_origin(origin);
    const Term state = terms_.source(Op::state, initial.width(), terms_.builder().add_register(name, initial));
    netlist_.signals.push_back({.name = std::move(name), .net = terms_.net(state), .origin = origin});
    return state;
}

Term Events::hidden_latch(std::string name, const Term& enable, const Term& data) {
    const Origin origin = terms_.cell(data).origin;
    const Term state = hidden_register(std::move(name), Bits(data.width), origin);
    netlist_.latches.push_back({{terms_.cell(state).index, 0}, terms_.net(enable), terms_.net(data)});
    return state;
}

void Events::clock(const Term& state, const Trigger& trigger, const Term& data) {
    netlist_.flops.push_back({.target = {terms_.cell(state).index, 0}, .trigger = trigger, .data = terms_.net(data)});
}

void Events::follow(const Term& state, const Term& value) {
    clock(state, {terms_.net(never), true}, state);
    netlist_.flops.back().loads = {{terms_.net(always), terms_.net(value)}};
}

std::vector<Sense> Events::stamped(const Thread& thread) {
    std::vector<Sense> events = hierarchy_.logic(thread).events;
    for (std::size_t index = 0; Sense& event : events) {
        const bool is_control = hierarchy_.logic(thread).is_control(index++);
        event.value = is_control ? stamper_.value(thread.instance, event.value) : on_waking(thread, event.value);
        event.enable = stamper_.value(thread.instance, event.enable);
    }
    return events;
}

/// `own` is the value as the process's module has it, from which the copy gets its name.
Term Events::delayed(const Thread& thread, const Term& own, const Term& value, bool start) {
    const NetId net = terms_.net(value);
    const auto [entry, added] = delayed_.try_emplace({index_of(net), start});
    if (!added) return entry->second;
    const ModuleLogic& logic = *hierarchy_.instances[thread.instance].logic;
    std::string name = "$started";
    for (const Term& input : logic.inputs({own})) {
        const Leaf* leaf = logic.leaf(input);
        const std::uint32_t variable = leaf != nullptr ? leaf->bits.variable : logic.terms.cell(input).index;
        name = std::format("$before({})", hierarchy_.name(hierarchy_.bound(thread.instance, variable)));
    }
    const Origin origin = Hierarchy::placed(thread.instance, hierarchy_.logic(thread).process->origin);
    const Term copy = hidden_register(name, start ? Bits::ones(value.width) : Bits(value.width), origin);
    follow(copy, value);
    return entry->second = copy;
}

Term Events::pulse(const Thread& thread, const Sense& own, bool is_control) {
    const Term value = is_control ? stamper_.value(thread.instance, own.value) : on_waking(thread, own.value);
    const Term enable = stamper_.value(thread.instance, own.enable);
    const bool rises = own.edge == Edge::rising;
    if (terms_.is_constant(value) && !(is_control && value == (rises ? always : never))) return never;
    const Term before = delayed(thread, own.value, value, own.edge != Edge::change && rises != is_control);
    terms_.builder().set_origin(Hierarchy::placed(thread.instance, hierarchy_.logic(thread).process->origin));
    if (own.edge == Edge::change) return terms_.both(enable, terms_.invert(terms_.binary(Op::equal, value, before)));
    return terms_.both(enable,
                       rises ? terms_.both(value, terms_.invert(before)) : terms_.both(before, terms_.invert(value)));
}

Term Events::pulse(const Thread& thread, std::size_t first) {
    const Logic& logic = hierarchy_.logic(thread);
    std::vector<Sense> events = logic.events;
    if (events.empty())
        for (const Term& input : hierarchy_.instances[thread.instance].logic->inputs(logic)) events.push_back({input});
    Term any = logic.is_clocked ? never : terms_.invert(delayed(thread, always, always, false));
    for (std::size_t index = first; index < events.size(); ++index) {
        const Term happens = pulse(thread, events[index], logic.is_control(index));
        any = terms_.either(any, happens);
    }
    return any;
}

std::vector<Events::Waking> Events::wakings(const Thread& thread) {
    const Logic& logic = hierarchy_.logic(thread);
    if (!logic.is_clocked) return {{{terms_.net(pulse(thread)), true}, always}};
    const std::vector<Sense> events = stamped(thread);
    std::vector<Waking> all;
    // A clock and its one control have their edges apart, and that commonest case must cost no hidden state.
    const bool may_coincide = events.size() > 2 || logic.controls == 0;
    Term earlier = never;
    for (std::size_t index = 0; index < events.size(); ++index) {
        const Sense& event = events[index];
        const bool is_control = logic.is_control(index);
        if (index > 0 && terms_.is_constant(event.value)) continue;
        const bool is_change = event.edge == Edge::change;
        const Term happens = is_change || (may_coincide && index + 1 < events.size())
                                 ? pulse(thread, logic.events[index], is_control)
                                 : never;
        all.push_back({is_change ? Trigger{terms_.net(happens), true} : trigger(event),
                       terms_.both(event.enable, terms_.invert(earlier)),
                       is_control ? &assuming(event, true) : nullptr});
        earlier = terms_.either(earlier, happens);
    }
    return all;
}

Trigger Events::late_clock(const Thread& thread) {
    const Sense& own = hierarchy_.logic(thread).events[0];
    const Term copy = delayed(thread, own.value, stamper_.value(thread.instance, own.value), own.edge == Edge::rising);
    return trigger({copy, own.edge});
}

Assumption& Events::assuming(const Sense& control, bool is_active) {
    const bool level = is_active == (control.edge == Edge::rising);
    return assumptions_.try_emplace({control.value.net, level}, terms_, control.value, level).first->second;
}

} // namespace replay::process
