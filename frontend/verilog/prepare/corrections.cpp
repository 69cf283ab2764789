#include "frontend/verilog/prepare/corrections.hpp"

#include <slang/ast/ASTVisitor.h>
#include <slang/syntax/AllSyntax.h>
#include <slang/syntax/SyntaxTree.h>

namespace replay {
namespace {

namespace ast = slang::ast;
namespace syntax = slang::syntax;

/// Calls `visit` for each wrongly signed array within a type.
void for_signed_arrays(const ast::Type& named, const std::function<void(const ast::PackedArrayType&)>& visit) {
    const ast::Type& type = named.getCanonicalType();
    if (const auto* array = type.as_if<ast::PackedArrayType>(); array != nullptr && array->isSigned) {
        const ast::Type* element = array;
        while (element->kind == ast::SymbolKind::PackedArrayType)
            element = &element->as<ast::PackedArrayType>().elementType;
        if (element->kind != ast::SymbolKind::ScalarType) visit(*array);
    }
    if (const ast::Type* element = type.getArrayElementType()) for_signed_arrays(*element, visit);
    if (!type.isStruct() && !type.isUnion()) return;
    for (const ast::FieldSymbol& field : type.as<ast::Scope>().membersOfType<ast::FieldSymbol>())
        for_signed_arrays(field.getType(), visit);
}

} // namespace

void Corrections::look_at(const ast::Symbol& symbol) {
    const ast::DeclaredType* declared = symbol.getDeclaredType();
    if (declared == nullptr) return;
    for_signed_arrays(declared->getType(), [&](const auto&) { has_signed_array_ = true; });
    if (symbol.kind != ast::SymbolKind::Parameter || declared->getTypeSyntax() == nullptr) return;
    const auto* implicit = declared->getTypeSyntax()->as_if<syntax::ImplicitTypeSyntax>();
    const syntax::ExpressionSyntax* value = declared->getInitializerSyntax();
    if (implicit != nullptr && implicit->dimensions.empty() && value != nullptr && value->parent != nullptr &&
        value->kind == syntax::SyntaxKind::UnbasedUnsizedLiteralExpression)
        literals_.insert(value);
}

void Corrections::correct_syntax(slang::SourceManager& files) {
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

void Corrections::correct_types(const ast::Scope& scope) const {
    if (!has_signed_array_ || scope.isUninstantiated()) return;
    for (const ast::Symbol& member : scope.members()) {
        if (const ast::DeclaredType* declared = member.getDeclaredType()) {
            // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): slang hands out its types only as constants.
            for_signed_arrays(declared->getType(),
                              [](const auto& array) { const_cast<ast::PackedArrayType&>(array).isSigned = false; });
        }
        if (const auto* instance = member.as_if<ast::InstanceSymbol>()) correct_types(instance->body);
        if (member.isScope() && !member.isType()) correct_types(member.as<ast::Scope>());
    }
}

} // namespace replay
