#include "design/process/link/effects.hpp"

#include "design/netlist/append.hpp"
#include "design/netlist/reserved_names.hpp"
#include "design/process/link/messages.hpp"

#include <algorithm>
#include <array>
#include <format>

namespace replay::process {
namespace {

class Effects {
public:
    Effects(const Hierarchy& hierarchy, const Drivers& drivers, NetId cycle_clock, State& state, Terms& terms,
            Diagnostics& diagnostics)
        : hierarchy_(hierarchy), drivers_(drivers), each_cycle_{cycle_clock, true}, stamper_(state.stamper),
          events_(state.events), terms_(terms), netlist_(terms.builder().netlist()), diagnostics_(diagnostics) {}

    Term add_all(std::span<const EarlyEffect> early, bool has_finals) {
        for (const EarlyEffect& effect : early) {
            terms_.builder().set_origin(Hierarchy::placed(effect.instance, effect.origin));
            std::vector<Term> values;
            for (const Bits& value : effect.values) values.push_back(terms_.constant(value));
            add(effect.instance,
                {effect.message, effect.origin, terms_.equals(terms_.source(Op::cycle, 64), 0), values}, {});
        }
        std::vector<Thread> finals;
        for (const Thread& thread : hierarchy_.threads) {
            const Logic& logic = hierarchy_.logic(thread);
            if (logic.effects.empty()) continue;
            if (logic.process->kind == Process::Kind::final)
                finals.push_back(thread);
            else
                add_process(thread);
        }
        for (std::uint32_t variable = 0; variable < hierarchy_.variables(); ++variable)
            for (const Piece& piece : drivers_.pieces(variable))
                if (piece.net != NetKind::none) check_net(piece);
        return finals.empty() && !has_finals ? never : add_finals(finals);
    }

private:
    const Message& message_of(std::uint32_t instance, const Effect& effect) const {
        return hierarchy_.instances[instance].module->messages[effect.message];
    }

    Effect stamped(const Thread& thread, Effect effect) {
        effect.enable = events_.on_waking(thread, effect.enable);
        if (effect.enable != never)
            for (Term& value : effect.values)
                value = effect.is_strobe ? stamper_.value(thread.instance, value) : events_.on_waking(thread, value);
        terms_.builder().set_origin(Hierarchy::placed(thread.instance, effect.origin));
        return effect;
    }

    /// Looking at a settled design tells when a list has changed only if the message shows all that is listed.
    bool needs_events(const Thread& thread, const Effect& effect) const {
        const Logic& logic = hierarchy_.logic(thread);
        const Message& message = message_of(thread.instance, effect);
        if (logic.is_clocked || drivers_.is_event_driven(thread)) return true;
        return message.kind == Message::Kind::print && message.ending == Ending::none &&
               std::ranges::any_of(logic.events, [&](const Sense& event) {
                   return std::ranges::count(effect.values, event.value) == 0;
               });
    }

    void add_process(const Thread& thread) {
        std::vector<Events::Waking> wakings;
        for (const Effect& own : hierarchy_.logic(thread).effects) {
            Effect effect = stamped(thread, own);
            const Term enable = effect.enable;
            if (enable == never && message_of(thread.instance, own).kind != Message::Kind::cover) continue;
            if (!needs_events(thread, own)) {
                add(thread.instance, effect, {});
                continue;
            }
            if (wakings.empty()) wakings = events_.wakings(thread);
            if (effect.is_strobe && hierarchy_.logic(thread).is_clocked) {
                add_strobe(thread, effect, wakings[0]);
                continue;
            }
            std::optional<std::uint32_t> cover;
            for (const Events::Waking& waking : wakings) {
                if (waking.during != nullptr && (*waking.during)(enable) == never) continue;
                effect.enable = terms_.both(enable, waking.enable);
                add(thread.instance, effect, waking.trigger, &cover);
            }
        }
    }

    void add_strobe(const Thread& thread, Effect effect, const Events::Waking& clock) {
        const std::string scope = scope_of(hierarchy_, thread.instance, message_of(thread.instance, effect));
        const Term asked = events_.hidden_register(std::format("$strobe({})", scope), Bits(1),
                                                   Hierarchy::placed(thread.instance, effect.origin));
        events_.clock(asked, clock.trigger, terms_.both(effect.enable, clock.enable));
        effect.enable = asked;
        add(thread.instance, effect, events_.late_clock(thread));
    }

