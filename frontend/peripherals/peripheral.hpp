// What the kinds of peripheral have in common. Each kind has a file here that reads its table and wires up its modules
// from rtl/.
#pragma once

#include "frontend/config/harness.hpp"

namespace replay {

using Nets = std::map<std::string, NetId>;
using Parameters = std::map<std::string, std::uint64_t>;

/// One table of the configuration while it is attached. All its state is named "$<name>.".
class Peripheral {
public:
    /// Reads 'name' and 'clock'.
    Peripheral(const Setting& table, Harness& harness);

    const std::string& name() const { return name_; }
    std::string path() const { return "$" + name_; }
    NetId clock() const { return clock_; }

    /// Adds rtl/<module>.sv at "$<name>.<part>", or at "$<name>" if the part is empty. Its `clk` is the peripheral's
    /// clock. Returns its outputs.
    Nets add_module(const std::string& module, const std::string& part, const Parameters& parameters, Nets inputs);

    /// Gives the ring that a module made at this path the name and kind that users see. Returns its index.
    std::uint32_t publish_ring(const std::string& path, Ring ring);
    /// The same for the ring at path(), which takes the peripheral's name and whose payloads have these fields.
    std::uint32_t publish_log(RingKind kind, const std::vector<Field>& fields, bool printed = false);
    /// The index of the input ring that a module made at this path.
    std::uint32_t input_ring(const std::string& path) const;

    /// Adds a memory of bytes or whole words, at "$<name>.<part>". Returns its index.
    std::uint32_t add_memory(const std::string& part, std::uint32_t width, std::span<const std::byte> content);

    /// The bytes of a file that is to fill an input ring. It warns if there are none.
    std::string read_input(const Setting& file) const;

private:
    Harness& harness_;
    std::string name_;
    NetId clock_;
};

/// One 8-bit entry for each byte, all due from the same cycle.
void append_bytes(InputRing& ring, std::string_view bytes, Cycle from);

/// The entries of a list of { cycle = ..., value = ... } tables.
std::vector<InputEntry> read_schedule(std::span<const Setting> items, std::uint32_t width);

void add_uart(const Setting& table, Harness& harness);
void add_apb_monitor(const Setting& table, Harness& harness);
void add_wishbone_monitor(const Setting& table, Harness& harness);
void add_flash(const Setting& table, Harness& harness);
void add_gpio(const Setting& table, Harness& harness);
void add_jtag(const Setting& table, Harness& harness);
void add_user_peripheral(const Setting& table, Harness& harness);
void add_trace(const Setting& table, Harness& harness);

/// Takes out a ring and all that emits to it.
void remove_log(Netlist& netlist, const std::string& name);

} // namespace replay
