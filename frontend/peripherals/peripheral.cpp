#include "frontend/peripherals/peripheral.hpp"

#include <algorithm>
#include <cassert>
#include <cctype>
#include <cstring>

namespace replay {

/// Defined by the build, from rtl/.
std::string_view peripheral_rtl(std::string_view file_name);

Peripheral::Peripheral(const Setting& table, Harness& harness)
    : harness_(harness), name_(table.at("name").text()), clock_(harness.first_clock()) {
    const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) || letter == '_' || letter == '-'; };
    if (name_.empty() || name_[0] == '-' || !std::ranges::all_of(name_, is_plain))
        table.at("name").fail("a name has only letters, digits, '_' and '-', and does not start with '-'");
    if (const Setting* clock = table.find("clock")) clock_ = harness.probe(*clock, 1);
}

Nets Peripheral::add_module(const std::string& module, const std::string& part, const Parameters& parameters,
                            Nets inputs) {
    const std::string file_name = module + ".sv";
    Sources sources{.top = module, .texts = {{"<replay>/" + file_name, std::string(peripheral_rtl(file_name))}}};
    for (const auto& [name, value] : parameters) sources.parameters[name] = std::to_string(value);

    Netlist& netlist = harness_.netlist();
    const Placement placement{part.empty() ? path() : path() + "." + part, harness_.first_clock()};
    const std::vector<Port> ports = import_module(sources, placement, netlist, harness_.warn());

    inputs.emplace("clk", clock_);
    Nets outputs;
    for (const Port& port : ports) {
        if (port.direction == Direction::input)
            harness_.builder().drive(port.outside, inputs.at(port.name));
        else
            outputs[port.name] = netlist.signals[port.signal].net;
    }
    return outputs;
}

std::uint32_t Peripheral::publish_ring(const std::string& path, Ring ring) {
    std::vector<Ring>& rings = harness_.netlist().rings;
    const auto made = std::ranges::find(rings, path, &Ring::name);
    assert(made != rings.end());
    if (std::ranges::count(rings, ring.name, &Ring::name) > 0)
        throw Error("the design already has a ring '{}'; give the peripheral '{}' another name", ring.name, name_);
    *made = std::move(ring);
    return static_cast<std::uint32_t>(made - rings.begin());
}

std::uint32_t Peripheral::publish_log(RingKind kind, const std::vector<Field>& fields, bool printed) {
    const std::uint32_t ring = publish_ring(path(), {name_, kind, printed});
    for (Emit& emit : harness_.netlist().emits)
        if (emit.ring == ring) emit.fields = fields;
    return ring;
}

std::uint32_t Peripheral::input_ring(const std::string& path) const {
    const std::vector<InputRing>& rings = harness_.netlist().input_rings;
    const auto made = std::ranges::find(rings, path, &InputRing::name);
    assert(made != rings.end());
    return static_cast<std::uint32_t>(made - rings.begin());
}

std::uint32_t Peripheral::add_memory(const std::string& part, std::uint32_t width, std::span<const std::byte> content) {
    const std::uint64_t bits = std::uint64_t{content.size()} * 8;
    assert(bits > 0 && entry_stride(width) == width && bits % width == 0);
    Memory memory{.name = path() + "." + part, .width = width, .depth = bits / width};
    memory.initial.resize(words_for(bits));
    std::memcpy(memory.initial.data(), content.data(), content.size());
    memory.defined.assign(memory.initial.size(), ~Word{0});
    memory.defined.back() = low_mask(bits - (memory.defined.size() - 1) * word_bits);
    harness_.netlist().memories.push_back(std::move(memory));
    return static_cast<std::uint32_t>(harness_.netlist().memories.size() - 1);
}

std::string Peripheral::read_input(const Setting& file) const {
    std::string bytes = file.file_bytes({"a peripheral's input", 128 << 20}); // Each takes 12 of a design's 2 GiB.
    if (bytes.empty()) harness_.warn()(std::format("{}: {} is empty", file.place, file.path().string()));
    return bytes;
}

void append_bytes(InputRing& ring, std::string_view bytes, Cycle from) {
    for (const char byte : bytes) ring.preset.push_back({from, Bits(8, static_cast<unsigned char>(byte))});
}

std::vector<InputEntry> read_schedule(std::span<const Setting> items, std::uint32_t width) {
    std::vector<InputEntry> entries;
    for (const Setting& item : items) {
        item.allow({"cycle", "value"});
        const Cycle cycle{item.at("cycle").integer(0, INT64_MAX)};
        if (!entries.empty() && cycle < entries.back().cycle)
            item.fail("cycle {} is listed after cycle {}", cycle.value, entries.back().cycle.value);
        entries.push_back({cycle, item.at("value").constant(width)});
    }
    return entries;
}

} // namespace replay
