#include "design/frontend/memories.hpp"

namespace replay {

Memories::Memories(Importer& importer) : in_(importer) {
    for (const auto& [key, memory] : in_.module.memories) {
        indices_[key] = static_cast<std::uint32_t>(in_.netlist.memories.size());
        in_.netlist.memories.push_back({.name = in_.qualified(memory.name),
                                        .width = memory.width,
                                        .depth = memory.size,
                                        .base = memory.offset,
                                        .origin = in_.origin(in_.note(memory.name))});
    }
    for (const rtlil::Cell& cell : in_.module.cells)
        if (cell.type == "$meminit_v2") initialise(cell);
}

void Memories::initialise(const rtlil::Cell& cell) {
    Memory& memory = in_.netlist.memories[indices_.at(cell.memory())];
    const rtlil::SigView data = cell.port("DATA");
    const rtlil::SigView mask = cell.port("EN");
    const std::int64_t first = static_cast<std::int32_t>(constant_bits(cell.port("ADDR")).low64()) - memory.base;
    for (std::size_t i = 0; i < data.size(); ++i) {
        const std::uint64_t entry = static_cast<std::uint64_t>(first) + i / memory.width;
        if (entry >= memory.depth || mask[i % memory.width] != rtlil::one) continue;
        const std::uint64_t position = entry * entry_stride(memory.width) + i % memory.width;
        const auto store = [&](std::vector<Word>& words, bool value) {
            const Word bit = value ? 1 : 0;
            words.resize(std::max(words.size(), words_for((entry + 1) * entry_stride(memory.width))));
            copy_bits(words, position, {&bit, 1}, 0, 1);
        };
        store(memory.initial, data[i] == rtlil::one);
        store(memory.defined, data[i] <= rtlil::one);
    }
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
