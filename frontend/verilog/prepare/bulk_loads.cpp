#include "frontend/verilog/prepare/bulk_loads.hpp"

#include <slang/ast/expressions/AssignmentExpressions.h>
#include <slang/ast/expressions/CallExpression.h>
#include <slang/ast/expressions/MiscExpressions.h>
#include <slang/ast/expressions/OperatorExpressions.h>
#include <slang/ast/expressions/SelectExpressions.h>
#include <slang/ast/statements/MiscStatements.h>
#include <slang/ast/symbols/BlockSymbols.h>
#include <slang/ast/symbols/InstanceSymbols.h>
#include <slang/ast/symbols/SubroutineSymbols.h>
#include <slang/ast/symbols/VariableSymbols.h>
#include <slang/ast/types/Type.h>

namespace replay {
namespace {

/// A loop over `variable`, from `first` up to but not including `end`.
struct Count {
    const ast::Symbol* variable = nullptr;
    std::int64_t first = 0;
    std::int64_t end = 0;
};

const ast::Symbol* named(const ast::Expression& expression) {
    const auto* value = as_written(expression).as_if<ast::NamedValueExpression>();
    return value == nullptr ? nullptr : &value->symbol;
}

bool adds_one(const Rewrite& rewrite, const ast::Expression& step, const ast::Symbol& variable) {
    if (const auto* unary = step.as_if<ast::UnaryExpression>())
        return named(unary->operand()) == &variable &&
               (unary->op == ast::UnaryOperator::Postincrement || unary->op == ast::UnaryOperator::Preincrement);
    const auto* assignment = step.as_if<ast::AssignmentExpression>();
    if (assignment == nullptr || named(assignment->left()) != &variable) return false;
    const auto* sum = as_written(assignment->right()).as_if<ast::BinaryExpression>();
    return sum != nullptr && sum->op == ast::BinaryOperator::Add &&
           (assignment->isCompound() || named(sum->left()) == &variable) && rewrite.integer(sum->right()) == 1;
}

std::optional<Count> count_of(const Rewrite& rewrite, const ast::ForLoopStatement& loop) {
    if (loop.loopVars.size() + loop.initializers.size() != 1 || loop.steps.size() != 1 || loop.stopExpr == nullptr)
        return {};
    const auto* start = loop.initializers.empty() ? nullptr : loop.initializers[0]->as_if<ast::AssignmentExpression>();
    if (start == nullptr && loop.loopVars.empty()) return {};
    const ast::Symbol* variable = start != nullptr ? named(start->left()) : loop.loopVars[0];
    const ast::Expression* from = start != nullptr ? &start->right() : loop.loopVars[0]->getInitializer();
    const auto* test = loop.stopExpr->as_if<ast::BinaryExpression>();
    if (variable == nullptr || from == nullptr || test == nullptr || named(test->left()) != variable ||
        !adds_one(rewrite, *loop.steps[0], *variable))
        return {};
    const auto first = rewrite.integer(*from);
    const auto bound = rewrite.integer(test->right());
    const bool is_inclusive = test->op == ast::BinaryOperator::LessThanEqual;
    if (!first || !bound || *first < 0 || *bound < *first ||
        (!is_inclusive && test->op != ast::BinaryOperator::LessThan))
        return {};
    return Count{variable, *first, *bound + (is_inclusive ? 1 : 0)};
}

const ast::AssignmentExpression* sole_assignment(const ast::Statement& body) {
    if (const auto* block = body.as_if<ast::BlockStatement>()) return sole_assignment(block->body);
    const auto* statement = body.as_if<ast::ExpressionStatement>();
    return statement == nullptr ? nullptr : statement->expr.as_if<ast::AssignmentExpression>();
}

} // namespace

BulkLoads::BulkLoads(Rewrite& rewrite) : rewrite_(rewrite), enabled_(!exists(rewrite.folder / no_loads_file)) {
    Walk{.symbol = [&](const ast::Symbol& symbol) {
        const auto* process = symbol.as_if<ast::ProceduralBlockSymbol>();
        if (process != nullptr && process->procedureKind == ast::ProceduralBlockKind::Initial)
            find_reads(process->getBody());
        return process == nullptr;
    }}(rewrite.design.top());
}

void BulkLoads::find_reads(const ast::Statement& body) {
    Walk walk;
    walk.expression = [&](const ast::Expression& expression) {
        if (ast::ValueExpressionBase::isKind(expression.kind)) read_.insert(expression.getSymbolReference());
        const auto* call = expression.as_if<ast::CallExpression>();
        if (call != nullptr && !call->isSystemCall() && read_.insert(std::get<0>(call->subroutine)).second)
            walk(std::get<0>(call->subroutine)->getBody());
        const auto* assignment = expression.as_if<ast::AssignmentExpression>();
        if (assignment == nullptr || assignment->isCompound()) return true;
        walk(assignment->right());
        const ast::Expression* target = &assignment->left();
        if (const auto* select = target->as_if<ast::ElementSelectExpression>()) {
            walk(select->selector());
            target = &select->value();
        }
        if (!ast::ValueExpressionBase::isKind(target->kind)) walk(*target);
        return false;
    };
    walk(body);
}

bool BulkLoads::takes(const ast::Expression& array) const {
    constexpr std::uint64_t fewest_bits = 1 << 16;
    return enabled_ && ast::ValueExpressionBase::isKind(array.kind) && array.type->isUnpackedArray() &&
           array.type->getBitstreamWidth() >= fewest_bits && !read_.contains(array.getSymbolReference());
}

Code BulkLoads::marker(const ast::Scope& scope, const ast::Expression& array, std::vector<Load::Run> runs) {
    return rewrite_.marker({.kind = SiteKind::load, .load = {name_of(*array.getSymbolReference()), std::move(runs)}},
                           scope);
}

void BulkLoads::add(const syntax::SyntaxNode& statement, const ast::Scope& scope, const ast::Expression& array,
                    std::vector<Load::Run> runs) {
    rewrite_.replacements[&statement] +=
        {"if (", rewrite_.is_instance(scope), ")", marker(scope, array, std::move(runs))};
}

bool BulkLoads::rewrite_fill(const ast::ForLoopStatement& loop, const ast::Scope& scope) {
    const auto count = count_of(rewrite_, loop);
    const ast::AssignmentExpression* fill = sole_assignment(loop.body);
    const auto* entry = fill == nullptr ? nullptr : fill->left().as_if<ast::ElementSelectExpression>();
    if (!count || entry == nullptr || fill->timingControl != nullptr || named(entry->selector()) != count->variable ||
        !takes(entry->value()))
        return false;
    const slang::ConstantValue value = rewrite_.constant(fill->right());
    if (!value.isInteger() || value.hasUnknown()) return false;
    std::string digits;
    for (auto bit = static_cast<std::int32_t>(value.integer().getBitWidth()); bit-- > 0;)
        digits += value.integer()[bit].toChar();

    // Other instances, in which the array is small, still run the loop.
    Code code =
        marker(scope, entry->value(), {{count->first, static_cast<std::uint64_t>(count->end - count->first), digits}});
    if (loop.loopVars.empty()) code += std::format("\\{} = {};", count->variable->name, count->end);
    code = {"if (", rewrite_.is_instance(scope), ") begin", code, "end else"};
    Code& earlier =
        rewrite_.replacements.try_emplace(loop.syntax, Code::Piece{.node = loop.syntax, .is_replaced = false})
            .first->second;
    earlier = code += earlier;
    return true;
}

} // namespace replay
