#include "design/frontend/prepare/functions.hpp"

#include <slang/ast/expressions/AssignmentExpressions.h>
#include <slang/ast/expressions/MiscExpressions.h>
#include <slang/ast/expressions/Operator.h>
#include <slang/ast/expressions/OperatorExpressions.h>
#include <slang/ast/symbols/SubroutineSymbols.h>
#include <slang/ast/symbols/VariableSymbols.h>

namespace replay {
namespace {

/// What a body writes, and what it reads before any statement that writes it.
struct FirstUses {
    std::set<const ast::Symbol*> written;
    std::set<const ast::Symbol*> read_first;

    const Walk walk{.expression = [this](const ast::Expression& expression) {
        if (const auto* assignment = expression.as_if<ast::AssignmentExpression>()) {
            walk(assignment->right());
            if (assignment->isCompound()) walk(assignment->left());
            note_write(assignment->left());
            return false;
        }
        if (const auto* step = expression.as_if<ast::UnaryExpression>();
            step != nullptr && ast::OpInfo::isLValue(step->op)) {
            walk(step->operand());
            note_write(step->operand());
        }
        if (ast::ValueExpressionBase::isKind(expression.kind) && !written.contains(expression.getSymbolReference()))
            read_first.insert(expression.getSymbolReference());
        return true;
    }};

    void note_write(const ast::Expression& target) {
        for (const ast::Symbol* symbol : written_symbols(target)) written.insert(symbol);
    }
};

} // namespace

void rewrite_function(Rewrite& rewrite, const ast::SubroutineSymbol& function) {
    if (function.subroutineKind != ast::SubroutineKind::Function) return;
    FirstUses uses;
    uses.walk(function.getBody());
    bool has_initial_value = false;
    for (const ast::VariableSymbol& variable : function.membersOfType<ast::VariableSymbol>()) {
        has_initial_value = has_initial_value || variable.getInitializer() != nullptr;
        const bool is_kept =
            variable.kind == ast::SymbolKind::Variable && variable.lifetime == ast::VariableLifetime::Static;
        if (!is_kept || !uses.written.contains(&variable)) continue;
        if (variable.getInitializer() != nullptr && uses.read_first.contains(&variable))
            rewrite.refuse(variable.location, "a function cannot keep a value from one call to the next; declare the "
                                              "variable `automatic`, or keep the value in the module");
        if (uses.read_first.contains(&variable))
            rewrite.warn(variable.location, "this variable is read before it is written, and is 0 at each call");
    }
    const auto& prototype = *function.getSyntax()->as<syntax::FunctionDeclarationSyntax>().prototype;
    if (!prototype.lifetime && !has_initial_value) rewrite.wrap(*prototype.returnType, "automatic", "");
}

} // namespace replay
