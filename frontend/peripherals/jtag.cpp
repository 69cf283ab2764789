#include "frontend/peripherals/peripheral.hpp"

#include <algorithm>

namespace replay {

namespace {

/// A file of remote_bitbang commands, without the white space between them.
std::string read_commands(const Setting& file, std::string_view text) {
    std::string commands;
    std::size_t line = 1;
    for (const char letter : without_byte_order_mark(text)) {
        line += letter == '\n' ? 1 : 0;
        if (std::string_view(" \t\r\n").find(letter) != std::string_view::npos) continue;
        if (std::string_view("01234567RrstuBbZzQ").find(letter) == std::string_view::npos)
            throw Error("{}:{}: the byte {:#04x} is not a JTAG command of the remote_bitbang protocol",
                        file.path().string(), line, static_cast<unsigned char>(letter));
        commands += letter;
    }
    return commands;
}

} // namespace

void add_jtag(const Setting& table, Harness& harness) {
    table.allow({"name", "clock", "tck", "tms", "tdi", "tdo", "trst_n", "srst_n", "input", "port", "cycles_per_command",
                 "stop_on_quit"});
    if (!table.find("input") && !table.find("port")) table.fail("[jtag] needs 'input', 'port' or both");
    Peripheral peripheral(table, harness);
    Builder& builder = harness.builder();
    const NetId cycle = builder.cell(Op::cycle, 64);
    const NetId in_reset = builder.binary(Op::less, cycle, builder.constant(64, harness.end_of_reset.value));
    const Parameters parameters{{"CYCLES_PER_COMMAND", table.integer_or("cycles_per_command", 4, 1, 1'000'000)},
                                {"STOPS", table.boolean_or("stop_on_quit", false)}};
    const Nets outputs = peripheral.add_module("replay_jtag", "", parameters,
                                               {{"hold", in_reset}, {"tdo", harness.probe(table.at("tdo"), 1)}});
    for (const auto& [key, value] : outputs)
        if (!key.ends_with("rst_n") || table.find(key))
            harness.drive(harness.pins(table.at(key), 1), value, table.at(key));

    Netlist& netlist = harness.netlist();
    const std::uint32_t commands = peripheral.input_ring(peripheral.path());
    const std::uint32_t replies = peripheral.publish_log(RingKind::bytes, {{"char", 8}});
    if (const Setting* file = table.find("input"))
        append_bytes(netlist.input_rings[commands], read_commands(*file, peripheral.read_input(*file)), {});
    if (const Setting* port = table.find("port")) {
        const auto number = static_cast<std::uint16_t>(port->integer(0, UINT16_MAX));
        if (number != 0 && std::ranges::count(netlist.live_links, number, &LiveLink::port) > 0)
            port->fail("another [[jtag]] listens on port {}", number);
        netlist.live_links.push_back({LiveLink::Kind::socket, peripheral.name(), commands, replies, number});
    }
}

} // namespace replay
