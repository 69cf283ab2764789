#include "design/process/link/state.hpp"

#include "design/netlist/contents.hpp"
#include "design/process/link/level_ports.hpp"

#include <algorithm>
#include <format>
#include <numeric>

namespace replay::process {

std::vector<Signal> element_signals(const Hierarchy& hierarchy, std::uint32_t variable) {
    const Variable& declared = hierarchy.declaration(variable);
    std::vector<Signal> signals;
    signals.push_back({.name = hierarchy.name(variable),
                       .numbering = declared.numbering,
                       .origin = hierarchy.origin(variable),
                       .is_signed = declared.is_signed,
                       .dimensions = declared.packed,
                       .type = declared.type});
    for (const Dimension& range : declared.shape.unpacked) {
        std::vector<Signal> inner;
        const std::int64_t step = range.left > range.right ? 1 : -1;
        for (const Signal& outer : signals)
            for (std::int64_t index = range.right; index != range.left + step; index += step)
                inner.emplace_back(outer).name += std::format("[{}]", index);
        signals = std::move(inner);
    }
    return signals;
}

State::State(const Hierarchy& hierarchy, Roles& roles, const Drivers& drivers, Contents& contents, Terms& terms,
             Diagnostics& diagnostics)
    : stamper(hierarchy, drivers, terms, *this),
      blocking(hierarchy, terms, {std::bind_front(&State::clocks, this), std::bind_front(&State::early, this)}),
      events(hierarchy, terms, stamper, blocking), overrides(hierarchy, drivers, terms),
      wakers(hierarchy, events, terms), hierarchy_(hierarchy), roles_(roles), drivers_(drivers), contents_(contents),
      terms_(terms), netlist_(terms.builder().netlist()), diagnostics_(diagnostics) {
    for (const Thread& thread : hierarchy.threads) {
        if (hierarchy.role(thread) != Role::machine || !carries_z(hierarchy, roles.habits, thread)) continue;
        for (const std::uint32_t own : roles.habits[thread].written) {
            const std::uint32_t variable = hierarchy.bound(thread.instance, own);
            if (!hierarchy.declaration(variable).start && !hierarchy.is_memory(variable) &&
                !roles.is_changed_by_logic(variable))
                floating_.insert(variable);
        }
    }
    overrides.add_all(roles.habits, events, stamper, diagnostics);
}

Term State::shared(const Span& bits, Rail rail) {
    const std::uint32_t first = first_register(bits.variable, rail);
    const std::uint32_t width = hierarchy_.declaration(bits.variable).shape.element_width;
    std::vector<Term> parts;
    for (std::uint64_t at = bits.offset, end = at + bits.width; at < end; at += parts.back().width) {
        const auto offset = static_cast<std::uint32_t>(at % width);
        parts.push_back(terms_.slice(terms_.source(Op::state, width, first + static_cast<std::uint32_t>(at / width)),
                                     offset,
                                     static_cast<std::uint32_t>(std::min<std::uint64_t>(width - offset, end - at))));
    }
    return terms_.concat(parts);
}

Term State::sampled(const Span& bits) {
    if (!roles_.lasts()) return {};
    const auto [entry, added] = sampled_.try_emplace(bits.variable);
    if (added) {
        const Span whole{bits.variable, 0, hierarchy_.declaration(bits.variable).shape.width()};
        const Term held = entry->second =
            events.hidden_register(std::format("$sampled({})", hierarchy_.name(bits.variable)),
                                   Bits(static_cast<std::uint32_t>(whole.width)), hierarchy_.origin(bits.variable));
        stamper.later([this, held, whole] {
            samples.push_back({terms_.cell(held).index, terms_.net(stamper.read(whole, Rail::bits))});
        });
    }
    return terms_.slice(entry->second, static_cast<std::uint32_t>(bits.offset), static_cast<std::uint32_t>(bits.width));
}

bool State::is_scratch(std::uint32_t variable) const {
    if (roles_.is_shared(variable)) return hierarchy_.declaration(variable).is_scratch;
    bool is_shared = false;
    for (const Piece& piece : drivers_.pieces(variable)) {
        const Driver& last = piece.drivers.back();
        if (last.write != nullptr && last.write->is_deferred) return false;
        is_shared |= piece.net == NetKind::none && piece.drivers.size() > 1;
    }
    const Variable& declared = hierarchy_.declaration(variable);
    return !declared.is_port && (declared.is_scratch || is_shared);
}

Term State::state(const Piece& piece, Rail rail) {
    if (!has_register(piece, rail)) return terms_.constant(piece.width(), 0);
    const Target bits = target(piece, rail);
    const Term whole = terms_.source(Op::state, netlist_.registers[bits.reg].initial.width(), bits.reg);
    return terms_.slice(whole, bits.offset, piece.width());
}

bool State::is_left_to_harness(std::uint32_t variable) const {
    const Variable& declared = hierarchy_.declaration(variable);
    return has_harness(hierarchy_.design) && declared.net == NetKind::none && !declared.is_scratch &&
           !declared.in_subroutine && !declared.has_handles && !declared.is_event && drivers_.pieces(variable).empty();
}

Term State::undriven(const Span& bits, Rail rail, bool is_read) {
    const Variable& declared = hierarchy_.declaration(bits.variable);
    const bool is_net = declared.net != NetKind::none;
    const auto width = static_cast<std::uint32_t>(bits.width);
    if (roles_.is_shared(bits.variable) && (rail == Rail::bits || keeps_z(bits.variable))) return shared(bits, rail);
    if (rail == Rail::bits && is_left_to_harness(bits.variable)) return shared(bits, rail);
    if (rail == Rail::z) return is_net ? terms_.ones(width) : contents_.get(terms_, bits, &Contents::Planes::floating);
    if (is_read && drivers_.pieces(bits.variable).empty() && !declared.start && !contents_.is_assigned(bits.variable) &&
        !overrides.applies_to(bits.variable)) {
        diagnostics_.warn(
            declared.origin,
            std::format("'{}' is never {}, so it reads as 0", declared.name, is_net ? "driven" : "assigned"),
            is_net ? "undriven nets" : "unassigned variables");
    }
    return is_net ? terms_.constant(width, 0) : contents_.get(terms_, bits);
}

std::uint32_t State::memory(std::uint32_t variable) {
    const auto [index, added] = memories_.try_emplace(variable, static_cast<std::uint32_t>(netlist_.memories.size()));
    if (!added) return index->second;
    const Variable& declared = hierarchy_.declaration(variable);
    const Shape& shape = declared.shape;
    Memory memory{.name = hierarchy_.name(variable),
                  .width = shape.entry_width(),
                  .depth = shape.depth(),
                  .base = std::min(shape.unpacked[0].left, shape.unpacked[0].right),
                  .origin = hierarchy_.origin(variable),
                  .is_signed = declared.is_signed,
                  .dimensions = {shape.unpacked.begin() + 1, shape.unpacked.end()},
                  .type = declared.type,
                  .is_variable = roles_.is_shared(variable)};
    contents_.move_into(memory, variable);
    memory.dimensions.insert(memory.dimensions.end(), declared.packed.begin(), declared.packed.end());
    netlist_.memories.push_back(std::move(memory));
    return index->second;
}

Term State::entry(std::uint32_t variable, const Term& entry) {
    const std::uint32_t index = memory(variable);
    return terms_.source(Op::read, netlist_.memories[index].width, index, entry);
}

void State::add_write_ports() {
    const auto flag = [&] { return started ? started : started = events.hidden_register("$running", Bits(1), {}); };
    for (const LevelPort& level : make_level_ports(hierarchy_, stamper, events, terms_, flag)) {
        const std::uint32_t index = memory(level.variable);
        lagging.memories.emplace(index, level);
        for (const bool rising : {true, false})
            netlist_.memories[index].writes.emplace_back(level.port).trigger.rising = rising;
    }
    for (const bool deferred : {false, true}) {
        for (const Thread& thread : hierarchy_.threads) {
            const Logic& logic = hierarchy_.logic(thread);
            if (logic.entry_writes.empty() || !logic.is_clocked) continue;
            const std::vector<Events::Waking> wakings = events.wakings(thread);
            for (const EntryWrite& write : logic.entry_writes) {
                if (write.is_deferred != deferred) continue;
                const Term mask = events.on_waking(thread, write.mask);
                const NetId entry = terms_.net(events.on_waking(thread, write.entry));
                const NetId data = terms_.net(events.on_waking(thread, write.data));
                const std::uint32_t index = memory(hierarchy_.bound(thread.instance, write.variable));
                for (const auto& [trigger, enable, during] : wakings) {
                    if (during != nullptr && terms_.is_zero((*during)(mask))) continue;
                    const NetId enabled = terms_.net(terms_.both(mask, terms_.replicate(enable, mask.width)));
                    netlist_.memories[index].writes.push_back({trigger, entry, data, enabled});
                }
            }
        }
    }
}

Term State::outside(std::uint32_t number, Rail rail) {
    const Value& value = from_outside[number];
    return rail == Rail::bits ? value.bits : Values(terms_).or_zeros(value.z, value.width());
}

Term State::charge(const Piece& piece, const Term& value, const Term& floating) {
    const std::uint32_t variable = piece.bits.variable;
    const Term held = events.hidden_register(std::format("$charge({})", hierarchy_.name(variable)), Bits(piece.width()),
                                             hierarchy_.origin(variable));
    for (std::uint32_t bit = 0; bit < piece.width(); ++bit) {
        const NetId driven = terms_.net(terms_.invert(terms_.slice(floating, bit, 1)));
        netlist_.latches.push_back({{terms_.cell(held).index, bit}, driven, terms_.net(terms_.slice(value, bit, 1))});
    }
    return terms_.either(value, terms_.both(held, floating));
}

Term State::special(std::uint32_t instance, const Leaf& leaf, std::uint32_t width) {
    switch (leaf.kind) {
    case Leaf::Kind::held: return held({instance, leaf.process}, leaf);
    case Leaf::Kind::busy: {
        const Origin origin = Hierarchy::placed(instance, hierarchy_.process({instance, leaf.process}).origin);
        return events.hidden_register(std::format("$busy({})", hierarchy_.instances[instance].path), Bits(1), origin);
    }
    case Leaf::Kind::time: return time(leaf.index == at_precision ? hierarchy_.design.precision : leaf.index);
    case Leaf::Kind::stale: {
        const Span bits = hierarchy_.bound(instance, leaf.bits);
        if (leaf.rail == Rail::bits)
            diagnostics_.warn(hierarchy_.declaration(bits.variable).origin,
                              "combinational logic may read this variable before it assigns it, so it starts afresh "
                              "each time that logic runs");
        return undriven(bits, leaf.rail, false);
    }
    case Leaf::Kind::after_edge: {
        const Term value = stamper.value(instance, leaf.operand);
        if (terms_.is_constant(value)) return value;
        const Trigger edge = events.trigger(events.stamped({instance, leaf.process})[0]);
        after_edges_.emplace_back(terms_.builder().wire(width), value, edge);
        return terms_.term(std::get<0>(after_edges_.back()));
    }
    default: return past(instance, leaf);
    }
}

/// In units of 10^exponent femtoseconds, to the nearest.
Term State::time(std::uint32_t exponent) {
    const std::uint64_t common = std::gcd(netlist_.tick_femtoseconds, power_of_ten(exponent));
    const auto number = [&](std::uint64_t value) { return Term{value, 64}; };
    const std::uint64_t divisor = power_of_ten(exponent) / common;
    const Term time =
        terms_.binary(Op::multiply, terms_.source(Op::time, 64), number(netlist_.tick_femtoseconds / common));
    if (divisor == 1) return time;
    return terms_.binary(Op::divide, terms_.binary(Op::add, time, number(divisor / 2)), number(divisor));
}

Term State::past(std::uint32_t instance, const Leaf& leaf) {
    const Instance& owner = hierarchy_.instances[instance];
    const std::string name = join_path(leaf.kind == Leaf::Kind::past ? "$past" : "$attempt", owner.path);
    const Term state = events.hidden_register(std::format("{}({})", name, owner.module->texts[leaf.index]),
                                              Bits(leaf.operand.width), Hierarchy::placed(instance, leaf.origin));
    stamper.later([this, instance, &leaf, state] {
        const Sense clock = events.stamped({instance, leaf.process})[0];
        const Term value = stamper.value(instance, leaf.operand);
        const Term gate = terms_.both(stamper.value(instance, leaf.gate), clock.enable);
        terms_.builder().set_origin(Hierarchy::placed(instance, leaf.origin));
        events.clock(state, events.trigger(clock), terms_.mux(gate, state, value));
        if (leaf.kind == Leaf::Kind::past) pasts_[terms_.cell(state).index] = value;
    });
    return state;
}

/// IEEE 1800, 16.5.1: before the first edge, the past is what the initial values give.
void State::set_first_pasts() {
    std::optional<Substitution> at_start;
    const auto set = [&](std::uint32_t reg) {
        if (const auto past = pasts_.extract(reg))
            if (const Term first = (*at_start)(past.mapped()); terms_.is_constant(first))
                netlist_.registers[reg].initial = terms_.bits(first);
    };
    at_start.emplace(terms_, [&](const Term& source, const Term& entry) {
        const std::uint32_t index = terms_.cell(source).index;
        if (terms_.op(source) == Op::state) {
            set(index);
            return terms_.constant(netlist_.registers[index].initial);
        }
        if (terms_.op(source) == Op::read && terms_.is_constant(entry)) {
            const Memory& memory = netlist_.memories[index];
            const auto at = static_cast<std::uint64_t>(terms_.integer(entry, false));
            const std::uint64_t first = at * entry_stride(source.width);
            std::vector<Word> words(words_for(first % word_bits + source.width));
            for (std::size_t word = 0; at < memory.depth && word < words.size(); ++word)
                words[word] = given_word(memory, first / word_bits + word).value;
            return terms_.constant(Bits(source.width, words, first % word_bits));
        }
        return terms_.constant(source.width, 0);
    });
    while (!pasts_.empty()) set(pasts_.begin()->first);
}

/// Each flop on the edge stands for the value that it is about to take.
void State::drive_values_after_edges() {
    if (after_edges_.empty()) return;
    std::multimap<std::uint32_t, std::size_t> flops;
    for (std::size_t index = 0; index < netlist_.flops.size(); ++index)
        flops.emplace(netlist_.flops[index].target.reg, index);
    const auto key = [&](const Trigger& edge) {
        return std::pair(behind_wires(terms_, terms_.term(edge.net)).net, edge.rising);
    };
    std::map<std::pair<std::uint32_t, bool>, Substitution> substitutions;
    for (const auto& [wire, value, edge] : after_edges_) {
        const auto replace = [&, own = key(edge)](const Term& source, const Term& entry) {
            const std::uint32_t index = terms_.cell(source).index;
            if (terms_.op(source) != Op::state)
                return entry ? terms_.source(terms_.op(source), source.width, index, entry) : source;
            Term next = source;
            for (auto [each, end] = flops.equal_range(index); each != end; ++each) {
                const Flop& flop = netlist_.flops[each->second];
                if (key(flop.trigger) != own) continue;
                Term data = terms_.term(flop.data);
                for (const AsyncLoad& load : flop.loads)
                    data = terms_.mux(terms_.term(load.active), data, terms_.term(load.value));
                next = terms_.with_part(next, flop.target.offset, data);
            }
            return next;
        };
        terms_.builder().drive(wire,
                               terms_.net(substitutions.try_emplace(key(edge), terms_, replace).first->second(value)));
    }
}

void State::finish() {
    for (stamper.run_pending(); !unfinished_.empty(); unfinished_.pop_front()) {
        finish_flop(unfinished_.front());
        stamper.run_pending();
    }
    if (roles_.is_timed()) join_loaded_flops();
    drive_values_after_edges();
    set_first_pasts();
}

} // namespace replay::process
