#include "design/netlist/state_map.hpp"

namespace replay {

StateMap::StateMap(const Netlist& netlist) {
    std::vector<Element> elements;
    elements.reserve(netlist.registers.size() + netlist.memories.size());
    for (const Register& reg : netlist.registers) {
        elements.push_back({.name = reg.name,
                            .width = reg.initial.width(),
                            .numbering = reg.numbering,
                            .source = netlist.source(reg.origin)});
    }
    for (const Memory& memory : netlist.memories) {
        if (memory.writes.empty()) continue;
        elements.push_back({.name = memory.name,
                            .width = memory.width,
                            .depth = memory.depth,
                            .base = memory.base,
                            .source = netlist.source(memory.origin)});
    }
    std::vector<std::string> rings;
    rings.reserve(netlist.rings.size());
    for (const Ring& ring : netlist.rings) rings.push_back(ring.name);
    layout = std::make_shared<const Layout>(std::move(elements), std::move(rings));

    for (const Register& reg : netlist.registers) registers.push_back(layout->find(reg.name));
    for (const Memory& memory : netlist.memories)
        memories.push_back(memory.writes.empty() ? nullptr : layout->find(memory.name));
}

} // namespace replay
