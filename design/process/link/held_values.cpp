#include "design/process/link/held_values.hpp"

#include <format>

namespace replay::process {
namespace {

/// For each cell, whether a late change reaches it at once, through logic and latches.
std::vector<bool> late_cells(const Netlist& netlist, const LateState& late) {
    // The registers are nodes too, after the cells.
    const auto cells = static_cast<std::uint32_t>(netlist.cells.size());
    std::vector<std::vector<std::uint32_t>> users(cells + netlist.registers.size());
    std::set<std::uint32_t> registers = late.registers;
    for (const Flop& flop : netlist.flops) registers.erase(flop.target.reg);
    std::vector<std::uint32_t> pending;
    for (const std::uint32_t reg : registers) pending.push_back(cells + reg);
    for (std::uint32_t index = 0; index < cells; ++index) {
        const Cell& cell = netlist.cells[index];
        for (const NetId argument : cell.args) users[index_of(argument)].push_back(index);
        if (cell.op == Op::state) users[cells + cell.index].push_back(index);
        if (cell.op == Op::read && late.memories.contains(cell.index)) pending.push_back(index);
    }
    for (const Latch& latch : netlist.latches)
        for (const NetId net : {latch.enable, latch.data}) users[index_of(net)].push_back(cells + latch.target.reg);
    std::vector<bool> marks(users.size());
    while (!pending.empty()) {
        const std::uint32_t node = pending.back();
        pending.pop_back();
        if (!marks[node]) pending.insert(pending.end(), users[node].begin(), users[node].end());
        marks[node] = true;
    }
    marks.resize(cells);
    return marks;
}

class Holder {
public:
    Holder(const LateState& late, Events& events, Terms& terms)
        : late_(late), events_(events), terms_(terms), netlist_(terms.builder().netlist()),
          is_late_(late_cells(netlist_, late)) {
        for (const Latch& latch : netlist_.latches) enables_.emplace(latch.target.reg, latch.enable);
    }

    /// Gives a net the value that it had at the edge.
    void hold(NetId& net, const Trigger& trigger) {
        if (is_late(terms_.term(net))) net = terms_.net(view(opening(trigger))(terms_.term(net)));
    }

    void hold(AsyncLoad& load, const Trigger& trigger) {
        const Term active = terms_.term(load.active);
        const Term value = terms_.term(load.value);
        // The copy by which a pulse is found must follow its net.
        if (terms_.is_constant(active)) return;
        if (is_late(value)) load.value = terms_.net(view(pulse_opening(active))(value));
        if (!is_late(active)) return;
        // A reset acts if it has been active at any time since the edge, and a pulse if it has come at all.
        const Term open = terms_.is_constant(value) ? opening(trigger) : terms_.invert(late_.inactive);
        load.active = terms_.net(since(open, active));
    }

    /// Keeps what a latch with `<=` has assigned, if it closes before the round.
    void hold_lagging(AsyncLoad& load) {
        const Term active = terms_.term(load.active);
        const Term value = terms_.term(load.value);
        if (!is_late(active)) return;
        const Term idle = terms_.invert(late_.inactive);
        if (is_late(value)) load.value = terms_.net(latch("data", terms_.either(idle, active), value));
        load.active = terms_.net(since(idle, active));
    }

    /// The same for a RAM of latches, which can keep only one write. `copy` is the load of its hidden copy.
    void hold_lagging(Memory& memory, const Term& is_on, AsyncLoad& copy, WakerLists& wakers) {
        if (!is_late(terms_.term(copy.value))) return;
        Substitution& held = view(terms_.either(terms_.invert(late_.inactive), is_on));
        const Term all = held(terms_.term(copy.value));
        copy.value = terms_.net(all);
        for (WritePort& port : memory.writes)
            for (NetId* net : {&port.trigger.net, &port.entry, &port.data, &port.mask})
                *net = terms_.net(held(terms_.term(*net)));
        const Term place = terms_.slice(all, memory.width, all.width - memory.width - 1);
        const Term turn = terms_.slice(all, all.width - 1, 1);
        is_late_.resize(netlist_.cells.size());
        if (terms_.is_constant(place) || terms_.is_constant(turn)) return;
        is_late_[place.net] = true;
        wakers.lists.try_emplace({{.value = turn, .replaces_all = true}, {.value = place, .assigns = false}},
                                 memory.origin);
    }

