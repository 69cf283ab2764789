#pragma once

#include "design/netlist/domains.hpp"
#include "design/netlist/state_map.hpp"

namespace replay {

/// A finished netlist and the tables that follow from it. A model and its engines share one.
struct PlacedDesign {
    explicit PlacedDesign(Netlist finished) : netlist(std::move(finished)), map(netlist), domains(netlist) {}

    Netlist netlist;
    StateMap map;
    Domains domains;
    /// Whether the outputs enter the history at the end of each cycle instead, and do so in an engine that tracks too.
    bool tracks_outputs = false;
    /// A one-bit net that engines report between cycles, as a Watch says, at the site after the last emit's.
    std::optional<NetId> watched;
    std::uint32_t looks_back = 0; ///< The earlier cycles on which that depends.
};

} // namespace replay
