#include "frontend/verilog/prepare/assignments.hpp"

#include <slang/ast/expressions/AssignmentExpressions.h>
#include <slang/ast/expressions/CallExpression.h>
#include <slang/ast/expressions/MiscExpressions.h>
#include <slang/ast/expressions/OperatorExpressions.h>
#include <slang/ast/statements/ConditionalStatements.h>
#include <slang/ast/symbols/SubroutineSymbols.h>
#include <slang/ast/types/Type.h>

namespace replay {
namespace {

using Symbols = std::set<const ast::Symbol*>;

class Assignments {
public:
    explicit Assignments(const ast::Statement& body) { walk_(body); }

    void rewrite(Rewrite& rewrite, const syntax::SyntaxNode& body) const {
        for (const auto& [symbol, writes] : writes_) {
            const ast::Type& type = symbol->getDeclaredType()->getType();
            const bool is_local = symbol->getParentScope()->isProceduralContext();
            const bool is_mixed = !writes.deferred.empty();
            if (writes.blocking.empty()) continue;
            if (!needed_.contains(symbol) && (is_mixed || (is_clocked(body) && type.isUnpackedArray() && !is_local))) {
                for (const auto* write : writes.blocking)
                    rewrite.replacements[write] = {*write->left, "<=", *write->right};
            } else if (is_mixed && type.isIntegral() && !is_local && !awkward_.contains(symbol)) {
                defer_by_hand(rewrite, body, *symbol, writes);
            }
        }
    }

private:
    struct Writes {
        std::set<const syntax::BinaryExpressionSyntax*> blocking;
        std::set<const syntax::BinaryExpressionSyntax*> deferred;
    };

    static bool is_clocked(const syntax::SyntaxNode& body) {
        const auto* timed = body.parent->as_if<syntax::TimingControlStatementSyntax>();
        return timed != nullptr && has_edge(*timed->timingControl);
    }

    static bool has_edge(const syntax::SyntaxNode& node) {
        for (std::size_t i = 0; i < node.getChildCount(); ++i)
            if (const syntax::SyntaxNode* child = node.childNode(i); child != nullptr && has_edge(*child)) return true;
        const auto* event = node.as_if<syntax::SignalEventExpressionSyntax>();
        return event != nullptr && event->edge.valid();
    }

    /// Each `<=` leaves its bits in a copy and marks them in a mask, and the end of the process applies those.
    static void defer_by_hand(Rewrite& rewrite, const syntax::SyntaxNode& body, const ast::Symbol& variable,
                              const Writes& writes) {
        const std::string name = std::format("\\{} ", variable.name);
        const std::string copy = std::format("replay$copy{}", rewrite.serial(*variable.getSyntax()));
        const std::string mask = copy + "$mask";
        const auto renamed = [&](const syntax::SyntaxNode& target, const std::string& to) {
            return Code(Code::Piece{.node = &target,
                                    .arguments =
                                        std::make_shared<const Code::Arguments>(Code::Arguments{{variable.name, to}})});
        };
        for (const auto* write : writes.deferred)
            rewrite.replacements[write->parent] = {"begin", renamed(*write->left, copy), "=",        *write->right,
                                                   ";",     renamed(*write->left, mask), "= '1; end"};
        rewrite.wrap(body, std::format("begin var automatic type({0}) {1} = '0, {2} = '0;", name, copy, mask),
                     std::format("{0} = {0} & ~{2} | {1} & {2}; end", name, copy, mask));
    }

    /// What may have been assigned on the way to a statement.
    struct Path {
        Symbols blocking;
        Symbols deferred;
    };

    void either(const std::vector<const ast::Statement*>& arms) {
        const Path before = path_;
        Path after = before;
        for (const ast::Statement* arm : arms) {
            path_ = before;
            if (arm != nullptr) walk_(*arm);
            after.blocking.merge(path_.blocking);
            after.deferred.merge(path_.deferred);
        }
        path_ = std::move(after);
    }

