#include "frontend/compile.hpp"

#include "design/file/private_text.hpp"
#include "frontend/config/clocks.hpp"
#include "frontend/config/sources.hpp"
#include "frontend/peripherals/peripherals.hpp"
#include "frontend/stimulus/harness_inputs.hpp"
#include "frontend/stimulus/inputs.hpp"
#include "support/file_access.hpp"
#include "support/setup_error.hpp"

#include "frontend/stimulus/test_table.hpp"
#include <algorithm>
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

/// Keeps the warnings of a compilation in its design, and leaves out of it all that is private.
Netlist compile_for_storage(const std::function<Netlist(const Warn&, const OnRead&)>& compile, const Warn& warn,
                            const OnRead& on_read, std::vector<std::string> files = {}) {
    std::vector<std::string> warnings;
    Netlist netlist = compile([&](const std::string& line) { warn(warnings.emplace_back(line)); },
                              [&](const std::filesystem::path& file) {
                                  if (on_read) on_read(file);
                                  files.push_back(file.string());
                              });
    netlist.warnings = std::move(warnings);
    remove_private_text(netlist, files);
    return netlist;
}

void read_run_table(const Setting& table, Invocation& invocation) {
    table.allow({"plusargs", "load"});
    for (const Setting& plusarg : table.items("plusargs"))
        invocation.plusargs.push_back(plusarg.expanded().substr(plusarg.text().starts_with('+') ? 1 : 0));
    // A name with dots and no quotes makes tables within tables.
    const std::function<void(const Setting&, const std::string&)> add = [&](const Setting& loads,
                                                                            const std::string& start) {
        for (const Setting& load : loads.members()) {
            if (load.kind == Setting::Kind::table) {
                add(load, start + load.key + '.');
                continue;
            }
            for (const Setting& file : load.items()) {
                const std::filesystem::path path = file.path();
                try {
                    invocation.loads.push_back({start + load.key, invocation.give(read_given_file(path, {}))});
                } catch (const Error& error) {
                    file.fail("{}", error.what());
                }
            }
        }
    };
    if (const Setting* loads = table.find("load")) add(*loads, "");
}

/// What a host's build has given holds for later sources too, unless they say otherwise.
void share_with_host(Sources& sources) {
    HostSetup& host = sources.host;
    if (sources.top.empty()) sources.top = host.top;
    host.top = sources.top;
    for (auto [own, kept] : {std::pair(&sources.defines, &host.defines), {&sources.parameters, &host.parameters}}) {
        own->merge(*kept);
        *kept = *own;
        std::erase_if(*kept,
                      [](const auto& one) { return !is_plain_setting(one.first) || !is_plain_setting(one.second); });
    }
    std::ranges::copy_if(std::exchange(host.folders, {}), std::back_inserter(sources.library_dirs),
                         is_in_current_folder);
    for (const std::filesystem::path& folder : sources.library_dirs)
        if (is_in_current_folder(folder)) host.folders.push_back(proximate(folder));
}

Netlist compile_config(const std::filesystem::path& config_file, const Warn& warn, const OnRead& on_read) {
    const Setting config = read_toml(config_file, on_read);
    std::vector<std::string_view> tables = peripheral_tables();
    tables.insert(tables.end(), {"design", "clock", "reset", "inputs", "sweep", "stimulus", "run"});
    config.allow(tables);

    Harness harness(read_sources(config.at("design")), config.items("clock"), warn);
    search_beside(config_file, harness.netlist());
    if (const Setting* run = config.find("run")) read_run_table(*run, harness.netlist().invocation);
    for (const Setting& reset : config.items("reset")) add_reset(reset, harness);
    if (const Setting* inputs = config.find("inputs")) add_inputs(*inputs, harness);
    if (const Setting* sweep = config.find("sweep")) add_sweep_table(*sweep, harness);
    add_peripherals(config, harness);
    if (const Setting* stimulus = config.find("stimulus")) add_vcd_stimulus(*stimulus, harness);
    return std::move(harness).close();
}

} // namespace

Netlist compile_design(const std::filesystem::path& config_file, const Warn& warn, const OnRead& on_read) {
    return compile_for_storage(std::bind_front(compile_config, config_file), warn, on_read, {config_file.string()});
}

Netlist compile_design(const Sources& sources, const std::vector<std::string>& clocks, const Warn& warn,
                       const std::filesystem::path& table) {
    std::vector<Setting> tables;
    tables.reserve(clocks.size());
    for (const std::string& flag : clocks) tables.push_back(clock_from_flag(flag));
    check_clock_flags(tables);
    if (sources.host.driver == HostDriver::harness && (!clocks.empty() || !table.empty()))
        throw SetupError("a harness drives all inputs of this design, so it takes no --clock and no --table");
    const auto compile = [&](const Warn& hear, const OnRead& on_read) {
        Sources given = sources;
        given.on_read = on_read;
        for (auto& [name, value] : given.parameters) value = verilog_integer(value);
        if (given.host.is_from_build()) share_with_host(given);
        Harness harness(given, tables, hear, table.empty() ? Harness::Names::unused : Harness::Names::used);
        if (sources.host.driver == HostDriver::harness) {
            connect_harness(harness);
            return std::move(harness).close();
        }
        const auto input = std::ranges::find(harness.ports(), Direction::input, &Port::direction);
        if (clocks.empty() && input != harness.ports().end())
            throw SetupError("{} has inputs, such as '{}', so it needs --clock PORT; or give a testbench with it",
                             harness.netlist().top, input->name);
        const Setting file{.kind = Setting::Kind::text,
                           .key = "table",
                           .place = {"--table"},
                           .folder = table.parent_path(),
                           .literal = table.filename(),
                           .on_read = on_read};
        if (!table.empty()) add_sweep_table({.children = {file}}, harness);
        return std::move(harness).close();
    };
    return compile_for_storage(compile, warn, sources.on_read);
}

} // namespace replay
