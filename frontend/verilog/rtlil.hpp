// One flat module in RTLIL, Yosys's own text format.
//
// Yosys's JSON merges the nets that are assigned to each other. That loses which variable a latch belongs to and which
// drivers a bus has, and it confuses 0 with 1 when two processes leave different constants in one loop variable.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace replay::rtlil {

/// One of four constants, or a bit of a wire.
using Bit = std::uint32_t;
inline constexpr Bit zero = 0;
inline constexpr Bit one = 1;
inline constexpr Bit unknown = 2;
inline constexpr Bit floating = 3;
constexpr bool is_constant(Bit bit) { return bit <= floating; }

/// The least significant bit first.
using Sig = std::vector<Bit>;
using SigView = std::span<const Bit>;

/// `width` consecutive bits.
Sig bit_range(Bit first, std::uint32_t width);

struct Wire {
    std::string name; ///< Dotted, as in the source. Empty for a wire that Yosys made.
    Bit first = 0;
    std::uint32_t width = 1;
    std::string_view direction; ///< "input", "output" or "inout" for a port.
    Sig initial;                ///< Empty if it has no initial value.

    Sig bits() const { return bit_range(first, width); }
};

struct Memory {
    std::string name;
    std::uint32_t width = 1;
    std::uint64_t size = 0;
    std::int64_t offset = 0;
};

struct Cell {
    std::string_view type;
    std::string_view name;
    std::uint32_t line = 0; ///< In the file that Yosys read; 0 if unknown.
    std::vector<std::pair<std::string_view, std::string_view>> parameters;
    std::vector<std::pair<std::string_view, Sig>> ports;

    /// As RTLIL writes it. Empty if there is none.
    std::string_view parameter(std::string_view name) const;
    bool flag(std::string_view name) const { return parameter(name).ends_with('1'); }
    /// Empty if there is none.
    SigView port(std::string_view name) const;
    /// The key in Module::memories of the memory that this cell uses.
    std::string memory() const;
};

struct Module {
    std::vector<Wire> wires; ///< In the order of their bits.
    std::map<std::string, Memory> memories;
    std::vector<Cell> cells; ///< In the order of elaboration.
    std::vector<std::pair<Sig, Sig>> connections;
    Bit bit_count = floating + 1;
};

/// The result points into `text`.
Module parse(std::string_view text);

} // namespace replay::rtlil
