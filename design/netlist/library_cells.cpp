#include "design/netlist/library_cells.hpp"

#include "design/netlist/reserved_names.hpp"

namespace replay {

std::vector<Origin> library_cell_instances(const Netlist& netlist) {
    struct Held {
        std::size_t clocked = 0;
        std::size_t latches = 0;
    };
    std::vector<Held> held(netlist.scopes.size());
    std::vector<bool> is_counted(netlist.registers.size());
    const auto count = [&](const auto& drivers, std::size_t Held::* kind) {
        for (const auto& driver : drivers) {
            const Register& reg = netlist.registers[driver.target.reg];
            if (!is_counted[driver.target.reg] && !is_generated_name(reg.name)) ++(held[reg.origin.scope].*kind);
            is_counted[driver.target.reg] = true;
        }
    };
    count(netlist.flops, &Held::clocked);
    count(netlist.latches, &Held::latches);
    for (const Memory& memory : netlist.memories) held[memory.origin.scope].clocked += memory.writes.empty() ? 0 : 1;

    // A scope comes after the one that instantiates it.
    const auto parent = [&](std::size_t scope) { return netlist.scopes[scope].origin.scope; };
    for (std::size_t scope = held.size(); scope-- > 1;) {
        held[parent(scope)].clocked += held[scope].clocked;
        held[parent(scope)].latches += held[scope].latches;
    }
    std::vector<Origin> instances(held.size());
    for (std::size_t scope = 1; scope < held.size(); ++scope) {
        instances[scope] = instances[parent(scope)];
        const bool is_cell = held[scope].clocked == 1 || (held[scope].clocked == 0 && held[scope].latches == 1);
        if (is_cell && instances[scope].line == 0) instances[scope] = netlist.scopes[scope].origin;
    }
    return instances;
}

} // namespace replay
