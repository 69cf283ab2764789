#include "frontend/config/sources.hpp"
#include "frontend/peripherals/peripheral.hpp"
#include "support/text/literals.hpp"
#include "support/text/spelling.hpp"

#include <algorithm>

namespace replay {

namespace {

void connect_ports(const Setting& table, const std::vector<Port>& ports, Harness& harness) {
    const Setting& connections = table.at("ports");
    std::vector<std::string_view> names;
    names.reserve(ports.size());
    for (const Port& port : ports) names.emplace_back(port.name);
    connections.allow(names);

    Builder& builder = harness.builder();
    for (const Port& port : ports) {
        const NetId net = harness.netlist().signals[port.signal].net;
        const std::uint32_t width = builder.width(net);
        if (port.direction == Direction::inout)
            table.fail("the port '{}' is an inout; give the peripheral an input and an output instead", port.name);
        if (port.direction == Direction::input) {
            const Setting& source = connections.at(port.name);
            const bool is_name = source.kind == Setting::Kind::text && !parse_number(source.literal);
            builder.drive(port.outside,
                          is_name ? harness.probe(source, width) : builder.constant(source.constant(width)));
        } else if (const Setting* target = connections.find(port.name)) {
            harness.drive(harness.pins(*target, width), net, *target);
        }
    }
}

/// Whether a ring's name, such as "$timer.alarms", is the peripheral's path or lies under it.
bool belongs_to(const std::string& ring, const Peripheral& peripheral) {
    return ring == peripheral.path() || ring.starts_with(peripheral.path() + ".");
}

void publish_rings(const Setting& table, Peripheral& peripheral, const Netlist& netlist) {
    const auto columns = [](const Emit& emit) {
        std::string text;
        for (const Field& field : emit.fields) text += std::format("{}:{},", field.name, field.width);
        return text;
    };
    const bool prints = table.boolean_or("print", true);
    std::map<std::uint32_t, std::string> rings;
    for (const Emit& emit : netlist.emits) {
        if (!belongs_to(netlist.rings[emit.ring].name, peripheral)) continue;
        if (rings.try_emplace(emit.ring, columns(emit)).first->second != columns(emit))
            throw Error("{}: each replay_emit of one ring must have the same FIELDS", netlist.source(emit.origin));
    }
    for (const auto& [ring, fields] : rings) {
        const std::string path = netlist.rings[ring].name;
        const bool is_text = fields == "char:8,";
        peripheral.publish_ring(path,
                                {path.substr(1), is_text ? RingKind::bytes : RingKind::records, is_text && prints});
    }
}

void fill_input_ring(const Setting& source, const Peripheral& peripheral, Netlist& netlist) {
    const auto ring = std::ranges::find(netlist.input_rings, peripheral.path() + "." + source.key, &InputRing::name);
    if (ring == netlist.input_rings.end()) {
        std::vector<std::string_view> names;
        for (const InputRing& each : netlist.input_rings)
            if (each.name.starts_with(peripheral.path() + "."))
                names.push_back(std::string_view(each.name).substr(peripheral.path().size() + 1));
        source.fail("no replay_receive of this peripheral has the RING '{}'{}", source.key,
                    suggestion(source.key, names));
    }
    if (source.kind != Setting::Kind::text)
        ring->preset = read_schedule(source.items(), ring->width);
    else if (ring->width == 8)
        append_bytes(*ring, peripheral.read_input(source), {});
    else
        source.fail("a file can only fill a ring of 8 bits, and '{}' has {}", source.key, ring->width);
}

} // namespace

void add_user_peripheral(const Setting& table, Harness& harness) {
    const Sources sources = read_sources(table, {"name", "ports", "receive", "print"});
    Peripheral peripheral(table, harness);
    Netlist& netlist = harness.netlist();
    connect_ports(table, import_module(sources, {peripheral.path(), harness.first_clock()}, netlist, harness.warn()),
                  harness);
    publish_rings(table, peripheral, netlist);
    if (const Setting* rings = table.find("receive"))
        for (const Setting& source : rings->members()) fill_input_ring(source, peripheral, netlist);
}

} // namespace replay
