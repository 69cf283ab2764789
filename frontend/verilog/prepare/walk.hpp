// slang's visitor takes long to compile, so it is instantiated once, behind these callbacks.
#pragma once

#include "frontend/verilog/prepare/parsed_design.hpp"

#include <slang/ast/Expression.h>
#include <slang/ast/Statement.h>

namespace replay {

/// Each callback that is set says whether to go on into the node's children.
struct Walk {
    std::function<bool(const ast::Symbol&)> symbol;
    std::function<bool(const ast::Statement&)> statement;
    std::function<bool(const ast::Expression&)> expression;

    void operator()(const ast::Symbol& root) const;
    void operator()(const ast::Statement& root) const;
    void operator()(const ast::Expression& root) const;
};

/// The variables and nets that an assignment's left side writes.
std::vector<const ast::Symbol*> written_symbols(const ast::Expression& target);

/// Without the conversions that the source does not show.
const ast::Expression& as_written(const ast::Expression& expression);

} // namespace replay
