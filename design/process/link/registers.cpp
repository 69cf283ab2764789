// The state that variables hold.
//
// The writers of a piece form a chain, in which each starts from what the one before it has left, so the last to assign
// a bit wins. If they all wait for the same events, the end of the chain is the data of an ordinary flop. Otherwise
// each link counts only under its process's pulse, and the register loads the result whenever any of them runs.
#include "design/process/link/state.hpp"

#include <algorithm>
#include <format>

namespace replay::process {

/// A variable keeps a z only if one of its writers spells one out.
bool State::has_register(const Piece& piece, Rail rail) const {
    return stamper.holds_state(piece) &&
           (rail == Rail::bits || std::ranges::any_of(piece.drivers, [&](const Driver& driver) {
                return driver.write->z && hierarchy_.logic(hierarchy_.threads[driver.thread]).spells_z;
            }));
}

std::uint32_t State::first_register(std::uint32_t variable, Rail rail) {
    const std::uint64_t key = std::uint64_t{variable} << 1 | (rail == Rail::z ? 1 : 0);
    const auto [entry, added] =
        first_registers_.try_emplace(key, static_cast<std::uint32_t>(netlist_.registers.size()));
    const std::uint32_t first = entry->second;
    if (added) declare(variable, rail);
    return first;
}

Target State::target(const Piece& piece, Rail rail) {
    const std::uint32_t variable = piece.bits.variable;
    const std::uint32_t first = first_register(variable, rail);
    const std::uint32_t width = hierarchy_.declaration(variable).shape.element_width;
    return {first + static_cast<std::uint32_t>(piece.bits.offset / width),
            static_cast<std::uint32_t>(piece.bits.offset % width)};
}

/// One register for each element. Those of its bits that hold no state are 0.
void State::declare(std::uint32_t variable, Rail rail) {
    const std::uint32_t width = hierarchy_.declaration(variable).shape.element_width;
    const auto first = static_cast<std::uint32_t>(netlist_.registers.size());
    const bool has_no_signal = rail == Rail::z || is_scratch(variable);
    for (Signal& signal : element_signals(hierarchy_, variable)) {
        if (rail == Rail::z) signal = {.name = std::format("$floating({})", signal.name), .origin = signal.origin};
        netlist_.registers.push_back({signal.name, Bits(width), Bits::ones(width), signal.numbering, signal.origin});
        if (!has_no_signal) continue;
        signal.net =
            terms_.net(terms_.source(Op::state, width, static_cast<std::uint32_t>(netlist_.registers.size() - 1)));
        netlist_.signals.push_back(std::move(signal));
    }
    const auto set_initial = [&](const Span& bits) -> Register& {
        Register& reg = netlist_.registers[first + bits.offset / width];
        const auto offset = static_cast<std::uint32_t>(bits.offset % width);
        const auto get = [&](Contents::Plane plane) { return terms_.bits(contents_.get(terms_, bits, plane)); };
        reg.initial.insert(offset, get(rail == Rail::z ? &Contents::Planes::floating : &Contents::Planes::value));
        if (rail == Rail::bits) reg.defined.insert(offset, get(&Contents::Planes::defined));
        return reg;
    };
    for (std::uint64_t element = 0;
         (roles_.is_shared(variable) || is_left_to_harness(variable)) && first + element < netlist_.registers.size();
         ++element)
        set_initial({variable, element * width, width});
    for (const Piece& piece : drivers_.pieces(variable)) {
        if (!has_register(piece, rail)) continue;
        const Register& reg = set_initial(piece.bits);
        const auto offset = static_cast<std::uint32_t>(piece.bits.offset % width);
        const Driver& writer = piece.drivers[0];
        if (rail == Rail::bits && !writer.write->is_deferred &&
            hierarchy_.logic(hierarchy_.threads[writer.thread]).is_clocked)
            blocking.add({static_cast<std::uint32_t>(&reg - netlist_.registers.data()), offset}, piece);
        stamper.later([this, &piece, rail] { connect(piece, rail); });
    }
}

bool State::share_events(const Piece& piece) {
    const Thread& first = hierarchy_.threads[piece.drivers[0].thread];
    const Logic& logic = hierarchy_.logic(first);
    const auto has_iff = [](const Sense& event) { return event.enable != always; };
    if (!logic.is_clocked || (logic.events.size() > 1 && std::ranges::any_of(logic.events, has_iff))) return false;
    if (piece.drivers.size() == 1) return true;
    if (const auto known = shares_events_.find(&piece); known != shares_events_.end()) return known->second;
    const std::vector<Sense> common = events.stamped(first);
    const bool all = std::ranges::all_of(piece.drivers, [&](const Driver& driver) {
        const Thread& thread = hierarchy_.threads[driver.thread];
        return std::ranges::equal(common, events.stamped(thread), [&](const Sense& a, const Sense& b) {
            return a.value == b.value && a.edge == b.edge && (common.size() == 1 || !has_iff(b));
        });
    });
    return shares_events_.try_emplace(&piece, all).first->second;
}

/// What the piece is once the first so many of its writers have had their turn.
Term State::after(const Piece& piece, Rail rail, std::size_t writers) {
    if (writers == 0) return state(piece, rail);
    const Driver& driver = piece.drivers[writers - 1];
    const Thread& thread = hierarchy_.threads[driver.thread];
    const Logic& logic = hierarchy_.logic(thread);
    const Term runs =
        share_events(piece) ? stamper.value(thread.instance, logic.events[0].enable) : events.pulse(thread);
    const Term written = stamper.value(thread.instance, driver.write->written);
    const Term value = blocking.seen_by(thread, stamper.driven(piece, driver, rail));
    if (runs == always && written == always) return value;
    const Term before = after(piece, rail, writers - 1);
    terms_.builder().set_origin(Hierarchy::placed(thread.instance, logic.process->origin));
    return terms_.mux(terms_.both(runs, written), before, value);
}

Term State::held(const Thread& thread, const Leaf& leaf) {
    std::vector<Term> parts;
    drivers_.for_parts(hierarchy_.bound(thread.instance, leaf.bits), [&](const Span& bits, const Piece* piece) {
        const std::span<const Driver> writers = piece == nullptr ? std::span<const Driver>() : piece->drivers;
        const auto own = std::ranges::find_if(writers, [&](const Driver& driver) {
            const Thread& other = hierarchy_.threads[driver.thread];
            return driver.write != nullptr && driver.write->is_deferred == leaf.is_deferred &&
                   other.instance == thread.instance && other.process == thread.process;
        });
        if (own == writers.end() || own == writers.begin() || !stamper.holds_state(*piece))
            return parts.push_back(stamper.read(bits, leaf.rail));
        const Term before = after(*piece, leaf.rail, static_cast<std::size_t>(own - writers.begin()));
        parts.push_back(terms_.slice(before, static_cast<std::uint32_t>(bits.offset - piece->bits.offset),
                                     static_cast<std::uint32_t>(bits.width)));
    });
    return terms_.concat(parts);
}

std::vector<Term> State::clocks(const Thread& thread) {
    const Logic& logic = hierarchy_.logic(thread);
    std::vector<Term> nets;
    for (std::size_t index = 0; index < logic.events.size(); ++index)
        if (!logic.is_control(index)) nets.push_back(stamper.value(thread.instance, logic.events[index].value));
    return nets;
}

Term State::early(const Piece& piece) {
    const auto writers =
        std::ranges::count_if(piece.drivers, [](const Driver& each) { return !each.write->is_deferred; });
    const Term result = after(piece, Rail::bits, static_cast<std::size_t>(writers));
    if (!share_events(piece)) return result;
    const Term runs = events.pulse(hierarchy_.threads[piece.drivers[0].thread]);
    return terms_.mux(runs, state(piece, Rail::bits), result);
}

void State::check_writers(const Piece& piece) {
    const Variable& declared = hierarchy_.declaration(piece.bits.variable);
    const std::uint32_t first = piece.drivers[0].thread;
    const auto other =
        std::ranges::find_if(piece.drivers, [&](const Driver& driver) { return driver.thread != first; });
    if (other == piece.drivers.end() || declared.in_subroutine || declared.origin.line == 0) return;
    const auto process = [&](std::uint32_t thread) { return hierarchy_.logic(hierarchy_.threads[thread]).process; };
    const std::string places = std::format("{} and {}", diagnostics_.place(process(first)->origin),
                                           diagnostics_.place(process(other->thread)->origin));
    const auto is_continuous = [&](const Driver& driver) {
        return process(driver.thread)->kind == Process::Kind::continuous;
    };
    if (std::ranges::any_of(piece.drivers, is_continuous)) {
        diagnostics_.error(declared.origin,
                           std::format("the variable '{}' has a continuous driver and another, at {}; make "
                                       "it a net, or assign it in one place",
                                       declared.name, places));
    } else {
        diagnostics_.warn(declared.origin,
                          std::format("several processes assign '{}', at {}; when they run together, the "
                                      "later in the source wins",
                                      declared.name, places),
                          "variables with several writers");
    }
}

void State::connect(const Piece& piece, Rail rail) {
    diagnostics_.at = hierarchy_.origin(piece.bits.variable);
    check_writers(piece);
    const Thread& thread = hierarchy_.threads[piece.drivers[0].thread];
    const Target bits = target(piece, rail);
    if (share_events(piece)) {
        const Term data = after(piece, rail, piece.drivers.size());
        events.stamped(thread);
        unfinished_.push_back(
            {bits, thread, state(piece, rail), data, roles_.lasts() && roles_.is_shared(piece.bits.variable)});
        return;
    }
    const auto is_first = [&](const Driver& driver) { return driver.thread == piece.drivers[0].thread; };
    if (!hierarchy_.logic(thread).is_clocked && !drivers_.is_event_driven(thread, &piece) &&
        std::ranges::all_of(piece.drivers, is_first)) {
        Term enable = never;
        Term data;
        for (const Driver& driver : piece.drivers) {
            const Term written = stamper.value(thread.instance, driver.write->written);
            const Term value = stamper.driven(piece, driver, rail);
            data = data ? terms_.mux(written, data, value) : value;
            enable = terms_.either(enable, written);
        }
        if (!drivers_.lags(piece)) return netlist_.latches.push_back({bits, terms_.net(enable), terms_.net(data)});
        lagging.registers.insert(bits.reg);
        netlist_.flops.push_back(
            {bits, {terms_.net(never), true}, terms_.net(data), {{terms_.net(enable), terms_.net(data)}}});
        return;
    }
    Term runs = never;
    std::vector<Thread> writers;
    for (const Driver& driver : piece.drivers) {
        const Term own = events.pulse(writers.emplace_back(hierarchy_.threads[driver.thread]));
        runs = terms_.either(runs, own);
    }
    wakers.add_writers(writers);
    const NetId data = terms_.net(after(piece, rail, piece.drivers.size()));
    netlist_.flops.push_back({bits, {terms_.net(never), true}, data, {{terms_.net(runs), data}}});
}

/// With one control that loads a constant, its level and its edge do the same, and the level needs no hidden state.
/// They differ only if something else writes the flop while the control is active.
void State::finish_flop(const Unfinished& unfinished) {
    const auto& [bits, thread, state, whole, is_shared] = unfinished;
    const std::vector<Sense> all = events.stamped(thread);
    std::vector<std::size_t> live;
    for (std::size_t index = 1; index < all.size(); ++index) {
        const Term level = behind_wires(terms_, all[index].value);
        if (!terms_.is_constant(level) || level == (all[index].edge == Edge::rising ? always : never))
            live.push_back(index);
    }
    Flop flop{.target = bits, .trigger = events.trigger(all[0]), .data = terms_.net(whole)};
    bool needs_pulse = !live.empty();
    if (!is_shared && live.size() == 1 && live[0] <= hierarchy_.logic(thread).controls) {
        const Sense& control = all[live[0]];
        const Term loaded = events.assuming(control, true)(whole);
        needs_pulse = loaded != state && !terms_.is_constant(loaded);
        if (terms_.is_constant(loaded)) {
            flop.data = terms_.net(events.assuming(control, false)(whole));
            terms_.builder().set_origin(Hierarchy::placed(thread.instance, hierarchy_.logic(thread).process->origin));
            const Term active = control.edge == Edge::rising ? control.value : terms_.invert(control.value);
            flop.loads = {{terms_.net(active), terms_.net(loaded)}};
        }
    }
    if (needs_pulse) flop.loads = {{terms_.net(events.pulse(thread, 1)), flop.data}};
    if (flop.loads.empty()) live.clear();
    if (wakers.are_needed) wakers.add_flop(thread, whole, live, needs_pulse);
    netlist_.flops.push_back(std::move(flop));
}

/// A model of a RAM may have a block for each bit of its words. Neighbours that load together make one flop.
void State::join_loaded_flops() {
    std::vector<Flop>& flops = netlist_.flops;
    const NetId no_clock = terms_.net(never);
    const auto only_loads = [&](const Flop& flop) {
        return flop.trigger.net == no_clock && flop.loads.size() == 1 && flop.loads[0].value == flop.data;
    };
    const auto adjoin = [&](const Flop& low, const Flop& high) {
        return only_loads(low) && only_loads(high) && low.loads[0].active == high.loads[0].active &&
               low.target.reg == high.target.reg && low.target.offset + netlist_.width(low.data) == high.target.offset;
    };
    std::vector<Flop> joined;
    for (std::size_t first = 0, end = 1; first < flops.size(); first = end++) {
        std::vector parts{terms_.term(flops[first].data)};
        for (; end < flops.size() && adjoin(flops[end - 1], flops[end]); ++end)
            parts.push_back(terms_.term(flops[end].data));
        Flop& flop = joined.emplace_back(std::move(flops[first]));
        if (parts.size() == 1) continue;
        terms_.builder().set_origin(netlist_.cell(flop.data).origin);
        flop.loads[0].value = flop.data = terms_.net(terms_.concat(parts));
    }
    flops = std::move(joined);
}

} // namespace replay::process
