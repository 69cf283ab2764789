#include "design/process/link/second_runs.hpp"

#include "design/netlist/append.hpp"
#include "design/netlist/reserved_names.hpp"
#include "design/process/link/held_values.hpp"

#include <algorithm>

namespace replay::process {
namespace {

constexpr std::string_view reason = "a block that wakes twice in a time step, with a delay of 0 between (keep that "
                                    "delay above 0, or write it as `if (n == 0) #0; else #(n);`)";

/// Follows events from one delay of zero to the next, within a round.
class EventHistory {
public:
    EventHistory(const LateState& late, Events& events, Terms& terms) : late_(late), events_(events), terms_(terms) {}

    /// Whether it has come since a thread last went on from such a delay.
    Term is_new(const Waker& event) { return nets(event).is_new; }
    /// Whether it had come before that.
    Term is_old(const Waker& event) { return nets(event).is_old; }
    /// Whether its net shows it, compared with the last round.
    Term shows(const Waker& event) { return nets(event).shows; }
    Term is_over(const Waker& event) { return event.edge == Edge::rising ? terms_.invert(event.value) : event.value; }

private:
    struct Nets {
        Term is_new;
        Term is_old;
        Term shows;
    };

    /// Its value in the last round. A trigger's copy goes back at once, so that the other edge needs no round.
    Term before(const Waker& event) {
        const Term& now = event.value;
        const Term state = events_.hidden_register("$event", Bits(now.width), terms_.cell(now).origin);
        if (event.is_pulse || event.edge == Edge::change) {
            events_.follow(state, now);
            return state;
        }
        const Term next = events_.hidden_latch("$event", is_over(event), terms_.invert(state));
        events_.clock(state, events_.trigger({now, event.edge}), next);
        const Term is_ready = terms_.binary(Op::bit_xor, state, next);
        return event.edge == Edge::rising ? terms_.invert(is_ready) : is_ready;
    }

    const Nets& nets(const Waker& event) {
        const auto [entry, added] = known_.try_emplace({event.value.net, event.edge, event.is_pulse});
        if (!added) return entry->second;
        const Term& now = event.value;
        const auto since = [&](const Term& before) {
            if (event.edge == Edge::change) return terms_.invert(terms_.binary(Op::equal, now, before));
            return event.edge == Edge::rising ? terms_.both(now, terms_.invert(before))
                                              : terms_.both(before, terms_.invert(now));
        };
        const Term at_round = before(event);
        const Term at_delay = events_.hidden_latch("$event", late_.resuming, now);
        const Term is_new = since(terms_.mux(late_.inactive, at_round, at_delay));
        const Term was_new = events_.hidden_latch("$event", terms_.invert(late_.resuming), is_new);
        const Term notes = terms_.either(terms_.invert(late_.inactive), terms_.both(late_.resuming, was_new));
        return entry->second = {is_new, events_.hidden_latch("$event", notes, late_.inactive), since(at_round)};
    }

