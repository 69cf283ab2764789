#include "frontend/verilog/prepare/assertions.hpp"

#include <slang/ast/TimingControl.h>
#include <slang/ast/expressions/AssertionExpr.h>
#include <slang/ast/expressions/MiscExpressions.h>
#include <slang/ast/statements/MiscStatements.h>
#include <slang/ast/symbols/MemberSymbols.h>
#include <slang/util/ScopeGuard.h>

namespace replay {
namespace {

using Kind = ast::AssertionExprKind;

/// Follows the attempts of a property from clock to clock with $past. That covers properties of bounded length in
/// which an attempt never branches.
class Property {
public:
    Property(Rewrite& rewrite, const Walk& walk, const ast::Scope& scope,
             const ast::ConcurrentAssertionStatement& statement)
        : rewrite_(rewrite), walk_(walk), location_(statement.sourceRange.start()) {
        const ast::Compilation& compilation = rewrite.design.compilation();
        if (const ast::Expression* disable = compilation.getDefaultDisable(scope))
            enabled_ = {"!", condition(*disable)};
        if (const ast::Symbol* block = compilation.getDefaultClocking(scope))
            set_clock(block->as<ast::ClockingBlockSymbol>().getEvent());
        body_ = &expanded(statement.propertySpec);
        for (;;) {
            if (const auto* clocked = body_->as_if<ast::ClockingAssertionExpr>()) {
                set_clock(clocked->clocking);
                body_ = &expanded(clocked->expr);
            } else if (const auto* guarded = body_->as_if<ast::DisableIffAssertionExpr>()) {
                enabled_ = {"!", condition(guarded->condition)};
                body_ = &expanded(guarded->expr);
            } else {
                break;
            }
        }
    }

    /// True when an attempt succeeds. With `checked`, `failed` becomes true when one fails.
    Code follow(bool checked) { return step(enabled_, *body_, checked, true); }

    Code process; ///< Empty if the property has no clock.
    Code failed = "1'b0";
    bool takes_time = false;

    [[noreturn]] void refuse() const {
        rewrite_.refuse(location_, "this property cannot be simulated; use booleans, |->, |=>, ##N and [*N] on one "
                                   "clock, or check it in an always block");
    }

private:
    /// Goes into named properties and sequences, whose arguments then hold until the caller restores `arguments_`.
    const ast::AssertionExpr& expanded(const ast::AssertionExpr& property) {
        const auto* simple = property.as_if<ast::SimpleAssertionExpr>();
        const auto* named = simple == nullptr ? nullptr : simple->expr.as_if<ast::AssertionInstanceExpression>();
        if (named == nullptr) return property;
        if (simple->repetition || named->isRecursiveProperty || !named->localVars.empty()) refuse();
        if (named->symbol.kind == ast::SymbolKind::AssertionPort) refuse();
        Code::Arguments arguments;
        for (const auto& [formal, actual] : named->arguments) {
            const auto* value = std::get_if<const ast::Expression*>(&actual);
            const auto* sequence = std::get_if<const ast::AssertionExpr*>(&actual);
            const auto* boolean = sequence == nullptr ? nullptr : (*sequence)->as_if<ast::SimpleAssertionExpr>();
            if (value == nullptr && (boolean == nullptr || boolean->repetition)) refuse();
            const ast::Expression& expression = value != nullptr ? **value : boolean->expr;
            // A name may be followed by a select, which brackets would forbid.
            arguments.emplace(formal->name,
                              expression.getSymbolReference() != nullptr ? source(expression) : condition(expression));
        }
        arguments_ = std::make_shared<const Code::Arguments>(std::move(arguments));
        return expanded(named->body);
    }

    Code source(const ast::Expression& expression) const {
        walk_(expression);
        return Code(Code::Piece{.node = as_written(expression).syntax, .arguments = arguments_});
    }

    Code condition(const ast::Expression& expression) const { return {"(", source(expression), ")"}; }