    /// With no trigger, it acts when the design has settled. `cover` keeps a cover point's number for its other
    /// triggers.
    void add(std::uint32_t instance, const Effect& effect, const std::optional<Trigger>& trigger,
             std::optional<std::uint32_t>* cover = nullptr) {
        const Message& message = message_of(instance, effect);
        Emit emit{.trigger = trigger.value_or(each_cycle_),
                  .enable = terms_.net(effect.enable),
                  .ending = message.ending,
                  .reason = message.reason,
                  .origin = Hierarchy::placed(instance, effect.origin),
                  .when_settled = !trigger};
        if (message.kind == Message::Kind::cover) {
            const std::uint32_t point =
                cover != nullptr && *cover ? **cover : add_cover_point(instance, message, emit.origin);
            if (cover != nullptr) *cover = point;
            netlist_.tallies.push_back({0, emit.trigger, emit.enable, terms_.net(terms_.constant(word_bits, point))});
            return;
        }
        add_emit(std::move(emit), instance, message, effect.values);
    }

    void add_emit(Emit emit, std::uint32_t instance, const Message& message, std::span<const Term> values) {
        if (const Term payload = set_text(emit, hierarchy_, instance, message, values, terms_))
            emit.payload = terms_.net(payload);
        const bool is_warning = message.kind == Message::Kind::warning;
        emit.ring = ring_named(netlist_, is_warning ? warning_ring : display_ring);
        netlist_.rings[emit.ring].printed = !is_warning;
        netlist_.emits.push_back(std::move(emit));
    }

    std::uint32_t add_cover_point(std::uint32_t instance, const Message& message, const Origin& origin) {
        if (netlist_.tables.empty()) netlist_.tables.push_back({std::string(cover_table), {{"point", word_bits}}});
        const std::string scope = scope_of(hierarchy_, instance, message);
        const std::string name = message.reason.empty() ? join_path(scope, "cover") : scope;
        const std::uint32_t repeat = cover_names_[name]++;
        netlist_.covers.push_back(
            {hierarchy_.qualified(repeat == 0 ? name : std::format("{}${}", name, repeat)), origin});
        return static_cast<std::uint32_t>(netlist_.covers.size() - 1);
    }

    /// Whether a bit may have another strength than a gate's, also by way of switches.
    bool may_be_weak(const Driver& reader, int depth = 0) const {
        constexpr int deepest = 8;
        const Span from =
            hierarchy_.bound(hierarchy_.threads[reader.thread].instance, drivers_.switch_of(reader)->from);
        bool is_weak = false;
        drivers_.for_parts(from, [&](const Span&, const Piece* input) {
            is_weak = input != nullptr && std::ranges::any_of(input->drivers, [&](const Driver& each) {
                          const Switch* gate = drivers_.switch_of(each);
                          return std::min(each.zero, each.one) < Strength::outside ||
                                 (gate != nullptr &&
                                  (gate->is_resistive || (depth < deepest && may_be_weak(each, depth + 1))));
                      });
        });
        return is_weak;
    }

    void check_switch(const Piece& piece, const Driver& driver) {
        const Switch* gate = drivers_.switch_of(driver);
        if (gate == nullptr) return;
        const Origin& origin = hierarchy_.process(hierarchy_.threads[driver.thread]).origin;
        if (gate->kind == Switch::Kind::two_way && piece.net == NetKind::trireg)
            diagnostics_.error(origin, "a trireg net cannot share its charge through this switch; use a MOS switch");
        if (gate->kind == Switch::Kind::delayed && piece.drivers.size() > 1 && may_be_weak(driver))
            diagnostics_.error(origin, "a switch with a delay cannot pass a weak value to a net with other drivers; "
                                       "delay its control");
    }

    /// Each of the strongest drivers that are on where they disagree has a message of its own, at its own line.
    void check_net(const Piece& piece) {
        for (const Driver& driver : piece.drivers) check_switch(piece, driver);
        if (piece.drivers.size() == 1) return;
        Term contended = stamper_.resolve(piece).contended;
        if (terms_.is_zero(contended)) return;
        std::map<Strength, std::vector<std::pair<std::size_t, Term>>, std::greater<>> levels; // Who drives which bits.
        int always_on = 0;
        for (std::size_t index = 0; index < piece.drivers.size(); ++index) {
            const Driver& driver = piece.drivers[index];
            for (const auto& [strength, level] : stamper_.levels(piece, driver))
                levels[strength].emplace_back(index, terms_.either(level.first, level.second));
            if (std::min(driver.zero, driver.one) >= Strength::strong && drivers_.switch_of(driver) == nullptr &&
                terms_.is_zero(stamper_.driven(piece, driver, Rail::z)))
                ++always_on;
        }
        std::vector takes_part(piece.drivers.size(), never);
        for (const auto& [strength, drivers] : levels) {
            const Term open = contended;
            for (const auto& [index, bits] : drivers) {
                takes_part[index] = terms_.either(takes_part[index], terms_.any(terms_.both(open, bits)));
                contended = terms_.both(contended, terms_.invert(bits));
            }
        }
        for (std::size_t index = 0; index < takes_part.size(); ++index)
            if (takes_part[index] != never) report_contention(piece, piece.drivers[index], takes_part[index]);
        const Variable& declared = hierarchy_.declaration(piece.bits.variable);
        if (always_on > 1)
            diagnostics_.warn(
                declared.origin,
                std::format("'{}' has several drivers that are always on; where they disagree, it is 1", declared.name),
                "nets with several drivers");
    }

