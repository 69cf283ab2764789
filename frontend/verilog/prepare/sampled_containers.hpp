// Containers change in place, so they have no sampled value. A hidden variable follows what is read of one instead.
#pragma once

#include "frontend/verilog/prepare/body_translator.hpp"

namespace replay {

/// Whether it is a static variable that has containers, or a part of one.
inline bool is_in_container(const ast::Expression& expression) {
    const ast::Symbol* root = expression.getSymbolReference();
    if (const auto* port = root == nullptr ? nullptr : root->as_if<ast::ModportPortSymbol>())
        return port->getConnectionExpr() != nullptr && is_in_container(*port->getConnectionExpr());
    return root != nullptr && root->kind == ast::SymbolKind::Variable &&
           ModuleTranslator::is_static(root->as<ast::ValueSymbol>()) &&
           has_containers(root->as<ast::ValueSymbol>().getType());
}

/// Nothing if another process could not compute it. One always can a whole variable.
inline std::optional<process::ValueId> sampled_apart(BodyTranslator& body, const ast::Expression& expression) {
    bool is_shared = true;
    expression.visit(ast::makeVisitor([&](auto& visitor, const std::derived_from<ast::Expression> auto& part) {
        const ast::Expression& any = part;
        if (const auto* name = any.as_if<ast::ValueExpressionBase>())
            is_shared &= ModuleTranslator::is_static(name->symbol) || name->symbol.kind == ast::SymbolKind::Parameter ||
                         name->symbol.kind == ast::SymbolKind::ModportPort;
        is_shared &= &any == &expression ||
                     (any.kind != ast::ExpressionKind::Call && any.kind != ast::ExpressionKind::UnboundedLiteral);
        visitor.visitDefault(part);
    }));
    if (!is_shared) return {};
    const std::uint32_t width = width_of(*expression.type, expression.sourceRange.start());
    const std::uint32_t held = body.module.add_hidden("$held", width, body.out.origin);
    body.module.module.variables[held].has_handles = has_handles(*expression.type);
    BodyTranslator follower(body.module, body.scope());
    follower.out.origin = body.out.origin;
    follower.is_combinational = follower.in_machine = body.has_refusal = true;
    follower.out.store(follower.out.variable(held), follower.value(expression));
    body.module.add_process({.kind = process::Process::Kind::combinational, .origin = body.out.origin},
                            std::move(follower));
    return body.out.add(process::Code::sample, width, {}, body.out.variable(held));
}

} // namespace replay
