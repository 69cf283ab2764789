#pragma once

#include "frontend/verilog/importer.hpp"
#include "frontend/verilog/markers.hpp"

namespace replay {

/// The name of each entry of an unpacked array, the least significant first. For anything else, the name alone.
std::vector<std::string> entry_names(const std::string& name, const VariableNote& note);

/// The signal for one of those names.
Signal entry_signal(std::string name, NetId net, const VariableNote& note, const Origin& origin);

/// Gathers Yosys's flops and latches into one register for each variable, or for each entry of an unpacked array.
class Registers {
public:
    /// Comes before any net is built, as it becomes the only driver of the bits that hold state.
    Registers(Importer& importer, const AsyncControls& controls);

    /// The output of a flop or latch. The first use of a variable adds its registers to the netlist.
    NetId output(const rtlil::Cell& cell);

private:
    /// A flop or latch, and which of its bits.
    using Driver = std::pair<const rtlil::Cell*, std::uint32_t>;

    struct Variable {
        std::vector<const rtlil::Cell*> cells;
        std::optional<std::uint32_t> first_register;
        std::uint32_t entry_width = 0;
    };

    void declare(const rtlil::Wire& wire, Variable& variable);
    Target target(rtlil::Bit bit) const;
    void connect(const rtlil::Wire& wire);
    void add_flops(const rtlil::Cell& cell, std::uint32_t offset, std::uint32_t width);
    void add_shared_flop(const std::vector<Driver>& drivers, std::uint32_t width);
    void add_latch(std::span<const std::vector<Driver>> bits);
    Trigger trigger(const rtlil::Cell& flop);

    Importer& in_;
    const AsyncControls& controls_;
    std::unordered_map<const rtlil::Wire*, Variable> variables_;
};

} // namespace replay
