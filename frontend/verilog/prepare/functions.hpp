#pragma once

#include "frontend/verilog/prepare/rewrite.hpp"

namespace replay {

/// Yosys forgets a function's variables between calls. This warns of those that seem to rely on being kept, and refuses
/// those that are declared to be.
void report_kept_variables(Rewrite& rewrite, const ast::SubroutineSymbol& function);

/// All calls would otherwise drive the same variables.
void make_automatic(Rewrite& rewrite, const ast::SubroutineSymbol& function);

} // namespace replay
