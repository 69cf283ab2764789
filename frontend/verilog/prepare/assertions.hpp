#pragma once

#include "frontend/verilog/prepare/rewrite.hpp"

namespace replay {

/// "assertion", with the label if the statement has one.
std::string assertion_name(const ast::Statement& assertion);

/// Rewrites an immediate or concurrent assertion, assumption or cover in `scope` as `if` statements. `walk` is run on
/// its conditions and actions.
void rewrite_assertion(Rewrite& rewrite, const Walk& walk, const ast::Scope& scope, const ast::Statement& assertion);

} // namespace replay
