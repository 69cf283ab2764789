#pragma once

#include "design/netlist/netlist.hpp"

#include <memory>

namespace replay {

/// Where a finished netlist's registers and memories lie in its image.
struct StateMap {
    explicit StateMap(const Netlist& netlist);

    std::shared_ptr<const Layout> layout;
    std::vector<const Element*> registers;
    std::vector<const Element*> memories; ///< Null for one that is not state.
};

} // namespace replay
