#pragma once

#include "design/frontend/prepare/rewrite.hpp"

namespace replay {

/// Gives each call of a function its own variables, as Yosys needs, and reports those that were meant to be kept.
void rewrite_function(Rewrite& rewrite, const ast::SubroutineSymbol& function);

} // namespace replay
