#include "frontend/verilog/primitives.hpp"

#include "frontend/verilog/tasks.hpp"

#include <algorithm>
#include <numeric>
#include <sstream>

namespace replay {
namespace {

using WiresByName = std::map<std::string_view, const rtlil::Wire*>;

/// The time in units of 10^exponent femtoseconds, to the nearest.
NetId scaled_time(Importer& in, int exponent) {
    Builder& logic = in.logic;
    const std::uint64_t common = std::gcd(in.netlist.tick_femtoseconds, power_of_ten(exponent));
    const std::uint64_t multiplier = in.netlist.tick_femtoseconds / common;
    const std::uint64_t divisor = power_of_ten(exponent) / common;
    NetId time = logic.cell(Op::time, 64);
    if (multiplier > 1) time = logic.binary(Op::multiply, time, logic.constant(64, multiplier));
    if (divisor == 1) return time;
    time = logic.binary(Op::add, time, logic.constant(64, divisor / 2));
    return logic.binary(Op::divide, time, logic.constant(64, divisor));
}

class Instance {
public:
    Instance(Importer& importer, const WiresByName& wires, std::uint32_t scope)
        : in_(importer), scope_(scope), note_(importer.notes.scopes[scope]) {
        for (const char* name : {"clk", "enable", "take", "valid", "payload", "cycle", "seed", "instance_number"})
            if (const auto wire = wires.find(join_path(note_.path, name)); wire != wires.end())
                ports_[name] = wire->second->bits();
        in_.move_to(scope_, note_.place);
    }

    void identity() const {
        in_.drive(ports_.at("cycle"), in_.logic.cell(Op::cycle, 64));
        in_.drive(ports_.at("seed"), in_.logic.cell(Op::seed, 64));
        in_.drive(ports_.at("instance_number"), in_.logic.cell(Op::instance, 64));
    }

    void emit() const {
        in_.move_to(scope_, note_.place);
        const Emit emit{.ring = ring_named(in_.netlist, ring_name()),
                        .trigger = {net("clk"), true},
                        .enable = net("enable"),
                        .payload = net("payload"),
                        .fields = fields(),
                        .origin = in_.origin(scope_, note_.place)};
        Emit& added = in_.netlist.emits.emplace_back(emit);
        for (const Field& field : emit.fields)
            added.format += field.name + (&field == &emit.fields.back() ? "=%h\n" : "=%h ");
    }

    void receive() const {
        Builder& logic = in_.logic;
        auto& rings = in_.netlist.input_rings;
        const auto ring =
            static_cast<std::uint32_t>(std::ranges::find(rings, ring_name(), &InputRing::name) - rings.begin());
        if (ring == rings.size()) rings.push_back({.name = ring_name(), .width = width()});
        if (rings[ring].width != width())
            throw Error("{}: the ring '{}' is {} bits wide, not {}", note_.place.text(), ring_name(), rings[ring].width,
                        width());
        const std::uint32_t reg = in_.hidden_register(join_path("cursor", note_.path), 32);
        const NetId cursor = logic.cell(Op::state, 32, {}, reg);
        const NetId entry = logic.cell(Op::receive, width() + 1, {cursor}, ring);
        in_.drive(ports_.at("payload"), entry);
        in_.drive(ports_.at("valid"), logic.top_bit(entry));
        in_.later([*this, &logic, reg, cursor, entry] {
            const NetId take = net("take");
            const NetId step = logic.resize(logic.binary(Op::bit_and, take, logic.top_bit(entry)), 32);
            const Flop flop{
                .target = {reg, 0}, .trigger = {net("clk"), true}, .data = logic.binary(Op::add, cursor, step)};
            in_.netlist.flops.push_back(flop);
        });
    }

private:
    NetId net(const std::string& port) const { return in_.net(ports_.at(port)); }
    std::uint32_t width() const { return static_cast<std::uint32_t>(ports_.at("payload").size()); }

    std::string ring_name() const {
        std::string name = in_.qualified(note_.texts.at("RING"));
        if (name.empty()) throw Error("{}: {} needs a name in its RING parameter", note_.place.text(), note_.module);
        return name;
    }

    std::vector<Field> fields() const {
        const std::string& text = note_.texts.at("FIELDS");
        if (text.empty()) return {{"value", width()}};
        std::vector<Field> all;
        std::istringstream stream(text);
        std::uint64_t total = 0;
        Field field;
        while (std::getline(stream >> std::ws, field.name, ':') && stream >> field.width && field.width > 0 &&
               field.name.find('%') == std::string::npos) {
            all.push_back(field);
            total += field.width;
            if (stream.get() != ',') break;
        }
        if (!stream.eof() || total != width())
            throw Error("{}: FIELDS must look like \"addr:32,data:8\" and add up to the {} bits of WIDTH",
                        note_.place.text(), width());
        return all;
    }

    Importer& in_;
    std::uint32_t scope_;
    const ScopeNote& note_;
    std::map<std::string, rtlil::Sig> ports_;
};

} // namespace

void import_primitives(Importer& importer) {
    WiresByName wires;
    for (const rtlil::Wire& wire : importer.module.wires)
        if (!wire.name.empty()) wires[wire.name] = &wire;
    for (const auto& [name, wire] : wires)
        if (const std::size_t at = name.rfind(time_variable); at != std::string::npos)
            importer.drive(wire->bits(),
                           scaled_time(importer, std::stoi(wire->name.substr(at + time_variable.size()))));

    for (std::uint32_t scope = 0; scope < importer.notes.scopes.size(); ++scope) {
        const std::string& module = importer.notes.scopes[scope].module;
        if (module == "replay_identity") Instance(importer, wires, scope).identity();
        if (module == "replay_receive") Instance(importer, wires, scope).receive();
        if (module == "replay_emit") importer.later([instance = Instance(importer, wires, scope)] { instance.emit(); });
    }
}

} // namespace replay
