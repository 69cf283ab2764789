// The $print cells that replay-prepare left in the design, each standing for a Site.
#pragma once

#include "frontend/verilog/notes.hpp"
#include "frontend/verilog/rtlil.hpp"

#include <unordered_map>

namespace replay {

struct Marker {
    struct Value {
        rtlil::SigView bits;
        bool is_signed = false;
    };

    const Site* site = nullptr;
    std::string path; ///< Of the block that it is in, below the top module.
    std::vector<Value> values;
};

Marker read_marker(const rtlil::Cell& print, const Notes& notes);

/// For each flop, print and memory write of a process that has asynchronous controls: those controls, active high and
/// the strongest first.
using AsyncControls = std::unordered_map<const rtlil::Cell*, rtlil::Sig>;
AsyncControls find_async_controls(const rtlil::Module& module, const Notes& notes);

} // namespace replay
