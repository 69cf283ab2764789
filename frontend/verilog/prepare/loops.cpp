#include "frontend/verilog/prepare/loops.hpp"

#include <slang/ast/symbols/BlockSymbols.h>

namespace replay {
namespace {

using syntax::SyntaxKind;

bool is_loop(SyntaxKind kind) {
    return kind == SyntaxKind::ForLoopStatement || kind == SyntaxKind::LoopStatement ||
           kind == SyntaxKind::DoWhileStatement || kind == SyntaxKind::ForeachLoopStatement;
}

bool has_jump(const syntax::SyntaxNode& node) {
    for (std::size_t i = 0; i < node.getChildCount(); ++i)
        if (const syntax::SyntaxNode* child = node.childNode(i); child != nullptr && has_jump(*child)) return true;
    return node.kind == SyntaxKind::JumpStatement;
}

} // namespace

void rewrite_loop(Rewrite& rewrite, const ast::Statement& loop) {
    if (loop.kind == ast::StatementKind::RepeatLoop) {
        const auto& source = loop.syntax->as<syntax::LoopStatementSyntax>();
        rewrite.replacements[&source] = {"for (int replay$left =", *source.expr, "; replay$left > 0; replay$left--)",
                                         *source.statement};
    } else if (loop.kind == ast::StatementKind::DoWhileLoop) {
        const auto& source = loop.syntax->as<syntax::DoWhileStatementSyntax>();
        rewrite.replacements[&source] = {"for (bit replay$first = 1; replay$first || (", *source.expr,
                                         "); replay$first = 0)", *source.statement};
    }
}

/// The block becomes a loop that runs once. Its variable tells the loops inside it to break too.
void rewrite_disable(Rewrite& rewrite, const ast::DisableStatement& statement) {
    if (rewrite.replacements.contains(statement.syntax)) return;
    const ast::Symbol& target = *statement.target.getSymbolReference();
    const syntax::SyntaxNode* block = target.getSyntax();
    std::vector<const syntax::SyntaxNode*> loops;
    const syntax::SyntaxNode* outer = statement.syntax;
    for (; outer != nullptr && outer != block; outer = outer->parent)
        if (is_loop(outer->kind)) loops.push_back(outer);
    if (outer != nullptr && target.kind == ast::SymbolKind::Subroutine) {
        rewrite.replacements[statement.syntax] = "return;";
        return;
    }
    if (outer == nullptr || has_jump(*block))
        rewrite.refuse(
            statement.sourceRange.start(),
            "disable can only leave a block that it is in, and that has no break or continue; use those alone");

    const std::string done = std::format("replay$done{}", rewrite.serial(*block));
    rewrite.replacements[statement.syntax] = std::format("begin {} = 1; break; end", done);
    rewrite.wrap(*block, std::format("for (bit {0} = 0; !{0}; {0} = 1)", done), "");
    for (const syntax::SyntaxNode* loop : loops) rewrite.wrap(*loop, "begin", std::format("if ({}) break; end", done));
}

} // namespace replay
