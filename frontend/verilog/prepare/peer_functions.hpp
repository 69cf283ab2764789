// System tasks and functions that other simulators add to the language.
#pragma once

#include "frontend/verilog/prepare/parsed_design.hpp"

#include <slang/ast/expressions/CallExpression.h>

namespace replay {

class BodyTranslator;

/// Makes them known to slang.
void add_peer_functions(ast::Compilation& compilation);

/// The value of a call, as a process::ValueId. Nothing if it is another function.
std::optional<std::uint32_t> peer_function(BodyTranslator& body, const ast::CallExpression& call);

} // namespace replay
