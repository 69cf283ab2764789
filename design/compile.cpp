#include "design/compile.hpp"

#include "design/config/clocks.hpp"
#include "design/config/sources.hpp"
#include "design/peripherals/peripherals.hpp"
#include "design/stimulus/inputs.hpp"

namespace replay {

Netlist compile_design(const std::filesystem::path& config_file, const Warn& warn, const OnRead& on_read) {
    const Setting config = read_toml(config_file, on_read);
    std::vector<std::string_view> tables = peripheral_tables();
    tables.insert(tables.end(), {"design", "clock", "reset", "inputs", "sweep", "stimulus"});
    config.allow(tables);

    Harness harness(read_sources(config.at("design")), config.items("clock"), warn);
    for (const Setting& reset : config.items("reset")) add_reset(reset, harness);
    if (const Setting* inputs = config.find("inputs")) add_inputs(*inputs, harness);
    if (const Setting* sweep = config.find("sweep")) add_sweep_table(*sweep, harness);
    add_peripherals(config, harness);
    if (const Setting* stimulus = config.find("stimulus")) add_vcd_stimulus(*stimulus, harness);
    return std::move(harness).close();
}

Netlist compile_design(const Sources& sources, const std::vector<std::string>& clocks, const Warn& warn) {
    std::vector<Setting> tables;
    tables.reserve(clocks.size());
    for (const std::string& flag : clocks) tables.push_back(clock_from_flag(flag));
    return Harness(sources, tables, warn).close();
}

} // namespace replay