    bool is_late(const Term& term) const { return term.net < is_late_.size() && is_late_[term.net]; }

    /// A gate may pass only the first of two edges, but the latches take the values of the second.
    Waker before_gates(Waker event) {
        if (event.is_pulse || event.is_reset || event.edge == Edge::change || !is_late(event.value)) return event;
        const auto [clock, rises] = root({terms_.net(event.value), event.edge == Edge::rising});
        event.replaces_all &= clock == behind_wires(terms_, event.value);
        event.value = clock;
        event.edge = rises ? Edge::rising : Edge::falling;
        return event;
    }

private:
    bool is_source(const Term& term) const {
        const Cell& cell = terms_.cell(term);
        return cell.op == Op::state || (cell.op == Op::read && late_.memories.contains(cell.index));
    }

    Term latch(std::string_view name, const Term& enable, const Term& data) {
        return events_.hidden_latch(std::format("$held({})", name), enable, data);
    }

    /// Whether `active` has been high at any time since `open` last was.
    Term since(const Term& open, const Term& active) {
        Term& held = resets_[{open.net, active.net}];
        if (!held) held = latch("reset", terms_.either(open, active), active);
        return held;
    }

    Substitution& view(const Term& open) {
        const auto replace = [this, open](const Term& source, const Term& entry) {
            const Cell cell = terms_.cell(source);
            if (!is_source(source)) return terms_.source(cell.op, cell.width, cell.index, entry);
            const std::string name =
                cell.op == Op::state ? netlist_.registers[cell.index].name : netlist_.memories[cell.index].name;
            return latch(name, open, source);
        };
        const auto stays = [this](const Term& term) { return !is_late(term); };
        return views_.try_emplace(open.net, terms_, replace, stays).first->second;
    }

    /// Whether `gate` cannot change while `clock` has this level.
    bool is_steady(const Term& gate, const Term& clock, bool level) {
        if (!is_late(gate)) return true;
        if (terms_.op(gate) != Op::state || enables_.count(terms_.cell(gate).index) != 1) return false;
        return Assumption(terms_, clock, level)(terms_.term(enables_.find(terms_.cell(gate).index)->second)) == never;
    }

    /// The edge before all inverters and clock gates, so that the flops of one clock tree share their latches.
    std::pair<Term, bool> root(const Trigger& trigger) {
        Term clock = behind_wires(terms_, terms_.term(trigger.net));
        bool rises = trigger.rising;
        // Gates may form a ring.
        constexpr int deepest = 64;
        for (int depth = 0; depth < deepest && is_late(clock); ++depth) {
            const auto argument = [&](std::size_t index) {
                return behind_wires(terms_, terms_.argument(clock, index));
            };
            if (terms_.op(clock) == Op::bit_not) {
                clock = argument(0);
                rises = !rises;
                continue;
            }
            if (terms_.op(clock) != (rises ? Op::bit_and : Op::bit_or)) break;
            const auto passes = [&](std::size_t index) {
                return is_steady(argument(1 - index), argument(index), rises);
            };
            const bool first = passes(0);
            const bool second = passes(1);
            if (!first && !second) break;
            clock = argument(first && (!second || !is_late(argument(0))) ? 0 : 1);
        }
        return {clock, rises};
    }