    void set_clock(const ast::TimingControl& timing) {
        const auto* event = timing.as_if<ast::SignalEventControl>();
        if (event == nullptr || (event->edge != ast::EdgeKind::PosEdge && event->edge != ast::EdgeKind::NegEdge) ||
            event->iffCondition != nullptr)
            refuse();
        process = {event->edge == ast::EdgeKind::PosEdge ? "always @(posedge" : "always @(negedge", source(event->expr),
                   ")"};
    }

    Code delayed(Code alive, std::uint32_t clocks) {
        constexpr std::uint32_t longest = 1000;
        if (clocks > longest) refuse();
        takes_time = takes_time || clocks > 0;
        for (std::uint32_t i = 0; i < clocks; ++i) alive = {"($past(", alive, ") &&", enabled_, ")"};
        return alive;
    }

    /// From the attempts that reach the start of `part` now, to those that reach its end now.
    Code step(Code alive, const ast::AssertionExpr& written, bool checked, bool is_last) {
        const slang::ScopeGuard restore([this, outer = arguments_] { arguments_ = outer; });
        const ast::AssertionExpr& part = expanded(written);
        if (const auto* simple = part.as_if<ast::SimpleAssertionExpr>()) return boolean(alive, *simple, checked);
        if (const auto* sequence = part.as_if<ast::SequenceConcatExpr>()) {
            for (const auto& element : sequence->elements)
                alive = wait(alive, element, checked, is_last && &element == &sequence->elements.back());
            return alive;
        }
        if (const auto* binary = part.as_if<ast::BinaryAssertionExpr>()) {
            const bool is_next = binary->op == ast::BinaryAssertionOperator::NonOverlappedImplication;
            if (!is_next && binary->op != ast::BinaryAssertionOperator::OverlappedImplication) refuse();
            return step(delayed(step(alive, binary->left, false, false), is_next ? 1 : 0), binary->right, checked,
                        is_last);
        }
        const auto* unary = part.as_if<ast::UnaryAssertionExpr>();
        if (unary == nullptr || unary->op != ast::UnaryAssertionOperator::Not || !checked) refuse();
        const ast::AssertionExpr& forbidden = expanded(unary->expr);
        if (forbidden.kind != Kind::Simple && forbidden.kind != Kind::SequenceConcat) refuse();
        const Code matched = step(alive, forbidden, false, false);
        failed += {"||", matched};
        return {"(", alive, "&& !", matched, ")"};
    }

    Code boolean(Code alive, const ast::SimpleAssertionExpr& simple, bool checked) {
        const ast::SequenceRange count = simple.repetition ? simple.repetition->range : ast::SequenceRange{1, 1};
        if (count.min == 0 || count.max != count.min ||
            (simple.repetition && simple.repetition->kind != ast::SequenceRepetition::Consecutive))
            refuse();
        const Code holds = condition(simple.expr);
        for (std::uint32_t i = 0; i < count.min; ++i) {
            alive = delayed(alive, i == 0 ? 0 : 1);
            if (checked) failed += {"|| (", alive, "&& !", holds, ")"};
            alive = {"(", alive, "&&", holds, ")"};
        }
        return alive;
    }

    /// `##N` or `##[M:N]`, and what follows it.
    Code wait(Code alive, const ast::SequenceConcatExpr::Element& element, bool checked, bool is_last) {
        if (!element.delay.max) refuse();
        alive = delayed(alive, element.delay.min);
        if (element.delay.max == element.delay.min) return step(alive, *element.sequence, checked, is_last);
        const slang::ScopeGuard restore([this, outer = arguments_] { arguments_ = outer; });
        const auto* simple = expanded(*element.sequence).as_if<ast::SimpleAssertionExpr>();
        if (simple == nullptr || simple->repetition || (checked && !is_last)) refuse();
        const Code holds = condition(simple->expr);
        Code waiting = alive;
        for (std::uint32_t i = element.delay.min; i < *element.delay.max; ++i) {
            alive = delayed(checked ? Code{"(", alive, "&& !", holds, ")"} : alive, 1);
            waiting += {"||", alive};
        }
        if (checked) failed += {"|| (", alive, "&& !", holds, ")"};
        return {"((", waiting, ") &&", holds, ")"};
    }

