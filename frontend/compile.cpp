#include "frontend/compile.hpp"

#include "frontend/config/clocks.hpp"
#include "frontend/config/sources.hpp"
#include "frontend/peripherals/peripherals.hpp"
#include "frontend/stimulus/inputs.hpp"
#include "support/setup_error.hpp"

#include <set>

namespace replay {

namespace {

/// Throws SetupError for flags that no design could make right.
void check_clock_flags(std::span<const Setting> tables) {
    try {
        std::set<std::string> ports;
        for (const Setting& table : tables) {
            const std::string& port = table.at("port").text();
            if (port.empty()) table.fail("this names no port");
            if (!ports.insert(port).second) table.fail("'{}' is a clock already", port);
        }
        Netlist scratch;
        add_clocks(tables, scratch);
    } catch (const Error& error) {
        throw SetupError("{}", error.what());
    }
}

} // namespace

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
    check_clock_flags(tables);
    return Harness(sources, tables, warn).close();
}

} // namespace replay
