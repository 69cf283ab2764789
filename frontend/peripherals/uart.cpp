#include "frontend/peripherals/peripheral.hpp"
#include "frontend/peripherals/uart_script.hpp"

#include <algorithm>
#include <cmath>

namespace replay {

namespace {

constexpr std::uint64_t max_cycles_per_bit = 1U << 30;
constexpr std::uint64_t frame_bits = 10;
constexpr double max_rate_error = 0.03;

/// In seconds.
double clock_period(const Setting& table, const Netlist& netlist) {
    const Setting* name = table.find("clock");
    for (const Clock& clock : netlist.clocks)
        if (name == nullptr || netlist.registers[clock.reg].name == name->text())
            return 2e-15 * static_cast<double>(clock.half_period * netlist.tick_femtoseconds);
    name->fail("the period of '{}' is not known, as it is no [[clock]]; give 'cycles_per_bit'", name->literal);
}

std::uint64_t read_cycles_per_bit(const Setting& table, const Netlist& netlist) {
    const Setting* baud = table.find("baud");
    if ((baud == nullptr) == (table.find("cycles_per_bit") == nullptr))
        table.fail("[uart] needs either 'baud' or 'cycles_per_bit'");
    if (baud == nullptr) return table.at("cycles_per_bit").integer(1, max_cycles_per_bit);
    const double exact = 1 / (clock_period(table, netlist) * static_cast<double>(baud->integer(1, INT64_MAX)));
    const double cycles = std::round(exact);
    if (std::abs(cycles - exact) > exact * max_rate_error || cycles > max_cycles_per_bit)
        baud->fail("at {} baud a bit lasts {:.2f} cycles, which no whole number is near; check the clock's period",
                   baud->literal, exact);
    return static_cast<std::uint64_t>(cycles);
}

class Uart {
public:
    Uart(const Setting& table, Harness& harness)
        : table_(table), harness_(harness), builder_(harness.builder()), peripheral_(table, harness),
          cycles_per_bit_(read_cycles_per_bit(table, harness.netlist())),
          script_(compile_script(table.items("script"))), hold_(builder_.wire(1)), taken_(builder_.wire(1)) {}

    void add() {
        const bool has_input = !script_.sent.empty() || table_.find("input") || table_.boolean_or("live", false);
        const bool waits = script_.released.size() > 1;
        if (!table_.find("tx") && !table_.find("rx")) table_.fail("[uart] needs 'tx', 'rx' or both");
        if (table_.find("tx") || waits) {
            const Nets received = add_receiver();
            if (waits) add_script(received);
        }
        if (table_.find("rx") || has_input) {
            const Pins rx = harness_.pins(table_.at("rx"), 1);
            harness_.drive(rx, has_input ? add_sender() : builder_.constant(1, 1), table_.at("rx"));
        }
    }

private:
    Nets add_receiver() {
        Nets outputs = peripheral_.add_module("replay_uart_receiver", "", {{"CYCLES_PER_BIT", cycles_per_bit_}},
                                              {{"line", harness_.probe(table_.at("tx"), 1)}});
        peripheral_.publish_log(RingKind::uart, {{"data", 8}, {"framing_error", 1}}, table_.boolean_or("print", true));
        return outputs;
    }

    void add_script(Nets inputs) {
        const NetId next = inputs["next"] = builder_.wire(16);
        const NetId released = inputs["released"] = builder_.wire(32);
        inputs["taken"] = taken_;
        const Nets outputs =
            peripheral_.add_module("replay_uart_script", "script",
                                   {{"LAST", script_.released.size() - 1}, {"STOPS", script_.stops ? 1 : 0}}, inputs);
        const NetId state = outputs.at("state");
        const std::uint32_t moves = peripheral_.add_memory("moves", 16, std::as_bytes(std::span(script_.next)));
        const std::uint32_t counts = peripheral_.add_memory("counts", 32, std::as_bytes(std::span(script_.released)));
        builder_.drive(next, builder_.read(moves, builder_.concat({inputs.at("data"), state})));
        builder_.drive(released, builder_.read(counts, state));
        builder_.drive(hold_, outputs.at("hold"));

        Netlist& netlist = harness_.netlist();
        const auto reg = std::ranges::find(netlist.registers, peripheral_.path() + ".script.state", &Register::name);
        for (ScriptWait wait : script_.waits) {
            wait.reg = static_cast<std::uint32_t>(reg - netlist.registers.begin());
            netlist.script_waits.push_back(std::move(wait));
        }
    }

    NetId add_sender() {
        const Parameters parameters{{"CYCLES_PER_BIT", cycles_per_bit_},
                                    {"IDLE_BITS", table_.integer_or("idle_bits", 0, 0, 1'000'000)}};
        const Nets outputs = peripheral_.add_module("replay_uart_sender", "rx", parameters, {{"hold", hold_}});
        builder_.drive(taken_, outputs.at("taken"));

        Netlist& netlist = harness_.netlist();
        const std::uint32_t ring = peripheral_.input_ring(peripheral_.path() + ".rx");
        const std::uint64_t settled = harness_.end_of_reset.value + frame_bits * cycles_per_bit_;
        const Cycle start{table_.integer_or("start_cycle", settled, 0, INT64_MAX)};
        append_bytes(netlist.input_rings[ring], script_.sent, start);
        if (const Setting* file = table_.find("input"))
            append_bytes(netlist.input_rings[ring], peripheral_.read_input(*file), start);
        if (table_.boolean_or("live", false)) {
            for (const LiveLink& other : netlist.live_links)
                if (other.kind == LiveLink::Kind::terminal)
                    table_.at("live").fail("the terminal already feeds '{}'", other.name);
            netlist.live_links.push_back({LiveLink::Kind::terminal, peripheral_.name(), ring});
        }
        return outputs.at("line");
    }

    const Setting& table_;
    Harness& harness_;
    Builder& builder_;
    Peripheral peripheral_;
    std::uint64_t cycles_per_bit_;
    UartScript script_;
    NetId hold_;
    NetId taken_;
};

} // namespace

void add_uart(const Setting& table, Harness& harness) {
    table.allow({"name", "clock", "tx", "rx", "baud", "cycles_per_bit", "print", "script", "input", "live", "idle_bits",
                 "start_cycle"});
    Uart(table, harness).add();
}

} // namespace replay
