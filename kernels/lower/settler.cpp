#include "kernels/lower/settler.hpp"

#include "kernels/lower/operations.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace replay::kernels {
namespace {

constexpr std::uint32_t most_unrolled_rounds = 40;
constexpr std::uint32_t most_unrolled_passes = 4;

bool act_together(const Flop& a, const Flop& b) {
    return a.trigger.net == b.trigger.net && a.trigger.rising == b.trigger.rising &&
           std::ranges::equal(a.loads, b.loads, {}, &AsyncLoad::active, &AsyncLoad::active);
}

/// For each register, whether flops that act together are all that changes it within a round.
std::vector<bool> whole_registers(const Netlist& netlist) {
    std::vector<bool> is_whole(netlist.registers.size(), true);
    std::vector<const Flop*> known(is_whole.size());
    for (const Flop& flop : netlist.flops)
        if (const Flop* other = std::exchange(known[flop.target.reg], &flop);
            other != nullptr && !act_together(flop, *other))
            is_whole[flop.target.reg] = false;
    for (const Latch& latch : netlist.latches) is_whole[latch.target.reg] = false;
    return is_whole;
}

} // namespace

Settler::Settler(Machine& machine, Effects& effects, const PlacedDesign& design)
    : machine_(machine), as_(machine.assembler()), effects_(effects), netlist_(design.netlist),
      domains_(design.domains), acts_(as_.flag(true)), round_turns_(machine.add_slot()),
      pass_turns_(machine.add_slot()), latch_notes_(machine.add_notes(netlist_.latches.size())),
      flop_notes_(machine.add_notes(netlist_.flops.size())),
      is_whole_(as_.program().has_strobes ? whole_registers(netlist_) : std::vector<bool>(netlist_.registers.size())) {
    std::vector<std::size_t> group_of(is_whole_.size(), SIZE_MAX);
    for (std::uint32_t i = 0; i < netlist_.flops.size(); ++i) {
        const std::uint32_t reg = netlist_.flops[i].target.reg;
        if (!is_whole_[reg] || group_of[reg] == SIZE_MAX) {
            group_of[reg] = flop_groups_.size();
            flop_groups_.emplace_back();
        }
        flop_groups_[group_of[reg]].push_back(i);
    }
    for (std::vector<std::uint32_t>& group : flop_groups_)
        std::ranges::sort(group, {}, [&](std::uint32_t i) { return netlist_.flops[i].target.offset; });
    for (std::size_t i = 0; i < domains_.nets.size(); ++i) levels_.push_back(machine.add_slot());
    for (const Slot turns : {round_turns_, pass_turns_}) machine.set(turns, {as_.word(0), word_bits});
}

Value Settler::held(const Target& target, std::uint32_t width) const {
    return machine_[static_cast<Slot>(target.reg)].slice(target.offset, width);
}

void Settler::assign(const Target& target, const Value& value) {
    const auto slot = static_cast<Slot>(target.reg);
    machine_.set(slot, machine_[slot].with(target.offset, value));
}

void Settler::update(const Target& target, const Value& value, Outcome& outcome) {
    Value before = held(target, value.width());
    if (before == value) return;
    assign(target, value);
    outcome.changes.push_back({.reg = target.reg, .before = std::move(before), .after = value});
}

Value Settler::latch_inputs(const Latch& latch) {
    Value inputs(as_.both(acts_, machine_.flag(latch.enable)), 1);
    if (as_.possible(to_flag(as_, inputs)) != 0) inputs.append(machine_.value(latch.data));
    return inputs;
}

Value Settler::load_inputs(const Flop& flop) {
    Value inputs;
    for (const AsyncLoad& load : flop.loads)
        inputs.append({as_.both(acts_, machine_.flag(load.active)), 1}).append(machine_.value(load.value));
    return inputs;
}

void Settler::note_latches() {
    for (std::uint32_t i = 0; i < netlist_.latches.size(); ++i)
        machine_.note(latch_notes_ + i) = latch_inputs(netlist_.latches[i]);
}

void Settler::assume_settled() {
    note_latches();
    for (const std::uint32_t i : domains_.loaded_flops) machine_.note(flop_notes_ + i) = load_inputs(netlist_.flops[i]);
    for (std::size_t i = 0; i < levels_.size(); ++i) machine_.set(levels_[i], {machine_.flag(domains_.nets[i]), 1});
}

void Settler::apply(bool to_clocks, const std::function<void()>& change) {
    const Effects::Watched before = look_ ? Effects::Watched() : effects_.watch();
    change();
    settle(to_clocks);
    if (!look_) effects_.emit_settled(before, as_.flag(true), as_.flag(!to_clocks));
    take_samples(as_.flag(true));
}