    Rewrite& rewrite_;
    const Walk& walk_;
    slang::SourceLocation location_;
    const ast::AssertionExpr* body_ = nullptr;
    Code enabled_ = "1'b1";
    std::shared_ptr<const Code::Arguments> arguments_ = std::make_shared<const Code::Arguments>();
};

struct Parts {
    Code process; ///< What makes a process of it, if it stands outside one.
    Code passed;
    Code failed;
    const ast::Statement* on_pass = nullptr;
    const ast::Statement* on_failure = nullptr;
    bool is_cover = false;
};

bool is_cover(ast::AssertionKind kind) {
    return kind == ast::AssertionKind::CoverProperty || kind == ast::AssertionKind::CoverSequence;
}

Parts immediate_parts(const Walk& walk, const ast::ImmediateAssertionStatement& statement) {
    walk(statement.cond);
    const bool stands_alone = statement.syntax->parent->kind == syntax::SyntaxKind::ImmediateAssertionMember;
    return {stands_alone ? "always @*" : "",  statement.cond, {}, statement.ifTrue, statement.ifFalse,
            is_cover(statement.assertionKind)};
}

Parts concurrent_parts(Rewrite& rewrite, const Walk& walk, const ast::Scope& scope,
                       const ast::ConcurrentAssertionStatement& statement) {
    Property property(rewrite, walk, scope, statement);
    Parts parts{
        .on_pass = statement.ifTrue, .on_failure = statement.ifFalse, .is_cover = is_cover(statement.assertionKind)};
    parts.passed = property.follow(!parts.is_cover);
    parts.failed = property.failed;
    if (statement.syntax->parent->kind != syntax::SyntaxKind::ConcurrentAssertionMember) {
        if (property.takes_time)
            rewrite.refuse(statement.sourceRange.start(),
                           "a property that spans clocks must stand outside the always block");
        return parts;
    }
    if (property.process.pieces().empty()) property.refuse();
    parts.process = property.process;
    return parts;
}

std::string label_of(const ast::Statement& statement) {
    const syntax::NamedLabelSyntax* label = statement.syntax->as<syntax::StatementSyntax>().label;
    return label == nullptr ? "" : std::string(label->name.valueText());
}

} // namespace

std::string assertion_name(const ast::Statement& assertion) {
    return label_of(assertion).empty() ? "assertion" : "assertion " + label_of(assertion);
}

void rewrite_assertion(Rewrite& rewrite, const Walk& walk, const ast::Scope& scope, const ast::Statement& assertion) {
    const auto* immediate = assertion.as_if<ast::ImmediateAssertionStatement>();
    const Parts parts = immediate != nullptr
                            ? immediate_parts(walk, *immediate)
                            : concurrent_parts(rewrite, walk, scope, assertion.as<ast::ConcurrentAssertionStatement>());
    const auto action = [&](const ast::Statement* statement) -> Code {
        if (statement == nullptr) return {};
        walk(*statement);
        return *statement->syntax;
    };
    const Place place = rewrite.design.place(assertion.sourceRange.start());
    const std::string label = label_of(assertion);
    Code on_pass = action(parts.on_pass);
    Code on_failure = action(parts.on_failure);
    if (parts.is_cover)
        on_pass += rewrite.marker({.kind = SiteKind::cover, .place = place, .reason = label}, scope);
    else if (parts.on_failure == nullptr)
        on_failure =
            rewrite.marker({.place = place, .ending = Ending::failure, .reason = assertion_name(assertion)}, scope);

    Code code{parts.process, label.empty() ? "begin" : "begin : \\" + label};
    if (immediate != nullptr || !on_pass.pieces().empty()) code += {"if (", parts.passed, ") begin", on_pass, "end"};
    code += immediate != nullptr ? Code("else") : Code{"if (", parts.failed, ")"};
    rewrite.replacements[assertion.syntax] = code += {"begin", on_failure, "end end"};
}

} // namespace replay
