#include "frontend/verilog/prepare/functions.hpp"

#include <slang/ast/expressions/AssignmentExpressions.h>
#include <slang/ast/expressions/MiscExpressions.h>
#include <slang/ast/expressions/Operator.h>
#include <slang/ast/expressions/OperatorExpressions.h>
#include <slang/ast/statements/ConditionalStatements.h>
#include <slang/ast/symbols/SubroutineSymbols.h>
#include <slang/ast/symbols/VariableSymbols.h>

namespace replay {
namespace {

/// Finds what a body writes, and what it may read before it has written it.
class FirstUses {
public:
    explicit FirstUses(const ast::Statement& body) { walk_(body); }

    bool carries_over(const ast::Symbol& variable) const {
        return written_.contains(&variable) && read_first_.contains(&variable);
    }

private:
    using Symbols = std::set<const ast::Symbol*>;

    bool on_statement(const ast::Statement& statement) {
        const auto* branch = statement.as_if<ast::ConditionalStatement>();
        if (branch == nullptr) return true;
        walk_(*branch->conditions[0].expr);
        const Symbols before = certain_;
        walk_(branch->ifTrue);
        const Symbols if_true = std::exchange(certain_, before);
        if (branch->ifFalse != nullptr) walk_(*branch->ifFalse);
        std::erase_if(certain_, [&](const ast::Symbol* symbol) { return !if_true.contains(symbol); });
        return false;
    }

    bool on_expression(const ast::Expression& expression) {
        if (const auto* assignment = expression.as_if<ast::AssignmentExpression>()) {
            walk_(assignment->right());
            if (assignment->isCompound()) walk_(assignment->left());
            note_write(assignment->left());
            return false;
        }
        if (const auto* step = expression.as_if<ast::UnaryExpression>();
            step != nullptr && ast::OpInfo::isLValue(step->op)) {
            walk_(step->operand());
            note_write(step->operand());
        }
        if (ast::ValueExpressionBase::isKind(expression.kind) && !certain_.contains(expression.getSymbolReference()))
            read_first_.insert(expression.getSymbolReference());
        return true;
    }

    void note_write(const ast::Expression& target) {
        for (const ast::Symbol* symbol : written_symbols(target)) {
            written_.insert(symbol);
            certain_.insert(symbol);
        }
    }

    Walk walk_{.statement = [this](const ast::Statement& node) { return on_statement(node); },
               .expression = [this](const ast::Expression& node) { return on_expression(node); }};
    Symbols written_;
    Symbols certain_; ///< Written on every way to here.
    Symbols read_first_;
};

bool is_declared_static(const ast::VariableSymbol& variable) {
    const syntax::SyntaxNode* declarator = variable.getSyntax();
    const auto* declaration =
        declarator == nullptr ? nullptr : declarator->parent->as_if<syntax::DataDeclarationSyntax>();
    return declaration != nullptr && declaration->getFirstToken().kind == slang::parsing::TokenKind::StaticKeyword;
}

} // namespace

void report_kept_variables(Rewrite& rewrite, const ast::SubroutineSymbol& function) {
    if (function.subroutineKind != ast::SubroutineKind::Function) return;
    const FirstUses uses(function.getBody());
    for (const ast::VariableSymbol& variable : function.membersOfType<ast::VariableSymbol>()) {
        if (variable.kind != ast::SymbolKind::Variable || variable.lifetime != ast::VariableLifetime::Static ||
            !uses.carries_over(variable))
            continue;
        if (is_declared_static(variable))
            rewrite.refuse(variable.location, "a function cannot keep a value from one call to the next; declare the "
                                              "variable `automatic`, or keep the value in the module");
        rewrite.warn(variable.location,
                     "this variable may be read before it is written, and starts afresh at each call");
    }
}

void make_automatic(Rewrite& rewrite, const ast::SubroutineSymbol& function) {
    const auto& prototype = *function.getSyntax()->as<syntax::FunctionDeclarationSyntax>().prototype;
    const auto variables = function.membersOfType<ast::VariableSymbol>();
    if (prototype.lifetime || function.subroutineKind != ast::SubroutineKind::Function ||
        std::ranges::any_of(variables, [](const auto& variable) { return variable.getInitializer() != nullptr; }))
        return;
    rewrite.wrap(*prototype.returnType, "automatic", "");
}

} // namespace replay
