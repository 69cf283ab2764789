#pragma once

#include "frontend/verilog/prepare/parsed_design.hpp"

namespace replay {

/// A call that reads a file, and a name that it may give.
struct FileName {
    std::string pattern; ///< As in Invocation::Read.
    SourceLine place;
    bool may_be_logic = false; ///< Whether the file may be read while compiling instead.
};

/// At least one for each call of $readmem, and of $fopen in a mode that reads or appends.
std::vector<FileName> find_file_names(const ParsedDesign& parsed);

/// Gives the netlist's Invocation those that the machine reads.
void add_reads(std::span<const FileName> names, Netlist& netlist);

} // namespace replay
