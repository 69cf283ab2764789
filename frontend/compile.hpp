#pragma once

#include "design/netlist/netlist.hpp"
#include "frontend/verilog/frontend.hpp"

namespace replay {

/// The finished netlist of a sim.toml.
Netlist compile_design(const std::filesystem::path& config_file, const Warn& warn, const OnRead& on_read = {});

/// The finished netlist of bare HDL. Each clock is "PORT" or "PORT:PERIOD[:PHASE]"; other inputs are held at 0,
/// unless a sweep's table gives them.
Netlist compile_design(const Sources& sources, const std::vector<std::string>& clocks, const Warn& warn,
                       const std::filesystem::path& table = {});

} // namespace replay
