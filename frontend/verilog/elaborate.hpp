#pragma once

#include "frontend/verilog/notes.hpp"
#include "frontend/verilog/rtlil.hpp"

#include <memory>

namespace replay {

struct Elaboration {
    Notes notes;
    std::unique_ptr<const std::string> text; ///< What `module` points into.
    rtlil::Module module;
};

/// Runs replay-prepare and Yosys. Throws Error with the user's own file and line.
Elaboration elaborate(const Sources& sources);

} // namespace replay
