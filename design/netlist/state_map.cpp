#include "design/netlist/state_map.hpp"
#include "design/netlist/reserved_names.hpp"
#include "design/netlist/signal_table.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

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
    boost::unordered_flat_map<std::string_view, const Signal*, std::hash<std::string_view>> arrays;
    for (const Register& reg : netlist.registers) arrays.emplace(reg.name, nullptr);
    for (const Signal& signal : netlist.signals) {
        if (signal.dimensions.empty() && !signal.type) continue;
        if (const auto own = arrays.find(signal.name); own != arrays.end() && own->second == nullptr)
            own->second = &signal;
    }
    for (const Register& reg : netlist.registers) {
        Element& element = elements.emplace_back(element_of(netlist, reg));
        const Signal* const array = arrays.at(reg.name);
        if (array == nullptr || netlist.width(array->net) != element.width) continue;
        element.dimensions = array->dimensions;
        element.type = array->type;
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
