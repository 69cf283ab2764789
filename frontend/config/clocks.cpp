#include "frontend/config/clocks.hpp"

#include "design/netlist/builder.hpp"
#include "design/passes/limits.hpp"
#include <algorithm>

namespace replay {

namespace {

constexpr std::uint64_t nanosecond = 1'000'000;
constexpr std::uint64_t default_period = 10 * nanosecond;

/// A clock whose times are still in femtoseconds.
Clock read_clock(const Setting& table, bool is_first, bool is_alone) {
    table.allow({"port", "period", "phase"});
    const std::string& port = table.at("port").text();
    const Setting* period = table.find("period");
    const Setting* phase = table.find("phase");
    if (period == nullptr && !is_alone) table.fail("clock '{}' needs a period, since there are several clocks", port);
    const std::uint64_t length = period == nullptr ? default_period : period->femtoseconds();
    if (length == 0 || length % 2 != 0)
        table.fail("the period of clock '{}' must be an even number of femtoseconds, and not zero", port);
    const Clock clock{.half_period = length / 2, .phase = phase == nullptr ? 0 : phase->femtoseconds()};
    if (is_first && clock.phase != 0)
        table.fail("the first clock defines the cycle, so '{}' can have no phase; shift the others instead", port);
    return clock;
}

} // namespace

void add_clocks(std::span<const Setting> tables, Netlist& netlist) {
    for (const Setting& table : tables)
        netlist.clocks.push_back(read_clock(table, netlist.clocks.empty(), tables.size() == 1));
    if (tables.empty()) netlist.clocks.push_back({.half_period = default_period / 2});

    // A power of ten, since waveform files have no other timescales.
    std::uint64_t& tick = netlist.tick_femtoseconds = nanosecond;
    for (const Clock& clock : netlist.clocks)
        while (clock.half_period % tick != 0 || clock.phase % tick != 0) tick /= 10;

    for (Clock& clock : netlist.clocks)
        clock = {Builder(netlist).add_register("$clock", Bits(1)), clock.half_period / tick, clock.phase / tick};
    for (std::size_t i = 0; i < tables.size(); ++i) {
        const Clock& clock = netlist.clocks[i];
        if (clock.half_period > max_clock_ticks || clock.phase > max_clock_ticks)
            tables[i].fail("this clock is too slow for a time step of {} fs", tick);
        if (2 * netlist.clocks[0].half_period / clock.half_period > max_edges_per_cycle)
            tables[i].fail("this clock has over {} edges in a cycle of the first; list it first", max_edges_per_cycle);
    }
}

std::span<const Setting> add_own_clocks(std::span<const Setting> tables, std::vector<process::OwnClock> own,
                                        Builder& builder) {
    Netlist& netlist = builder.netlist();
    if (own.empty()) return tables;
    const auto named =
        tables.size() != 1 ? own.end() : std::ranges::find(own, tables[0].at("port").text(), &process::OwnClock::name);
    if (named != own.end()) {
        if (tables[0].find("period") != nullptr)
            tables[0].fail("the design generates '{}', so give it no period", named->name);
        std::rotate(own.begin(), named, named + 1);
        tables = {};
    }
    if (tables.empty()) netlist.clocks[0].half_period = own[0].half_period;
    for (const process::OwnClock& clock : own) {
        if (2 * netlist.clocks[0].half_period / clock.half_period > max_edges_per_cycle)
            throw Error("the clock '{}' has over {} edges in a cycle; count cycles by a faster clock", clock.name,
                        max_edges_per_cycle);
        // The first clock has no phase, so one that has runs beside it.
        if (!tables.empty() || &clock != own.data() || clock.phase != 0)
            netlist.clocks.push_back({builder.add_register({}, Bits(1)), clock.half_period, clock.phase});
        Register& reg = netlist.registers[netlist.clocks.back().reg];
        reg.name = clock.is_inverted ? std::format("$clock({})", clock.name) : clock.name;
        reg.initial = Bits(1, clock.rises_at_zero ? 1 : 0);
        reg.origin = netlist.cell(clock.level).origin;
        builder.drive(clock.level, builder.state(netlist.clocks.back().reg));
    }
    return tables;
}

Setting clock_from_flag(const std::string& flag) {
    Setting table{.key = "clock", .place = {"--clock " + flag}};
    std::size_t start = 0;
    for (const char* key : {"port", "period", "phase"}) {
        const std::size_t end = table.children.size() == 2 ? std::string::npos : flag.find(':', start);
        table.children.push_back({Setting::Kind::text, key, table.place, {}, flag.substr(start, end - start)});
        if (end == std::string::npos) break;
        start = end + 1;
    }
    return table;
}

} // namespace replay