    void report_contention(const Piece& piece, const Driver& driver, const Term& enable) {
        const std::uint32_t variable = piece.bits.variable;
        Origin origin = hierarchy_.origin(variable);
        std::string who = "the outside";
        if (driver.write != nullptr) {
            const Thread& thread = hierarchy_.threads[driver.thread];
            const std::string& path = hierarchy_.instances[thread.instance].path;
            origin = Hierarchy::placed(thread.instance, hierarchy_.logic(thread).process->origin);
            who = path.empty() ? "this driver" : std::format("this driver in {}", path);
        }
        std::array values{terms_.source(Op::time, 64), stamper_.driven(piece, driver, Rail::bits)};
        const std::string unit = tick_unit(values[0]);
        const Message message{
            .kind = Message::Kind::warning,
            .parts = {
                {std::format("contention on '{}' at ", hierarchy_.name(variable)), MessagePart::Kind::value, "%0d"},
                {std::format("{}: {} gives {}'h", unit, who, piece.width()), MessagePart::Kind::value, "%h"},
                {"\n"}}};
        add_emit({.trigger = each_cycle_, .enable = terms_.net(enable), .origin = origin, .when_settled = true},
                 hierarchy_.owner(variable), message, values);
    }

    /// Scales a number of ticks to the largest unit in which it is whole, and names that.
    std::string tick_unit(Term& ticks) {
        std::uint64_t factor = netlist_.tick_femtoseconds;
        std::string unit = " fs";
        for (const char* larger : {" ps", " ns"}) {
            if (factor % 1000 != 0) break;
            factor /= 1000;
            unit = larger;
        }
        ticks = terms_.binary(Op::multiply, ticks, {factor, 64});
        return unit;
    }

    /// Nothing is emitted after an ending. So each $finish only asks for one, all else falls silent, and once the
    /// design has settled the final blocks have their say before the instance ends.
    Term add_finals(std::span<const Thread> finals) {
        std::vector<Emit> endings;
        std::erase_if(netlist_.emits, [&](const Emit& emit) {
            if (emit.ending == Ending::finish) endings.push_back(emit);
            return emit.ending == Ending::finish;
        });
        Term asked = never;
        Term finishing = never;
        for (Emit& ending : endings) {
            Term enable = terms_.term(ending.enable);
            if (!std::exchange(ending.when_settled, true)) {
                const Term flag = events_.hidden_register("$finishing", Bits(1), ending.origin);
                events_.clock(flag, std::exchange(ending.trigger, each_cycle_), terms_.either(flag, enable));
                asked = terms_.either(asked, enable = flag);
            }
            ending.enable = terms_.net(enable);
            finishing = terms_.either(finishing, enable);
        }
        for (Emit& emit : netlist_.emits)
            emit.enable = terms_.net(terms_.both(terms_.term(emit.enable), terms_.invert(asked)));
        Term goes_on = finishing; // IEEE 1800, 9.2.3: until one of them calls $finish.
        for (const Thread& thread : finals) {
            for (const Effect& own : hierarchy_.logic(thread).effects) {
                Effect effect = stamped(thread, own);
                effect.enable = terms_.both(effect.enable, goes_on);
                if (message_of(thread.instance, own).ending == Ending::finish)
                    goes_on = terms_.both(goes_on, terms_.invert(effect.enable));
                if (effect.enable != never) add(thread.instance, effect, {});
            }
        }
        netlist_.emits.insert(netlist_.emits.end(), endings.begin(), endings.end());
        return finishing;
    }

    const Hierarchy& hierarchy_;
    const Drivers& drivers_;
    Trigger each_cycle_;
    Stamper& stamper_;
    Events& events_;
    Terms& terms_;
    Netlist& netlist_;
    Diagnostics& diagnostics_;
    std::map<std::string, std::uint32_t> cover_names_;
};

} // namespace

Term add_effects(const Hierarchy& hierarchy, const Drivers& drivers, std::span<const EarlyEffect> early,
                 NetId cycle_clock, bool has_finals, State& state, Terms& terms, Diagnostics& diagnostics) {
    return Effects(hierarchy, drivers, cycle_clock, state, terms, diagnostics).add_all(early, has_finals);
}

} // namespace replay::process
