#pragma once

#include "frontend/verilog/prepare/rewrite.hpp"

#include <slang/ast/statements/MiscStatements.h>
#include <slang/ast/symbols/BlockSymbols.h>

namespace replay {

/// Rewrites an always block that starts with an event control, so that Yosys sees one clock edge at most.
void rewrite_process(Rewrite& rewrite, const ast::ProceduralBlockSymbol& process, const ast::TimedStatement& body);

} // namespace replay