    /// The enable of the latches for a trigger.
    Term opening(const Trigger& trigger) {
        const auto [clock, rises] = root(trigger);
        const Term idle = terms_.invert(late_.inactive);
        if (!is_late(clock)) return idle;
        const Term level = rises ? clock : terms_.invert(clock);
        Term& open = edge_openings_[{clock.net, rises}];
        if (!open) open = terms_.either(idle, terms_.both(level, terms_.invert(latch("clock", late_.resuming, level))));
        return open;
    }

    /// The same for a pulse, which stands for several events. Any of those may be the late one.
    Term pulse_opening(const Term& pulse) {
        const Term idle = terms_.invert(late_.inactive);
        if (!is_late(pulse)) return idle;
        Term& open = pulse_openings_[pulse.net];
        if (open) return open;
        std::vector<Term> sources;
        std::set<std::uint32_t> seen;
        for (std::vector pending{pulse}; !pending.empty();) {
            const Term each = pending.back();
            pending.pop_back();
            if (!is_late(each) || !seen.insert(each.net).second) continue;
            if (is_source(each)) sources.push_back(each);
            for (const NetId argument : terms_.cell(each).args) pending.push_back(terms_.term(argument));
        }
        const Term events = terms_.concat(sources);
        const Term is_new = terms_.invert(terms_.binary(Op::equal, events, latch("events", late_.resuming, events)));
        return open = terms_.either(idle, terms_.both(pulse, is_new));
    }

    const LateState& late_;
    Events& events_;
    Terms& terms_;
    Netlist& netlist_;
    std::vector<bool> is_late_;
    std::multimap<std::uint32_t, NetId> enables_; ///< Of the latches of each register.
    std::map<std::uint32_t, Substitution> views_; ///< By the enable of their latches.
    std::map<std::pair<std::uint32_t, bool>, Term> edge_openings_;
    std::map<std::uint32_t, Term> pulse_openings_;
    std::map<std::pair<std::uint32_t, std::uint32_t>, Term> resets_;
};

} // namespace

void hold_values(const LateState& late, const Lagging& lagging, WakerLists& wakers, Events& events, Terms& terms) {
    Holder holder(late, events, terms);
    Netlist& netlist = terms.builder().netlist();
    std::map<std::uint32_t, std::uint32_t> copied; // The memory of each `$written`.
    for (const auto& [memory, port] : lagging.memories) copied[port.copy] = memory;
    for (Flop& flop : netlist.flops) {
        const bool has_clock = !terms.is_constant(terms.term(flop.trigger.net));
        for (AsyncLoad& load : flop.loads) {
            if (const auto copy = copied.find(flop.target.reg); copy != copied.end())
                holder.hold_lagging(netlist.memories[copy->second], lagging.memories.at(copy->second).is_on, load,
                                    wakers);
            else if (!has_clock && lagging.registers.contains(flop.target.reg))
                holder.hold_lagging(load);
            else
                holder.hold(load, flop.trigger);
        }
        if (has_clock) holder.hold(flop.data, flop.trigger);
    }
    for (std::uint32_t memory = 0; memory < netlist.memories.size(); ++memory) {
        if (lagging.memories.contains(memory)) continue;
        for (WritePort& port : netlist.memories[memory].writes)
            for (NetId* net : {&port.entry, &port.data, &port.mask}) holder.hold(*net, port.trigger);
    }
    for (Tally& tally : netlist.tallies)
        for (NetId* net : {&tally.enable, &tally.key}) holder.hold(*net, tally.trigger);
    // Other emits fire before the delay is over.
    for (Emit& emit : netlist.emits) {
        if (emit.when_settled || emit.ending == Ending::none) continue;
        holder.hold(emit.enable, emit.trigger);
        if (emit.payload) holder.hold(*emit.payload, emit.trigger);
    }
    fail_at_second_runs(wakers, late, std::bind_front(&Holder::is_late, &holder),
                        std::bind_front(&Holder::before_gates, &holder), events, terms);
}

} // namespace replay::process
