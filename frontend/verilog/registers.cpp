#include "frontend/verilog/registers.hpp"

#include "frontend/verilog/assumptions.hpp"

#include <algorithm>

namespace replay {

using rtlil::Bit;

std::vector<std::string> entry_names(const std::string& name, const VariableNote& note) {
    std::vector<std::string> names{name};
    for (const auto& [left, right] : note.dimensions) {
        std::vector<std::string> inner;
        const std::int64_t step = left > right ? 1 : -1;
        for (const std::string& outer : names)
            for (std::int64_t index = right; index != left + step; index += step)
                inner.push_back(std::format("{}[{}]", outer, index));
        names = std::move(inner);
    }
    return names;
}

Signal entry_signal(std::string name, NetId net, const VariableNote& note, const Origin& origin) {
    return {std::move(name), net, {note.lowest, note.ascending}, origin, note.is_signed, note.packed};
}

Registers::Registers(Importer& importer, const AsyncControls& controls) : in_(importer), controls_(controls) {
    for (const rtlil::Cell& cell : in_.module.cells) {
        const rtlil::SigView bits = cell.port("Q");
        if (bits.empty()) continue;
        if (cell.type != "$dff" && cell.type != "$dlatch")
            throw Error("{}: this process is no flop or latch that can be simulated; give it one clock edge",
                        in_.place(cell).text());
        variables_[&in_.wiring.wire(bits[0])].cells.push_back(&cell);
        // All flops of one bit give the same register's value, so one of them is enough as its driver.
        for (const Bit bit : bits) {
            const std::vector<Bit> drivers = in_.wiring.drivers(bit);
            const auto is_flop = [&](Bit driver) {
                const rtlil::Cell* from = in_.wiring.output(driver).first;
                return from != nullptr && from->type == "$dff";
            };
            if (drivers.size() < 2 || !std::ranges::all_of(drivers, is_flop)) continue;
            in_.wiring.remove_drivers({&bit, 1});
            in_.wiring.add_driver({&bit, 1}, drivers[0]);
        }
    }
}

NetId Registers::output(const rtlil::Cell& cell) {
    const rtlil::SigView bits = cell.port("Q");
    const rtlil::Wire& wire = in_.wiring.wire(bits[0]);
    Variable& variable = variables_.at(&wire);
    if (!variable.first_register) {
        declare(wire, variable);
        in_.later([this, &wire] { connect(wire); });
    }
    std::vector<NetId> parts;
    for (std::uint32_t at = 0; at < bits.size(); at += in_.logic.width(parts.back())) {
        const Target part = target(bits[at]);
        const auto width = std::min(static_cast<std::uint32_t>(bits.size()) - at, variable.entry_width - part.offset);
        const NetId whole = in_.logic.cell(Op::state, variable.entry_width, {}, part.reg);
        parts.push_back(in_.logic.slice(whole, part.offset, width));
    }
    return in_.logic.concat(std::move(parts));
}

void Registers::declare(const rtlil::Wire& wire, Variable& variable) {
    variable.first_register = static_cast<std::uint32_t>(in_.netlist.registers.size());
    variable.entry_width = wire.width;
    if (wire.name.empty()) {
        in_.hidden_register("past", wire.width);
        return;
    }
    const VariableNote& note = in_.note(wire.name);
    const std::vector<std::string> names = entry_names(in_.qualified(wire.name), note);
    variable.entry_width /= static_cast<std::uint32_t>(names.size());

    Bits initial(wire.width);
    Bits defined = Bits::ones(wire.width);
    for (const rtlil::Cell* cell : variable.cells) {
        for (const Bit bit : cell->port("Q")) {
            const Bit value = wire.initial.empty() ? rtlil::unknown : wire.initial[bit - wire.first];
            initial.set_bit(bit - wire.first, value == rtlil::one);
            defined.set_bit(bit - wire.first, value <= rtlil::one);
        }
    }
    for (std::uint32_t entry = 0, width = variable.entry_width; entry < names.size(); ++entry) {
        const BitNumbering numbering{note.lowest, note.ascending};
        in_.netlist.registers.push_back({names[entry], initial.slice(entry * width, width),
                                         defined.slice(entry * width, width), numbering, in_.origin(note)});
        if (!note.temporary) continue;
        const NetId state = in_.logic.cell(Op::state, width, {}, *variable.first_register + entry);
        in_.netlist.signals.push_back(entry_signal(names[entry], state, note, in_.origin(note)));
    }
}

Target Registers::target(Bit bit) const {
    const rtlil::Wire& wire = in_.wiring.wire(bit);
    const Variable& variable = variables_.at(&wire);
    const std::uint32_t position = bit - wire.first;
    return {variable.first_register.value() + position / variable.entry_width, position % variable.entry_width};
}

/// Cuts a variable into runs of bits that are driven alike, and adds a flop or latch for each.
void Registers::connect(const rtlil::Wire& wire) {
    const Variable& variable = variables_.at(&wire);
    std::vector<std::vector<Driver>> bits(wire.width);
    for (const rtlil::Cell* cell : variable.cells)
        for (std::uint32_t i = 0; i < cell->port("Q").size(); ++i)
            bits[cell->port("Q")[i] - wire.first].emplace_back(cell, i);

    const auto same_driver = [&](const Driver& a, const Driver& b) {
        if (a.first->type != "$dlatch" || b.first->type != "$dlatch") return a.first == b.first;
        const NetId enable = in_.enable(a.first->port("EN")[0]);
        return enable == in_.enable(b.first->port("EN")[0]);
    };
    const VariableNote& note = in_.note(wire.name);
    for (std::uint32_t first = 0, end = 0; first < wire.width; first = end) {
        const std::vector<Driver>& drivers = bits[first];
        for (end = first + 1; end % variable.entry_width != 0; ++end)
            if (!std::ranges::equal(drivers, bits[end], same_driver)) break;
        if (drivers.empty()) continue;
        const auto [cell, offset] = drivers[0];
        in_.move_to(note.scope, in_.place(*cell));
        if (in_.wiring.drivers(wire.first + first).size() > 1)
            throw Error("{}: several processes drive '{}'; assign it in one", note.place.text(), wire.name);
        if (cell->type == "$dlatch")
            add_latch(std::span(bits).subspan(first, end - first));
        else if (drivers.size() == 1)
            add_flops(*cell, offset, end - first);
        else
            add_shared_flop(drivers, end - first);
    }
}

Trigger Registers::trigger(const rtlil::Cell& flop) { return {in_.net(flop.port("CLK")), flop.flag("CLK_POLARITY")}; }

void Registers::add_latch(std::span<const std::vector<Driver>> bits) {
    rtlil::Sig data;
    for (const auto& drivers : bits) data.push_back(drivers[0].first->port("D")[drivers[0].second]);
    const auto [cell, offset] = bits[0][0];
    const Latch latch{target(cell->port("Q")[offset]), in_.enable(cell->port("EN")[0]), in_.net(data)};
    in_.netlist.latches.push_back(latch);
}

/// While a control is active the flop holds what its process would then compute.
void Registers::add_flops(const rtlil::Cell& cell, std::uint32_t offset, std::uint32_t width) {
    const rtlil::SigView data = cell.port("D").subspan(offset, width);
    const rtlil::SigView state = cell.port("Q").subspan(offset, width);
    const auto found = controls_.find(&cell);
    const rtlil::SigView controls = found == controls_.end() ? rtlil::SigView() : found->second;

    // Under each control, and lastly under none.
    std::vector<rtlil::Sig> values;
    for (std::size_t active = 0; active <= controls.size(); ++active) {
        Assumptions assumptions(in_.wiring, controls, active);
        rtlil::Sig& value = values.emplace_back();
        for (const Bit bit : data) value.push_back(assumptions.reduce(bit));
    }
    const auto holds = [&](const rtlil::Sig& value, std::uint32_t bit) {
        return value[bit] == in_.wiring.resolve(state[bit]);
    };
    const auto is_loaded = [&](std::uint32_t bit) {
        return std::any_of(values.begin(), values.end() - 1, [&](const rtlil::Sig& value) {
            return !holds(value, bit) &&
                   (rtlil::is_constant(value[bit]) || value[bit] != in_.wiring.resolve(data[bit]));
        });
    };
    for (std::uint32_t first = 0, end = 0; first < width; first = end) {
        const bool loaded = is_loaded(first);
        for (end = first + 1; end < width && is_loaded(end) == loaded;) ++end;
        const auto part = [&](rtlil::SigView bits) { return in_.net(bits.subspan(first, end - first)); };
        Flop flop{
            .target = target(state[first]), .trigger = trigger(cell), .data = part(loaded ? values.back() : data)};
        for (std::size_t i = 0; loaded && i < controls.size(); ++i)
            if (const NetId active = in_.net(controls[i]); !in_.logic.is_zero(active))
                flop.loads.push_back({active, part(values[i])});
        in_.netlist.flops.push_back(std::move(flop));
        if (!loaded && !controls.empty() && !holds(values[0], first))
            in_.warn(in_.place(cell), std::format("'{}' does not depend on the reset, so only the clock updates it",
                                                  in_.wiring.wire(state[first]).name));
    }
}

/// Several processes on one clock edge. Each either holds a bit or writes it, so their changes add up.
void Registers::add_shared_flop(const std::vector<Driver>& drivers, std::uint32_t width) {
    Builder& logic = in_.logic;
    const rtlil::SigView state = drivers[0].first->port("Q").subspan(drivers[0].second, width);
    const Trigger edge = trigger(*drivers[0].first);
    const NetId old = in_.net(state);
    NetId changes = logic.constant(width, 0);
    for (const auto& [cell, offset] : drivers) {
        const Trigger own = trigger(*cell);
        if (own.net != edge.net || own.rising != edge.rising || controls_.contains(cell))
            throw Error("{}: processes with different events assign '{}'; assign it in one", in_.place(*cell).text(),
                        in_.wiring.wire(state[0]).name);
        const NetId data = in_.net(cell->port("D").subspan(offset, width));
        changes = logic.binary(Op::bit_or, changes, logic.binary(Op::bit_xor, old, data));
    }
    in_.netlist.flops.push_back(
        {.target = target(state[0]), .trigger = edge, .data = logic.binary(Op::bit_xor, old, changes)});
}

} // namespace replay
