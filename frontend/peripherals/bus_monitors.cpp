#include "frontend/peripherals/peripheral.hpp"

#include <algorithm>

namespace replay {

namespace {

/// A bus's own names for the signals that every bus has.
struct TransferKeys {
    std::string_view write;
    std::string_view address;
    std::string_view write_data;
    std::string_view read_data;
    std::string_view strobes;
};

class BusMonitor {
public:
    BusMonitor(const Setting& table, Harness& harness)
        : table_(table), harness_(harness), builder_(harness.builder()), peripheral_(table, harness) {}

    /// Connects the module's input of this name. With a value for when it is absent, the key is optional.
    void control(const std::string& key, std::optional<bool> absent = {}) {
        inputs_[key] = absent && !table_.find(key) ? builder_.constant(1, *absent) : harness_.probe(table_.at(key), 1);
    }

    /// The same for one select line a device, of which any may be high.
    void selects(const std::string& key) { inputs_[key] = builder_.any(harness_.probe(table_.at(key))); }

    void attach(const std::string& module, RingKind kind, const TransferKeys& keys, Parameters parameters = {}) {
        const Setting* write = table_.find(keys.write);
        if (write == nullptr && table_.find(keys.write_data) && table_.find(keys.read_data))
            table_.fail("[{}] needs the key '{}' to tell writes from reads", table_.key, keys.write);
        const NetId write_data = probe_or(keys.write_data, keys.read_data);
        const NetId read_data = probe_or(keys.read_data, keys.write_data);
        const std::uint32_t data_bits = std::max(builder_.width(write_data), builder_.width(read_data));
        const Setting* strobes = table_.find(keys.strobes);

        inputs_["write"] = write ? harness_.probe(*write, 1) : builder_.constant(1, !table_.find(keys.read_data));
        inputs_["address"] = harness_.probe(table_.at(keys.address));
        inputs_["write_data"] = builder_.resize(write_data, data_bits);
        inputs_["read_data"] = builder_.resize(read_data, data_bits);
        inputs_["strobes"] = strobes ? harness_.probe(*strobes) : builder_.constant(Bits::ones((data_bits + 7) / 8));

        const std::uint32_t address_bits = builder_.width(inputs_["address"]);
        const std::uint32_t strobe_bits = builder_.width(inputs_["strobes"]);
        parameters.insert({{"ADDRESS_BITS", address_bits}, {"DATA_BITS", data_bits}, {"STROBE_BITS", strobe_bits}});
        peripheral_.add_module(module, "", parameters, inputs_);
        peripheral_.publish_log(
            kind, {{"write", 1}, {"addr", address_bits}, {"data", data_bits}, {"resp", 2}, {"strobes", strobe_bits}});
    }

private:
    /// A bus that only reads, or only writes, has one data signal. The other direction then logs zeros.
    NetId probe_or(std::string_view key, std::string_view other) {
        return !table_.find(key) && table_.find(other) ? builder_.constant(1, 0) : harness_.probe(table_.at(key));
    }

    const Setting& table_;
    Harness& harness_;
    Builder& builder_;
    Peripheral peripheral_;
    Nets inputs_;
};

} // namespace

void add_apb_monitor(const Setting& table, Harness& harness) {
    table.allow({"name", "clock", "log", "psel", "penable", "pready", "pslverr", "pwrite", "paddr", "pwdata", "prdata",
                 "pstrb"});
    BusMonitor monitor(table, harness);
    monitor.selects("psel");
    monitor.control("penable");
    monitor.control("pready", true);
    monitor.control("pslverr", false);
    monitor.attach("replay_apb_monitor", RingKind::apb, {"pwrite", "paddr", "pwdata", "prdata", "pstrb"});
}

void add_wishbone_monitor(const Setting& table, Harness& harness) {
    table.allow({"name", "clock", "log", "cyc", "stb", "stall", "ack", "err", "rty", "we", "adr", "dat_w", "dat_r",
                 "sel", "pipelined"});
    const bool has_stall = table.find("stall") != nullptr;
    const bool pipelined = table.boolean_or("pipelined", has_stall);
    if (has_stall && !pipelined) table.at("stall").fail("only a pipelined bus has 'stall'");
    BusMonitor monitor(table, harness);
    monitor.control("cyc");
    monitor.control("stb", true);
    monitor.control("ack", true);
    for (const char* key : {"stall", "err", "rty"}) monitor.control(key, false);
    monitor.attach("replay_wishbone_monitor", RingKind::wishbone, {"we", "adr", "dat_w", "dat_r", "sel"},
                   {{"PIPELINED", pipelined}});
}

} // namespace replay
