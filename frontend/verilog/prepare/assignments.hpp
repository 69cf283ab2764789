#pragma once

#include "frontend/verilog/prepare/rewrite.hpp"

namespace replay {

/// Leaves each variable of a process with one kind of assignment, as Yosys refuses a mix of `=` and `<=`. An array gets
/// `<=` wherever that means the same, as only then can it be a memory.
void rewrite_assignments(Rewrite& rewrite, const ast::Statement& body);

} // namespace replay
