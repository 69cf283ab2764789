#include "frontend/verilog/memories.hpp"

#include "frontend/verilog/markers.hpp"

#include <algorithm>

namespace replay {

namespace {

void set_initial(Memory& memory, std::int64_t address, std::uint32_t bit, rtlil::Bit value) {
    const auto entry = static_cast<std::uint64_t>(address - memory.base);
    if (entry >= memory.depth) return;
    const std::uint64_t position = entry * entry_stride(memory.width) + bit;
    const Word mask = Word{1} << position % word_bits;
    const auto store = [&](std::vector<Word>& words, bool is_set) {
        words.resize(std::max(words.size(), words_for((entry + 1) * entry_stride(memory.width))));
        Word& word = words[position / word_bits];
        word = is_set ? word | mask : word & ~mask;
    };
    store(memory.initial, value == rtlil::one);
    store(memory.defined, value <= rtlil::one);
}

/// The address is the first dimension, and Yosys puts all the others into an entry.
std::vector<Dimension> entry_dimensions(const VariableNote& note) {
    std::vector<Dimension> dimensions;
    for (std::size_t i = 1; i < note.dimensions.size(); ++i)
        dimensions.push_back({.left = note.dimensions[i][0], .right = note.dimensions[i][1], .packed = false});
    dimensions.insert(dimensions.end(), note.packed.begin(), note.packed.end());
    return dimensions;
}

} // namespace

Memories::Memories(Importer& importer) : in_(importer) {
    for (const auto& [key, memory] : in_.module.memories) {
        indices_[key] = static_cast<std::uint32_t>(in_.netlist.memories.size());
        in_.netlist.memories.push_back({.name = in_.qualified(memory.name),
                                        .width = memory.width,
                                        .depth = memory.size,
                                        .base = memory.offset,
                                        .origin = in_.origin(in_.note(memory.name)),
                                        .is_signed = in_.note(memory.name).is_signed,
                                        .dimensions = entry_dimensions(in_.note(memory.name))});
    }
    for (const rtlil::Cell& cell : in_.module.cells) {
        if (cell.type == "$meminit_v2") initialise(cell);
        if (cell.type != "$print") continue;
        if (const Site& site = *read_marker(cell, in_.notes).site; site.kind == SiteKind::load) load(site.load);
    }
}

void Memories::initialise(const rtlil::Cell& cell) {
    Memory& memory = in_.netlist.memories[indices_.at(cell.memory())];
    const rtlil::SigView data = cell.port("DATA");
    const rtlil::SigView mask = cell.port("EN");
    const std::int64_t first = static_cast<std::int32_t>(constant_bits(cell.port("ADDR")).low64());
    for (std::size_t i = 0; i < data.size(); ++i)
        if (const auto bit = static_cast<std::uint32_t>(i % memory.width); mask[bit] == rtlil::one)
            set_initial(memory, first + static_cast<std::int64_t>(i / memory.width), bit, data[i]);
}

void Memories::load(const Load& contents) {
    Memory& memory = *std::ranges::find(in_.netlist.memories, in_.qualified(contents.memory), &Memory::name);
    for (const Load::Run& run : contents.runs)
        for (std::int64_t address = run.address; address < run.address + static_cast<std::int64_t>(run.count);
             ++address)
            for (std::uint32_t bit = 0; bit < memory.width; ++bit)
                if (const char digit = run.digits[memory.width - 1 - bit]; digit != 'x')
                    set_initial(memory, address, bit, digit == '1' ? rtlil::one : rtlil::zero);
}

/// replay-prepare has widened signed addresses to 32 bits, so a negative one stays out of range.
NetId Memories::entry(const rtlil::Cell& port) {
    const std::int64_t base = in_.netlist.memories[indices_.at(port.memory())].base;
    const NetId address = in_.net(port.port("ADDR"));
    if (base == 0) return address;
    const std::uint32_t width = std::max(in_.logic.width(address), word_bits);
    const NetId offset = in_.logic.resize(in_.logic.constant(64, static_cast<std::uint64_t>(base)), width, true);
    return in_.logic.binary(Op::subtract, in_.logic.resize(address, width), offset);
}

NetId Memories::read(const rtlil::Cell& port) {
    const std::uint32_t index = indices_.at(port.memory());
    return in_.logic.cell(Op::read, in_.netlist.memories[index].width, {entry(port)}, index);
}

void Memories::add_write_ports() {
    for (const rtlil::Cell& cell : in_.module.cells) {
        if (cell.type != "$memwr_v2") continue;
        const VariableNote& note = in_.note(in_.module.memories.at(cell.memory()).name);
        in_.move_to(note.scope, note.place);
        std::vector<NetId> mask;
        for (const auto& [enabled, width] : in_.enable_runs(cell.port("EN")))
            mask.push_back(in_.logic.resize(enabled, width, true));
        const WritePort port{.trigger = {in_.net(cell.port("CLK")), cell.flag("CLK_POLARITY")},
                             .entry = entry(cell),
                             .data = in_.net(cell.port("DATA")),
                             .mask = in_.logic.concat(std::move(mask))};
        in_.netlist.memories[indices_.at(cell.memory())].writes.push_back(port);
    }
}

} // namespace replay
