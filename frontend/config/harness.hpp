#pragma once

#include "design/netlist/builder.hpp"
#include "design/netlist/signal_table.hpp"
#include "frontend/config/setting.hpp"
#include "frontend/verilog/frontend.hpp"

namespace replay {

/// Adjacent bits of an input or inout port.
struct Pins {
    std::size_t port = 0; ///< Index into Harness::ports().
    std::uint32_t offset = 0;
    std::uint32_t width = 0;
};

enum class Sharing : std::uint8_t {
    exclusive,
    bus, ///< Several devices may drive the pins, each with zeros while it is not selected.
};

/// As find_signal(), with the setting's place in the error.
std::optional<Selection> select_named(std::span<const Element> signals, const Setting& name);

/// The user's design with its clocks, while inputs and peripherals are connected to it. A name may end in the indices
/// that find_signal() takes. A name that is wrong throws Error with its place and the nearest valid one.
class Harness {
public:
    /// Sorting a large design's names takes long. With Names::unused, and no clocks, nothing may be asked for by name.
    enum class Names : std::uint8_t { used, unused };
    Harness(const Sources& sources, std::span<const Setting> clocks, Warn warn, Names names = Names::used);
    Harness(const Harness&) = delete;
    Harness& operator=(const Harness&) = delete;

    Netlist& netlist() { return netlist_; }
    Builder& builder() { return builder_; }
    const Warn& warn() const { return warn_; }
    const std::vector<Port>& ports() const { return ports_; }
    const Signal& signal_of(std::size_t port) const { return netlist_.signals[ports_[port].signal]; }
    NetId first_clock() const { return first_clock_; }
    /// The first cycle in which no reset is active.
    Cycle end_of_reset;

    /// Of the user's design alone, in the order of their names.
    std::span<const Element> signals() const { return table_->signals; }
    bool has_signal(std::string_view name) const { return find_element(signals(), name) != nullptr; }
    /// Any port, internal signal or entry of a memory. It must have this width, if one is given.
    NetId probe(const Setting& name, std::optional<std::uint32_t> width = {});
    /// An input port, or an internal signal that is wired straight to one.
    Pins pins(const Setting& name, std::optional<std::uint32_t> width = {}) const;
    /// The same for some bits of one of signals(). Nothing if they are no input.
    std::optional<Pins> pins_of(const Selection& bits) const;
    /// The bits of input ports that nothing drives yet, in the order of the ports.
    std::vector<Pins> free_inputs() const;

    /// `cause` is what a second driver of the same pins is told about.
    void drive(const Pins& pins, NetId value, const Setting& cause, Sharing sharing = Sharing::exclusive);
    /// Drives the pins from a register that takes `value` at the start of each cycle. Returns the register's value.
    NetId hold(const Pins& pins, NetId value, const Setting& cause);

    /// Leaves the inputs that are still free to a testbench, at 0 until then, and gives the finished netlist.
    Netlist close() &&;

private:
    struct Driver {
        Pins pins;
        NetId value;
        Sharing sharing;
        SourceLine place;
    };

    NetId drive_from_register(const Pins& pins, std::uint32_t reg, const Setting& cause);
    std::string name_of(const Pins& pins) const;
    std::optional<Pins> trace_to_port(NetId net, std::uint32_t offset, std::uint32_t width) const;

    Netlist netlist_;
    Builder builder_{netlist_};
    Warn warn_;
    NetId first_clock_{};
    std::vector<Port> ports_;
    std::optional<SignalTable> table_;
    std::vector<Driver> drivers_;
};

} // namespace replay
