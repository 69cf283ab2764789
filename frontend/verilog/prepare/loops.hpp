#pragma once

#include "frontend/verilog/prepare/rewrite.hpp"

#include <slang/ast/statements/MiscStatements.h>

namespace replay {

/// Yosys lacks `repeat` and `do`, which become `for`. Any other statement is left alone.
void rewrite_loop(Rewrite& rewrite, const ast::Statement& loop);

/// Turns a `disable` of a block or task that it is in into `break` or `return`.
void rewrite_disable(Rewrite& rewrite, const ast::DisableStatement& statement);

} // namespace replay
