#include "frontend/peripherals/peripheral.hpp"

#include <algorithm>

namespace replay {

void add_gpio(const Setting& table, Harness& harness) {
    table.allow({"name", "clock", "watch", "drive", "changes"});
    if (!table.find("watch") && !table.find("drive")) table.fail("[gpio] needs 'watch', 'drive' or both");
    Peripheral peripheral(table, harness);
    if (const Setting* watch = table.find("watch")) {
        const NetId pins = harness.probe(*watch);
        const std::uint32_t width = harness.builder().width(pins);
        peripheral.add_module("replay_gpio_monitor", "", {{"WIDTH", width}}, {{"pins", pins}});
        peripheral.publish_log(RingKind::records, {{"value", width}, {"rose", width}, {"fell", width}});
    }
    if (table.find("drive") || table.find("changes")) {
        const Pins pins = harness.pins(table.at("drive"));
        std::vector<InputEntry> changes = read_schedule(table.items("changes"), pins.width);
        if (const auto twice = std::ranges::adjacent_find(changes, {}, &InputEntry::cycle); twice != changes.end())
            table.at("changes").fail("there are two changes in cycle {}", twice->cycle.value);
        // Changes are counted in cycles, whatever clock the log uses.
        const Nets outputs = peripheral.add_module("replay_gpio_driver", "drive", {{"WIDTH", pins.width}},
                                                   {{"clk", harness.first_clock()}});
        harness.netlist().input_rings[peripheral.input_ring(peripheral.path() + ".drive")].preset = std::move(changes);
        harness.drive(pins, outputs.at("pins"), table.at("drive"));
    }
}

} // namespace replay
