#include "design/netlist/state_map.hpp"
#include "design/netlist/reserved_names.hpp"

namespace replay {

namespace {

ElementRole role_of(std::string_view name) {
    if (name.starts_with(next_input_prefix)) return ElementRole::next_input;
    if (name.starts_with(dump_ring)) return ElementRole::stimulus;
    const bool is_numbered = is_generated_name(name) && name.find_last_not_of("0123456789") == name.rfind('.');
    return is_numbered ? ElementRole::numbered : ElementRole::state;
}

} // namespace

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
    for (Element& element : elements) {
        element.role = role_of(element.name);
        element.is_generated = is_generated_name(element.name);
    }
    for (const Input& input : netlist.inputs) elements[input.reg].role = ElementRole::driven;
    for (const Clock& clock : netlist.clocks) elements[clock.reg].role = ElementRole::driven;

    std::vector<std::string> rings;
    rings.reserve(netlist.rings.size());
    for (const Ring& ring : netlist.rings) rings.push_back(ring.name);
    layout = std::make_shared<const Layout>(std::move(elements), std::move(rings));

    for (const Register& reg : netlist.registers) registers.push_back(layout->find(reg.name));
    for (const Memory& memory : netlist.memories)
        memories.push_back(memory.writes.empty() ? nullptr : layout->find(memory.name));
}

} // namespace replay
