#pragma once

#include "design/netlist/netlist.hpp"

namespace replay {

/// The clocked parts of a finished netlist, grouped by the net that triggers them.
struct Domains {
    explicit Domains(const Netlist& netlist);

    std::vector<NetId> nets;                       ///< Each net that triggers anything, once.
    std::vector<std::uint32_t> domain_of;          ///< For such a net, its index in `nets`.
    std::vector<std::vector<std::uint32_t>> flops; ///< For each of `nets`.
    std::vector<std::uint32_t> loaded_flops;       ///< Those with asynchronous loads.

    /// What still changes after this many rounds, or passes over the latches, is taken never to settle. Each is more
    /// than a design without a loop can need.
    std::uint32_t round_limit = 0;
    std::uint32_t pass_limit = 0;
};

} // namespace replay