void Settler::take_samples(Ref condition) {
    if (!netlist_.runs_processes()) return;
    std::vector<Value> values;
    for (const Processes::Sample& sample : netlist_.processes->samples) values.push_back(machine_.value(sample.net));
    for (std::size_t i = 0; i < values.size(); ++i) {
        const Target target{.reg = netlist_.processes->samples[i].reg};
        assign(target, lower_mux(as_, condition, values[i], held(target, values[i].width())));
    }
}

void Settler::round_if(Ref condition, NotedEdges* noted) {
    const Ref always = std::exchange(acts_, condition);
    take_edges(false, noted);
    acts_ = always;
}

Ref Settler::has_pending_load() {
    std::map<Ref, Ref> differences; // By the flag under which they count, which then needs one test.
    for (const std::uint32_t index : domains_.loaded_flops) {
        const Flop& flop = netlist_.flops[index];
        Ref earlier = as_.flag(false);
        for (const AsyncLoad& load : flop.loads) {
            const Ref active = machine_.flag(load.active);
            const Ref differs =
                as_.invert(lower_equal(as_, machine_.value(load.value), held(flop.target, netlist_.width(flop.data))));
            Ref& any = differences.try_emplace(as_.both(active, as_.invert(earlier)), differs).first->second;
            any = as_.either(any, differs);
            earlier = as_.either(earlier, active);
        }
    }
    Ref pending = as_.flag(false);
    for (const auto& [active, differs] : differences)
        pending = as_.either(pending, as_.select(active, differs, as_.flag(false)));
    return pending;
}

void Settler::settle(bool after_clocks) {
    if (round(after_clocks).still() && !after_clocks) return;
    const bool looped = repeat(
        {.limit = domains_.round_limit, .most_unrolled = most_unrolled_rounds, .turns = round_turns_, .step = [this] {
             return round(false);
         }});
    if (looped) assume_settled();
}

bool Settler::settle_latches() {
    if (latch_pass().still()) return false;
    const bool looped = repeat(
        {.limit = domains_.pass_limit, .most_unrolled = most_unrolled_passes, .turns = pass_turns_, .step = [this] {
             return latch_pass();
         }});
    if (looped) note_latches();
    return looped;
}

bool Settler::repeat(const Repetition& repetition) {
    const Machine::Snapshot start = machine_.snapshot();
    const std::size_t most_instructions = start.mark.instructions + 50'000 + 10 * netlist_.cells.size();
    for (std::uint32_t i = 1; i < repetition.most_unrolled && as_.program().code.size() < most_instructions; ++i) {
        if (repetition.step().still()) return false;
    }
    machine_.restore(start);
    machine_.set(repetition.turns, {as_.word(repetition.limit - 1), word_bits});
    machine_.loop(repetition.limit, [&] { return loop_turn(repetition); });
    machine_.set(repetition.turns, {as_.word(0), word_bits});
    return true;
}

Ref Settler::loop_turn(const Repetition& repetition) {
    Outcome outcome = repetition.step();
    std::ranges::stable_sort(outcome.changes, std::greater(), &Change::reg);
    Ref changed = outcome.wrote.value_or(as_.flag(false));
    Ref lowest = as_.word(UINT32_MAX);
    for (const Change& change : outcome.changes) {
        const Ref differs = as_.invert(lower_equal(as_, change.before, change.after));
        changed = as_.either(changed, differs);
        lowest = as_.select(differs, as_.word(change.reg), lowest);
    }
    const Ref left = as_.op(Code::subtract, to_word(as_, machine_[repetition.turns]), 1);
    machine_.set(repetition.turns, {left, word_bits});
    effects_.fail_to_settle(as_.both(changed, as_.invert(as_.test(left))), lowest);
    return as_.both(changed, as_.invert(effects_.stuck()));
}

Settler::Outcome Settler::latch_pass() {
    Outcome outcome;
    for (std::uint32_t i = 0; i < netlist_.latches.size(); ++i) {
        const Latch& latch = netlist_.latches[i];
        const Value inputs = latch_inputs(latch);
        if (std::exchange(machine_.note(latch_notes_ + i), inputs) == inputs || inputs.width() == 1) continue;
        const Value data = inputs.slice(1, inputs.width() - 1);
        update(latch.target, lower_mux(as_, to_flag(as_, inputs), data, held(latch.target, data.width())), outcome);
    }
    return outcome;
}

