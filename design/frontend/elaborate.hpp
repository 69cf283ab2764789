#pragma once

#include "design/frontend/notes.hpp"

namespace replay {

struct Elaboration {
    Notes notes;
    std::string rtlil; ///< One flat module.
};

/// Runs replay-prepare and Yosys. Throws Error with the user's own file and line.
Elaboration elaborate(const Sources& sources);

} // namespace replay
