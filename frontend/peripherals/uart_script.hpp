#pragma once

#include "design/netlist/netlist.hpp"
#include "frontend/config/setting.hpp"

namespace replay {

/// A script as an automaton over the bytes that the design sends. A state counts the bytes of all the awaited texts
/// that have been matched, so the script starts in state 0 and is over in the last.
struct UartScript {
    std::vector<std::uint16_t> next;     ///< At 256 * state + byte.
    std::vector<std::uint32_t> released; ///< For each state: how many bytes of `sent` may have gone out.
    std::string sent;
    std::vector<ScriptWait> waits; ///< Without their register.
    bool stops = false;
};

/// From a list of tables that each have one of the keys 'wait', 'send' and 'stop'.
UartScript compile_script(std::span<const Setting> steps);

} // namespace replay
