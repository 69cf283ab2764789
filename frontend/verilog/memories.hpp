#pragma once

#include "frontend/verilog/importer.hpp"

namespace replay {

/// Yosys's memories and their ports.
class Memories {
public:
    /// Adds every memory to the netlist, with its initial contents.
    explicit Memories(Importer& importer);

    NetId read(const rtlil::Cell& port);
    void add_write_ports();

private:
    void initialise(const rtlil::Cell& cell);
    void load(const Load& contents);
    NetId entry(const rtlil::Cell& port);

    Importer& in_;
    std::map<std::string, std::uint32_t> indices_;
};

} // namespace replay
