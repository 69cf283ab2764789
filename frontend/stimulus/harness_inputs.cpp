#include "frontend/stimulus/harness_inputs.hpp"

#include "design/netlist/boundary.hpp"
#include "design/netlist/reserved_names.hpp"
#include "design/passes/sparse_memories.hpp"

#include <algorithm>

namespace replay {
namespace {

constexpr std::uint32_t time_width = 64;

/// A port, or an element of one that is an unpacked array.
struct PortPart {
    HarnessPin pin;
    Pins bits;
    NetId net{};
};

/// Of all ports but those of one direction. The widest come first, which aligns each.
std::vector<PortPart> place_pins(const Harness& harness, const Netlist& netlist, Direction other) {
    std::vector<PortPart> parts;
    for (std::size_t index = 0; index < harness.ports().size(); ++index) {
        const Port& port = harness.ports()[index];
        if (port.direction == other) continue;
        // The signals of its elements come just before its own, the least significant first.
        const Signal& whole = netlist.signals[port.signal];
        std::uint32_t first = port.signal;
        while (first > 0 && netlist.signals[first - 1].name != whole.name &&
               split_indices(netlist.signals[first - 1].name).array == whole.name)
            --first;
        for (std::uint32_t offset = 0; offset < netlist.width(whole.net); ++first) {
            const Signal& signal = netlist.signals[first];
            const std::uint32_t width = netlist.width(signal.net);
            parts.push_back({{signal.name, width}, {index, std::exchange(offset, offset + width), width}, signal.net});
        }
    }
    std::ranges::sort(parts, {}, [](const PortPart& part) {
        const std::uint32_t alignment = part.pin.bytes() == 8 ? 8 : std::min(part.pin.bytes(), 4U);
        return std::pair(8 - alignment, split_indices(part.pin.name));
    });
    for (std::uint32_t offset = 0; PortPart& part : parts)
        part.pin.offset = std::exchange(offset, offset + part.pin.bytes());
    return parts;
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
void add_outputs(Harness& harness, std::vector<HarnessPin>& pins) {
    Builder& builder = harness.builder();
    std::vector<NetId> parts;
    for (const PortPart& part : place_pins(harness, harness.netlist(), Direction::input))
        parts.push_back(builder.resize(part.net, 8 * pins.emplace_back(part.pin).bytes()));
    if (pins.empty()) return;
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
    const std::vector<PortPart> inputs = place_pins(harness, netlist, Direction::output);
    if (pins.empty()) std::ranges::transform(inputs, std::back_inserter(pins), &PortPart::pin);
    std::map<std::string_view, const HarnessPin*> named;
    for (const HarnessPin& pin : pins) named.emplace(pin.name, &pin);

    const Entry entry = read_entries(builder, harness_word::inputs + block_words(pins));
    for (const PortPart& input : inputs) {
        const HarnessPin* const pin = named[input.pin.name];
        if (pin == nullptr && !is_generated_name(input.pin.name))
            harness.warn()(std::format("the harness had no input '{}', so it stays at 0", input.pin.name));
        const NetId value =
            pin == nullptr
                ? builder.constant(1, 0)
                : builder.slice(entry.arriving, (harness_word::inputs - 1) * word_bits + 8 * pin->offset, pin->width);
        harness.hold(input.bits, builder.resize(value, input.bits.width), {});
    }
    // The harness may load them.
    for (Memory& memory : netlist.memories)
        if (!memory.is_state() && !is_generated_name(memory.name)) make_state(memory);
    use_time(builder, entry.held);
    add_outputs(harness, boundary.outputs);
    netlist.boundary = std::make_shared<const Boundary>(std::move(boundary));
}

} // namespace replay
