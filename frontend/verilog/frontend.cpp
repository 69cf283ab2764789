#include "frontend/verilog/frontend.hpp"

#include "frontend/verilog/elaborate.hpp"
#include "frontend/verilog/memories.hpp"
#include "frontend/verilog/primitives.hpp"
#include "frontend/verilog/registers.hpp"
#include "frontend/verilog/tasks.hpp"

namespace replay {
namespace {

using NamedWires = std::map<std::string, const rtlil::Wire*>;

/// The ports, with their signals still to come.
std::vector<Port> open_ports(Importer& in, const NamedWires& wires) {
    std::vector<Port> ports;
    for (const auto& [name, wire] : wires) {
        const rtlil::Sig bits = wire->bits();
        if (in.note(name).pulled_up)
            for (const rtlil::Bit bit : bits) in.wiring.set_fallback(bit, rtlil::one);
        if (wire->direction.empty()) continue;
        Port& port = ports.emplace_back(Port{.name = name, .direction = Direction::output});
        if (wire->direction == "output") continue;
        port.direction = wire->direction == "input" ? Direction::input : Direction::inout;
        port.outside = in.logic.wire(wire->width);
        rtlil::Bit outside = in.add_source(port.outside);
        if (port.direction == Direction::input)
            in.wiring.add_driver(bits, outside);
        else
            for (const rtlil::Bit bit : bits) in.wiring.set_fallback(bit, outside++);
    }
    return ports;
}

void add_signals(Importer& in, const rtlil::Wire& wire) {
    const VariableNote& note = in.note(wire.name);
    in.move_to(note.scope, note.place);
    const rtlil::Sig bits = wire.bits();
    const std::vector<std::string> names = entry_names(in.qualified(wire.name), note);
    const std::size_t width = bits.size() / names.size();
    for (std::size_t entry = 0; entry < names.size(); ++entry) {
        const NetId net = in.net(std::span(bits).subspan(entry * width, width));
        in.netlist.signals.push_back(entry_signal(names[entry], net, note, in.origin(note)));
    }
    if (!wire.direction.empty() && !note.dimensions.empty()) {
        const NetId whole = in.net(bits);
        in.netlist.signals.push_back({in.qualified(wire.name), whole, {}, in.origin(note)});
    }
}

} // namespace

std::vector<Port> import_module(const Sources& sources, const Placement& placement, Netlist& netlist,
                                const Warn& warn) {
    const Elaboration elaboration = elaborate(sources);
    const Notes& notes = elaboration.notes;
    for (const std::string& warning : notes.warnings) warn(warning);
    const rtlil::Module& module = elaboration.module;
    NamedWires wires;
    for (const rtlil::Wire& wire : module.wires)
        if (!wire.name.empty()) wires.emplace(wire.name, &wire);

    Importer importer(module, notes, placement, netlist, warn);
    const AsyncControls controls = find_async_controls(module, notes);
    Registers registers(importer, controls);
    Memories memories(importer);
    importer.import_state = [&](const rtlil::Cell& cell) {
        return cell.type == "$memrd_v2" ? memories.read(cell) : registers.output(cell);
    };
    std::vector<Port> ports = open_ports(importer, wires);
    import_primitives(importer);

    auto port = ports.begin();
    for (const auto& [name, wire] : wires) {
        if (wire->direction.empty() && importer.note(name).temporary) continue;
        add_signals(importer, *wire);
        if (!wire->direction.empty()) (port++)->signal = static_cast<std::uint32_t>(netlist.signals.size() - 1);
    }
    memories.add_write_ports();
    import_tasks(importer, controls);
    importer.run_pending();
    return ports;
}

} // namespace replay
