#include "design/netlist/domains.hpp"

#include <algorithm>
#include <set>

namespace replay {

Domains::Domains(const Netlist& netlist) : domain_of(netlist.cells.size(), UINT32_MAX) {
    const auto note = [&](const Trigger& trigger) {
        std::uint32_t& domain = domain_of[index_of(trigger.net)];
        if (domain == UINT32_MAX) {
            domain = static_cast<std::uint32_t>(nets.size());
            nets.push_back(trigger.net);
            flops.emplace_back();
        }
        return domain;
    };
    std::set<NetId> controls;
    for (std::uint32_t i = 0; i < netlist.flops.size(); ++i) {
        const Flop& flop = netlist.flops[i];
        const std::uint32_t domain = note(flop.trigger);
        flops[domain].push_back(i);
        if (!flop.loads.empty()) loaded_flops.push_back(i);
        for (const AsyncLoad& load : flop.loads) controls.insert(load.active);
    }
    for (const Memory& memory : netlist.memories) {
        for (const WritePort& port : memory.writes) note(port.trigger);
    }
    for (const Emit& emit : netlist.emits) note(emit.trigger);

    constexpr std::uint32_t spare = 100;
    round_limit = spare + static_cast<std::uint32_t>(nets.size() + controls.size());
    // A chain of flops that only load takes a round for each, though they may all have one control.
    for (const std::uint32_t index : loaded_flops)
        round_limit += netlist.cell(netlist.flops[index].trigger.net).op == Op::constant ? 1 : 0;
    // After that, since a table must not change when a design is found not to settle.
    for (const Tally& tally : netlist.tallies) note(tally.trigger);
    pass_limit = spare;
    for (const Latch& latch : netlist.latches) pass_limit += netlist.width(latch.data);
}

} // namespace replay
