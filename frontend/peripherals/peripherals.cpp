#include "frontend/peripherals/peripherals.hpp"

#include "frontend/peripherals/peripheral.hpp"

#include <array>

namespace replay {

namespace {

struct PeripheralKind {
    std::string_view table;
    void (*add)(const Setting&, Harness&);
};

constexpr std::array kinds{
    PeripheralKind{"uart", add_uart},
    PeripheralKind{"apb", add_apb_monitor},
    PeripheralKind{"wishbone", add_wishbone_monitor},
    PeripheralKind{"flash", add_flash},
    PeripheralKind{"gpio", add_gpio},
    PeripheralKind{"jtag", add_jtag},
    PeripheralKind{"peripheral", add_user_peripheral},
    PeripheralKind{"trace", add_trace},
};

} // namespace

std::vector<std::string_view> peripheral_tables() {
    std::vector<std::string_view> tables;
    tables.reserve(kinds.size());
    for (const PeripheralKind& kind : kinds) tables.push_back(kind.table);
    return tables;
}

void add_peripherals(const Setting& config, Harness& harness) {
    std::map<std::string, std::string> owners{{"display", "the ring of $display"},  {"clock", "the virtual clock"},
                                              {"cover", "the log of cover points"}, {"input", "the held inputs"},
                                              {"loop", "the state of loops"},       {"stimulus", "the VCD stimulus"}};
    for (const PeripheralKind& kind : kinds) {
        for (const Setting& table : config.items(kind.table)) {
            if (const Setting* name = table.find("name"))
                if (const auto [owner, is_new] = owners.emplace(name->text(), name->place.text()); !is_new)
                    name->fail("the name '{}' is taken by {}", name->literal, owner->second);
            kind.add(table, harness);
        }
    }
    // Last, since a trace takes a bus's transfers from its log.
    for (const std::string_view kind : {"apb", "wishbone"}) {
        for (const Setting& bus : config.items(kind))
            if (!bus.boolean_or("log", true)) remove_log(harness.netlist(), bus.at("name").text());
    }
}

} // namespace replay
