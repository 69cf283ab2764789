#include "frontend/verilog/prepare/fill_parameters.hpp"

#include <slang/ast/types/DeclaredType.h>
#include <slang/syntax/AllSyntax.h>
#include <slang/syntax/SyntaxTree.h>

namespace replay {

namespace syntax = slang::syntax;

void FillParameters::look_at(const slang::ast::Symbol& symbol) {
    if (symbol.kind != slang::ast::SymbolKind::Parameter) return;
    const slang::ast::DeclaredType& declared = *symbol.getDeclaredType();
    if (declared.getTypeSyntax() == nullptr) return;
    const auto* implicit = declared.getTypeSyntax()->as_if<syntax::ImplicitTypeSyntax>();
    const syntax::ExpressionSyntax* value = declared.getInitializerSyntax();
    if (implicit != nullptr && implicit->dimensions.empty() && value != nullptr && value->parent != nullptr &&
        value->kind == syntax::SyntaxKind::UnbasedUnsizedLiteralExpression)
        literals_.insert(value);
}

void FillParameters::give_sizes(slang::SourceManager& files) {
    for (const syntax::ExpressionSyntax* literal : literals_) {
        const char digit = literal->getFirstToken().rawText().back();
        auto& sized =
            replacements_.emplace_back(syntax::SyntaxTree::fromText(std::format("1'b{}", digit), files))->root();
        syntax::SyntaxNode& parent = *(sized.parent = literal->parent);
        auto* expression = &sized.as<syntax::ExpressionSyntax>();
        if (auto* equals = parent.as_if<syntax::EqualsValueClauseSyntax>()) equals->expr = expression;
        if (auto* ordered = parent.as_if<syntax::OrderedParamAssignmentSyntax>()) ordered->expr = expression;
        if (auto* named = parent.as_if<syntax::NamedParamAssignmentSyntax>()) named->expr = expression;
    }
}

} // namespace replay