    bool on_statement(const ast::Statement& statement) {
        if (const auto* branch = statement.as_if<ast::ConditionalStatement>()) {
            walk_(*branch->conditions[0].expr);
            either({&branch->ifTrue, branch->ifFalse});
            return false;
        }
        if (const auto* choice = statement.as_if<ast::CaseStatement>()) {
            walk_(choice->expr);
            std::vector<const ast::Statement*> arms{choice->defaultCase};
            for (const auto& item : choice->items) {
                for (const ast::Expression* label : item.expressions) walk_(*label);
                arms.push_back(item.stmt);
            }
            either(arms);
            return false;
        }
        // A loop's body also follows itself.
        const bool is_loop =
            statement.kind >= ast::StatementKind::ForLoop && statement.kind <= ast::StatementKind::ForeverLoop;
        if (is_loop && repeated_.insert(&statement).second) walk_(statement);
        return true;
    }

    bool on_expression(const ast::Expression& expression) {
        if (ast::ValueExpressionBase::isKind(expression.kind) && &expression != target_ &&
            path_.blocking.contains(expression.getSymbolReference()))
            needed_.insert(expression.getSymbolReference());
        if (const auto* call = expression.as_if<ast::CallExpression>(); call != nullptr && !call->isSystemCall())
            if (const ast::SubroutineSymbol* callee = std::get<0>(call->subroutine); calling_.insert(callee).second) {
                walk_(callee->getBody());
                calling_.erase(callee);
            }
        if (const auto* step = expression.as_if<ast::UnaryExpression>();
            step != nullptr && ast::OpInfo::isLValue(step->op)) {
            needed_.insert(step->operand().getSymbolReference());
            for (const ast::Symbol* symbol : written_symbols(step->operand())) writes_[symbol].blocking.insert(nullptr);
        }
        const auto* assignment = expression.as_if<ast::AssignmentExpression>();
        if (assignment == nullptr) return true;
        walk_(assignment->right());
        Walk{.expression = [&](const ast::Expression& part) {
            if (target_ == nullptr && ast::ValueExpressionBase::isKind(part.kind)) target_ = &part;
            return true;
        }}(assignment->left());
        walk_(assignment->left());
        target_ = nullptr;
        record(*assignment);
        return false;
    }

    void record(const ast::AssignmentExpression& assignment) {
        const std::vector<const ast::Symbol*> symbols = written_symbols(assignment.left());
        const auto* source =
            assignment.syntax == nullptr ? nullptr : assignment.syntax->as_if<syntax::BinaryExpressionSyntax>();
        const bool is_plain = symbols.size() == 1 && calling_.empty() && source != nullptr &&
                              !assignment.isCompound() &&
                              source->parent->kind == syntax::SyntaxKind::ExpressionStatement;
        for (const ast::Symbol* symbol : symbols) {
            if (assignment.isNonBlocking()) {
                if (!is_plain || !is_named_once(*symbol, *source->left)) awkward_.insert(symbol);
                path_.deferred.insert(symbol);
                writes_[symbol].deferred.insert(source);
            } else {
                if (!is_plain || path_.deferred.contains(symbol)) needed_.insert(symbol);
                path_.blocking.insert(symbol);
                writes_[symbol].blocking.insert(source);
            }
        }
    }

    static bool is_named_once(const ast::Symbol& variable, const syntax::SyntaxNode& target) {
        int count = 0;
        for (auto token = target.tokens_begin(); token != target.tokens_end(); ++token)
            count += (*token).valueText() == variable.name ? 1 : 0;
        return count == 1 && target.getFirstToken().valueText() == variable.name;
    }

    Walk walk_{.statement = [this](const ast::Statement& node) { return on_statement(node); },
               .expression = [this](const ast::Expression& node) { return on_expression(node); }};
    Path path_;
    Symbols needed_;  ///< Whose `=` cannot become `<=`.
    Symbols awkward_; ///< With a `<=` that cannot be deferred by hand.
    Symbols calling_;
    std::set<const ast::Statement*> repeated_;
    const ast::Expression* target_ = nullptr;
    std::map<const ast::Symbol*, Writes> writes_;
};

} // namespace

void rewrite_assignments(Rewrite& rewrite, const ast::Statement& body) {
    Assignments(body).rewrite(rewrite, *body.syntax);
}

} // namespace replay
