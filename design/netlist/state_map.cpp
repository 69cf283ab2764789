#include "design/netlist/state_map.hpp"
#include "design/netlist/reserved_names.hpp"
#include "design/netlist/signal_table.hpp"

#include <unordered_map>

namespace replay {

namespace {

ElementRole role_of(std::string_view name) {
    if (name.starts_with(next_input_prefix)) return ElementRole::next_input;
    if (name == machine_memory || name == machine_heap) return ElementRole::machine;
    if (name.starts_with(dump_ring)) return ElementRole::stimulus;
    const bool is_numbered = is_generated_name(name) && name.find_last_not_of("0123456789") == name.rfind('.');
    return is_numbered ? ElementRole::numbered : ElementRole::state;
}

} // namespace

StateMap::StateMap(const Netlist& netlist) {
    std::vector<Element> elements;
    elements.reserve(netlist.registers.size() + netlist.memories.size());
    // A register's dimensions and type are with the signal of its name.
    std::unordered_map<std::string_view, const Signal*> arrays;
    for (const Signal& signal : netlist.signals) {
        if (!signal.dimensions.empty() || signal.type) arrays.emplace(signal.name, &signal);
    }
    for (const Register& reg : netlist.registers) {
        Element& element = elements.emplace_back(element_of(netlist, reg));
        const auto array = arrays.find(reg.name);
        if (array == arrays.end() || netlist.width(array->second->net) != element.width) continue;
        element.dimensions = array->second->dimensions;
        element.type = array->second->type;
    }
    for (const Memory& memory : netlist.memories) {
        if (memory.is_state()) elements.push_back(element_of(netlist, memory));
    }
    for (Element& element : elements) element.role = role_of(element.name);
    for (const Processes::Variable& variable :
         netlist.processes ? std::span(netlist.processes->variables) : std::span<const Processes::Variable>()) {
        // Handles that no source declares have no type to be read by.
        if (!variable.has_handles || variable.home != Processes::Variable::Home::registers) continue;
        for (Element& element : std::span(elements).subspan(variable.index, variable.count))
            if (!has_handles(element.type)) element.role = ElementRole::machine;
    }
    for (const Input& input : netlist.inputs) {
        if (elements[input.reg].role != ElementRole::stimulus) elements[input.reg].role = ElementRole::driven;
    }
    for (const Clock& clock : netlist.clocks) elements[clock.reg].role = ElementRole::driven;

    std::vector<std::string> rings;
    rings.reserve(netlist.rings.size());
    for (const Ring& ring : netlist.rings) rings.push_back(ring.name);
    layout = std::make_shared<const Layout>(std::move(elements), std::move(rings));

    for (const Register& reg : netlist.registers) registers.push_back(layout->find(reg.name));
    for (const Memory& memory : netlist.memories)
        memories.push_back(memory.is_state() ? layout->find(memory.name) : nullptr);
}

} // namespace replay