    const LateState& late_;
    Events& events_;
    Terms& terms_;
    std::map<std::tuple<std::uint32_t, Edge, bool>, Nets> known_;
};

/// Whether this event, which is late, now makes the flop wrong.
Term goes_wrong(const Waker& event, std::span<const Waker> all, EventHistory& history, Terms& terms) {
    Term loses = event.is_pulse ? terms.invert(history.shows(event)) : never;
    for (const Waker& earlier : all) {
        // A pulse wins over the clock, whichever comes last.
        if (!earlier.assigns || (event.replaces_all && (event.is_pulse || !earlier.is_pulse))) continue;
        const Term matters = earlier.is_reset ? history.is_over(earlier) : always;
        loses = terms.either(loses, terms.both(history.is_old(earlier), matters));
    }
    return loses == never ? never : terms.both(history.is_new(event), loses);
}

} // namespace

void WakerLists::add(const Thread& thread, std::vector<Waker> wakers) {
    std::erase_if(wakers, [&](const Waker& each) { return terms_.is_constant(each.value); });
    lists.try_emplace(std::move(wakers), Hierarchy::placed(thread.instance, hierarchy_.process(thread).origin));
}

bool WakerLists::assigns_all(const Thread& thread) {
    const Logic& logic = hierarchy_.logic(thread);
    const auto [entry, added] = assigns_all_.try_emplace(&logic);
    if (!added) return entry->second;
    const ModuleLogic& whole = *hierarchy_.instances[thread.instance].logic;
    std::vector<Term> values;
    for (const Write& write : logic.writes) values.push_back(write.value);
    const auto is_kept = [&](const Term& input) {
        const Leaf* leaf = whole.leaf(input);
        return leaf != nullptr && leaf->kind == Leaf::Kind::held;
    };
    return entry->second = std::ranges::none_of(whole.inputs(std::move(values)), is_kept) &&
                           std::ranges::all_of(logic.events, [](const Sense& each) { return each.enable == always; });
}

void WakerLists::add_flop(const Thread& thread, const Term& data, std::span<const std::size_t> others, bool has_pulse) {
    const std::vector<Sense> events = events_.stamped(thread);
    std::vector<Waker> wakers{{.value = events[0].value, .edge = events[0].edge, .replaces_all = assigns_all(thread)}};
    Term rest = data; // If none of the controls so far is active.
    for (const std::size_t index : others) {
        const Sense& event = events[index];
        const bool is_control = hierarchy_.logic(thread).is_control(index);
        const bool is_reset = is_control && terms_.is_constant(events_.assuming(event, true)(rest));
        if (is_control) rest = events_.assuming(event, false)(rest);
        wakers.push_back({event.value, event.edge, has_pulse, is_reset, is_reset || assigns_all(thread)});
    }
    add(thread, std::move(wakers));
}

void WakerLists::add_writers(std::span<const Thread> threads) {
    std::vector<Waker> wakers;
    for (const Thread& thread : threads)
        if (hierarchy_.logic(thread).is_clocked)
            for (const Sense& event : events_.stamped(thread)) wakers.push_back({event.value, event.edge, true});
    add(threads.front(), std::move(wakers));
}

void WakerLists::add_effects() {
    for (const Thread& thread : hierarchy_.threads) {
        const Logic& logic = hierarchy_.logic(thread);
        const auto waits_for_round = [&](const Effect& effect) {
            const Message& message = hierarchy_.module(thread).messages[effect.message];
            return message.ending != Ending::none || message.kind == Message::Kind::cover;
        };
        if (!logic.is_clocked || (logic.entry_writes.empty() && std::ranges::none_of(logic.effects, waits_for_round)))
            continue;
        for (std::size_t index = 0; const Sense& event : events_.stamped(thread))
            if (!logic.is_control(index++)) add(thread, {{event.value, event.edge}});
    }
}

void fail_at_second_runs(const WakerLists& wakers, const LateState& late,
                         const std::function<bool(const Term&)>& is_late,
                         const std::function<Waker(const Waker&)>& root, Events& events, Terms& terms) {
    std::map<std::vector<Waker>, Origin> lists;
    for (const auto& [own, origin] : wakers.lists) {
        std::vector<Waker> list;
        std::ranges::transform(own, std::back_inserter(list), root);
        lists.try_emplace(std::move(list), origin);
    }
    EventHistory history(late, events, terms);
    Netlist& netlist = terms.builder().netlist();
    const std::size_t first_emit = netlist.emits.size();
    Term any = never;
    for (const auto& [list, origin] : lists) {
        terms.builder().set_origin(origin);
        Term wrong = never;
        for (const Waker& event : list)
            if (is_late(event.value)) wrong = terms.either(wrong, goes_wrong(event, list, history, terms));
        if (wrong == never) continue;
        const Term counts = terms.both(wrong, terms.both(late.inactive, terms.invert(late.resuming)));
        const Term failed = events.hidden_latch("$second_run", counts, counts);
        any = terms.either(any, failed);
        netlist.emits.push_back({.ring = ring_named(netlist, display_ring),
                                 .enable = terms.net(failed),
                                 .ending = Ending::failure,
                                 .reason = std::string(reason),
                                 .origin = origin});
    }
    for (Emit& emit : std::span(netlist.emits).subspan(first_emit)) emit.trigger = {terms.net(any), true};
}

} // namespace replay::process