std::vector<std::pair<Target, Value>> Settler::read_flops(const std::function<Ref(const Trigger&)>& fired) {
    std::vector<std::pair<Target, Value>> updates;
    for (const std::vector<std::uint32_t>& group : flop_groups_) {
        const Flop& first = netlist_.flops[group[0]];
        const Ref edge = fired(first.trigger);
        bool same_loads = true;
        for (const std::uint32_t i : group) {
            const Value loads = load_inputs(netlist_.flops[i]);
            same_loads &= std::exchange(machine_.note(flop_notes_ + i), loads) == loads;
        }
        if (as_.possible(edge) == 0 && same_loads) continue;
        const Target target{.reg = first.target.reg};
        const Value before = machine_[static_cast<Slot>(target.reg)];
        const bool is_whole = is_whole_[target.reg];
        const auto value_of = [&](const auto& net_of) {
            if (!is_whole) return Value(machine_.value(net_of(first)));
            Value whole;
            for (const std::uint32_t i : group) {
                const Flop& flop = netlist_.flops[i];
                whole.append(before.slice(whole.width(), flop.target.offset - whole.width()))
                    .append(machine_.value(net_of(flop)));
            }
            return whole.append(before.slice(whole.width(), before.width() - whole.width()));
        };
        const Value kept = is_whole ? before : held(first.target, netlist_.width(first.data));
        Value next = kept;
        if (as_.possible(edge) != 0)
            next = lower_mux(as_, edge, value_of([](const Flop& flop) { return flop.data; }), next);
        for (std::size_t load = first.loads.size(); load-- > 0;) {
            // No edge comes in a round that does not act. With a strobe, a unit that is held in reset can sleep.
            const Ref active = machine_.flag(first.loads[load].active);
            const Value value = value_of([&](const Flop& flop) { return flop.loads[load].value; });
            next = as_.program().has_strobes
                       ? lower_mux(as_, active, lower_mux(as_, as_.strobe(acts_), value, kept), next)
                       : lower_mux(as_, as_.both(acts_, active), value, next);
        }
        updates.emplace_back(is_whole ? target : first.target, std::move(next));
    }
    return updates;
}

Settler::Outcome Settler::round(bool latches_last) {
    latches_last &= !netlist_.runs_processes();
    if (!latches_last) settle_latches();
    if (look_) look_();
    return take_edges(latches_last);
}

Settler::Outcome Settler::take_edges(bool latches_last, NotedEdges* noted) {
    const Ref looks = noted != nullptr ? as_.either(acts_, noted->adds) : acts_;
    std::vector<std::array<Ref, 2>> turned(levels_.size());
    std::vector<std::array<Ref, 2>> edges(levels_.size());
    for (std::size_t i = 0; i < levels_.size(); ++i) {
        const Ref before = to_flag(as_, machine_[levels_[i]]);
        const Ref now = machine_.flag(domains_.nets[i]);
        for (const std::size_t level : {1, 0}) {
            Ref edge = turned[i].at(level) =
                level == 1 ? as_.both(as_.invert(before), now) : as_.both(before, as_.invert(now));
            if (noted != nullptr) {
                Ref& flag = noted->flags[i].at(level);
                const Ref waits = as_.either(flag, as_.both(edge, noted->adds));
                edge = as_.either(edge, flag);
                flag = as_.select(waits, as_.invert(acts_), as_.flag(false));
            }
            // What decides whether the round acts comes last, so that a clock which stands still never looks at that.
            edges[i].at(level) = as_.strobe(as_.both(edge, acts_), true);
        }
        const Ref turns = as_.constant_of(looks) ? looks : as_.both(as_.op(Code::bit_xor, before, now), looks);
        machine_.set(levels_[i], {as_.select(turns, now, before), 1});
    }
    const auto among = [&](const std::vector<std::array<Ref, 2>>& flags, const Trigger& trigger) {
        return flags[domains_.domain_of[index_of(trigger.net)]][trigger.rising ? 1 : 0];
    };
    const Effects::Fired fired = [&](const Trigger& trigger) { return among(edges, trigger); };
    const Effects::Fired prints = [&](const Trigger& trigger) {
        return noted != nullptr ? as_.strobe(as_.both(among(turned, trigger), looks), true) : fired(trigger);
    };

    Outcome outcome;
    const std::vector<std::pair<Target, Value>> updates = read_flops(fired);
    std::vector<std::vector<PortWrite>> writes(netlist_.memories.size());
    for (std::size_t memory = 0; memory < writes.size(); ++memory) {
        for (const WritePort& port : netlist_.memories[memory].writes) {
            const Ref edge = fired(port.trigger);
            if (as_.possible(edge) == 0) continue;
            writes[memory].push_back(
                {edge, machine_.value(port.entry), machine_.value(port.data), machine_.value(port.mask)});
            outcome.wrote = as_.either(outcome.wrote.value_or(edge), edge);
        }
    }
    if (!look_) effects_.emit(fired, prints);

    if (latches_last) settle_latches();
    for (std::uint32_t memory = 0; memory < writes.size(); ++memory) {
        if (!writes[memory].empty() && !look_) effects_.write(memory, writes[memory]);
        for (const PortWrite& write : look_ ? std::span(writes[memory]) : std::span<PortWrite>())
            machine_.pretend_store(memory, as_.both(write.fired, lower_any(as_, write.mask)));
    }
    for (const auto& [target, value] : updates) update(target, value, outcome);
    return outcome;
}

} // namespace replay::kernels
