#include "frontend/stimulus/harness_inputs.hpp"

#include "design/netlist/boundary.hpp"
#include "design/netlist/reserved_names.hpp"

#include <algorithm>

namespace replay {
namespace {

constexpr std::uint32_t time_width = 64;

/// All ports but those of one direction. The widest come first, which aligns each.
std::vector<HarnessPin> place_pins(const Harness& harness, const Netlist& netlist, Direction other) {
    std::vector<HarnessPin> pins;
    for (std::size_t port = 0; port < harness.ports().size(); ++port)
        if (const Signal& signal = harness.signal_of(port); harness.ports()[port].direction != other)
            pins.push_back({signal.name, netlist.width(signal.net)});
    std::ranges::stable_sort(pins, std::greater(),
                             [](const HarnessPin& pin) { return pin.bytes() == 8 ? 8 : std::min(pin.bytes(), 4U); });
    for (std::uint32_t offset = 0; HarnessPin& pin : pins) pin.offset = std::exchange(offset, offset + pin.bytes());
    return pins;
}

/// What follows the stamp in the entry that holds for this cycle.
struct Entry {
    NetId arriving; ///< As the cycle starts.
    NetId held;     ///< Once it has.
};

Entry read_entries(Builder& builder, std::uint32_t words) {
    Netlist& netlist = builder.netlist();
    const auto add_state = [&](const char* name, std::uint32_t width) {
        const NetId net = builder.state(builder.add_register(name, Bits(width)));
        netlist.signals.push_back({name, net});
        return net;
    };
    const auto take = [&](NetId state, NetId value) { netlist.inputs.push_back({netlist.cell(state).index, value}); };
    const NetId position = add_state("$host.position", 64);
    const NetId entry = builder.cell(Op::receive, words * word_bits, {position},
                                     static_cast<std::uint32_t>(netlist.input_rings.size()));
    netlist.input_rings.push_back({std::string(inputs_stream), words * static_cast<std::uint32_t>(word_bits)});
    const NetId cycle = builder.cell(Op::cycle, 64);
    const NetId stamp = builder.concat({builder.constant(1, 1), builder.slice(cycle, 0, word_bits - 1)});
    const NetId is_due = builder.binary(Op::equal, builder.slice(entry, 0, word_bits), stamp);
    take(position, builder.mux(is_due, position, builder.plus(position, words)));

    const NetId given = builder.slice(entry, word_bits, (words - 1) * word_bits);
    const NetId is_odd = builder.slice(cycle, 0, 1);
    const NetId even = add_state("$host.even", builder.width(given));
    const NetId odd = add_state("$host.odd", builder.width(given));
    take(even, builder.mux(is_due, even, builder.mux(is_odd, given, even)));
    take(odd, builder.mux(is_due, odd, builder.mux(is_odd, odd, given)));
    const NetId held = builder.mux(is_odd, even, odd);
    return {builder.mux(is_due, held, given), held};
}

void use_time(Builder& builder, NetId held) {
    Netlist& netlist = builder.netlist();
    const auto field = [&](std::uint32_t word) { return builder.slice(held, (word - 1) * word_bits, time_width); };
    const NetId pairs = builder.resize(builder.slice(builder.cell(Op::cycle, 64), 1, time_width - 1), time_width);
    const NetId time = builder.binary(Op::add, field(harness_word::time),
                                      builder.binary(Op::multiply, pairs, field(harness_word::step)));
    netlist.signals.push_back({"$host.time", time});
    for (Cell& cell : netlist.cells)
        if (cell.op == Op::time) cell = {Op::wire, time_width, 0, {time}, cell.origin};
    if (netlist.processes) netlist.processes->time = time;
}

/// A latch that is always open.
void add_outputs(Harness& harness, std::span<const HarnessPin> pins) {
    if (pins.empty()) return;
    Builder& builder = harness.builder();
    std::vector<NetId> parts;
    for (const HarnessPin& pin : pins) {
        const auto port = std::ranges::find(harness.ports(), pin.name, &Port::name) - harness.ports().begin();
        parts.push_back(builder.resize(harness.signal_of(static_cast<std::size_t>(port)).net, 8 * pin.bytes()));
    }
    const NetId all = builder.resize(builder.concat(std::move(parts)), block_words(pins) * word_bits);
    const std::uint32_t reg = builder.add_register(std::string(harness_outputs), Bits(builder.width(all)));
    harness.netlist().signals.push_back({std::string(harness_outputs), builder.state(reg)});
    harness.netlist().latches.push_back({{.reg = reg}, builder.constant(1, 1), all});
}

} // namespace

void connect_harness(Harness& harness) {
    Netlist& netlist = harness.netlist();
    Builder& builder = harness.builder();
    Boundary boundary = *netlist.boundary;
    std::vector<HarnessPin>& pins = boundary.setup.inputs;
    if (pins.empty()) pins = place_pins(harness, netlist, Direction::output);
    boundary.outputs = place_pins(harness, netlist, Direction::input);

    const Entry entry = read_entries(builder, harness_word::inputs + block_words(pins));
    for (std::size_t port = 0; port < harness.ports().size(); ++port) {
        if (harness.ports()[port].direction == Direction::output) continue;
        const std::uint32_t width = netlist.width(harness.signal_of(port).net);
        const auto pin = std::ranges::find(pins, harness.ports()[port].name, &HarnessPin::name);
        if (pin == pins.end() && !is_generated_name(harness.ports()[port].name))
            harness.warn()(std::format("the harness had no input '{}', so it stays at 0", harness.ports()[port].name));
        const NetId value =
            pin == pins.end()
                ? builder.constant(1, 0)
                : builder.slice(entry.arriving, (harness_word::inputs - 1) * word_bits + 8 * pin->offset, pin->width);
        harness.hold({port, 0, width}, builder.resize(value, width), {});
    }
    use_time(builder, entry.held);
    add_outputs(harness, boundary.outputs);
    netlist.boundary = std::make_shared<const Boundary>(std::move(boundary));
}

} // namespace replay
