#include "frontend/verilog/prepare/body_translator.hpp"
#include "support/digest.hpp"

#include <slang/syntax/AllSyntax.h>

namespace replay {
namespace {

/// Finds whether an expression reads variables directly, and whether through $sampled, $past and the like.
struct Readings : ast::ASTVisitor<Readings, ast::VisitFlags::Expressions> {
    bool current = false;
    bool sampled = false;

    void handle(const ast::ValueExpressionBase& name) {
        current |= name.symbol.kind != ast::SymbolKind::Parameter && name.symbol.kind != ast::SymbolKind::EnumValue;
    }
    void handle(const ast::CallExpression& call) {
        if (is_sampled_function(call.getSubroutineName()))
            sampled = true;
        else
            visitDefault(call);
    }
};

/// Follows the attempts of a property from clock to clock, with one bit for each point that an attempt can have
/// reached. That covers properties of bounded length in which an attempt never branches.
class Property {
public:
    using ValueId = process::ValueId;

    Property(BodyTranslator& body, const ast::ConcurrentAssertionStatement& statement)
        : body_(body), out_(body.out), location_(statement.sourceRange.start()),
          name_(brief_text(statement.propertySpec.syntax)) {
        const ast::Compilation& compilation = body.design.parsed.compilation();
        disable_ = compilation.getDefaultDisable(body.scope());
        for (rest_ = &expanded(statement.propertySpec);;) {
            if (const auto* clocked = rest_->as_if<ast::ClockingAssertionExpr>()) {
                clock = &clocked->clocking;
                rest_ = &expanded(clocked->expr);
            } else if (const auto* guarded = rest_->as_if<ast::DisableIffAssertionExpr>()) {
                disable_ = &guarded->condition;
                rest_ = &expanded(guarded->expr);
            } else {
                break;
            }
        }
    }

    /// True when an attempt succeeds. With `checked`, `failed` becomes true when one fails.
    ValueId follow(ValueId starts, bool checked) {
        const Scoped sampling(body_.is_sampling, true);
        failed = out_.constant(1, 0);
        survives_ = out_.constant(1, 1);
        if (disable_ != nullptr) {
            // IEEE 1800, 16.12: the condition is not sampled. It counts as it is once this edge has had its effect, and
            // for an attempt under way also as it was before.
            Readings readings;
            disable_->visit(readings);
            if (readings.sampled && readings.current) refuse();
            const Scoped current(body_.is_sampling, false);
            const ValueId before = body_.condition(*disable_);
            const ValueId after = readings.sampled ? before : out_.add(process::Code::after_edge, 1, {before});
            starts = out_.both(starts, out_.invert(after));
            survives_ = out_.both(out_.invert(before), out_.invert(after));
        }
        return step(starts, *rest_, checked, true);
    }

    /// It is then left to the machine.
    [[noreturn]] void refuse() const { throw Untranslatable{location_}; }

    const ast::TimingControl* clock = nullptr;
    ValueId failed = 0;
    std::uint32_t registers = 0;

private:
    /// slang has put the arguments of named properties and sequences in their places.
    const ast::AssertionExpr& expanded(const ast::AssertionExpr& property) const {
        const auto* simple = property.as_if<ast::SimpleAssertionExpr>();
        const auto* named = simple == nullptr ? nullptr : simple->expr.as_if<ast::AssertionInstanceExpression>();
        if (named == nullptr || simple->repetition) return property;
        if (named->isRecursiveProperty || !named->localVars.empty()) refuse();
        return expanded(named->body);
    }

    ValueId holds(const ast::Expression& test) {
        if (const auto* named = test.as_if<ast::AssertionInstanceExpression>()) {
            const auto* simple = named->body.as_if<ast::SimpleAssertionExpr>();
            if (simple == nullptr || simple->repetition || !named->localVars.empty()) refuse();
            return holds(simple->expr);
        }
        return body_.condition(test);
    }

    ValueId delayed(ValueId alive, std::uint32_t clocks) {
        constexpr std::uint32_t longest = 10'000;
        if (clocks > longest - registers) refuse();
        for (std::uint32_t i = 0; i < clocks; ++i)
            alive = out_.both(body_.remember(process::Code::attempt, {alive}, std::format("{},{}", name_, ++registers)),
                              survives_);
        return alive;
    }

    ValueId unless(ValueId alive, ValueId test) { return out_.both(alive, out_.invert(test)); }

    /// From the attempts that reach the start of `part` now, to those that reach its end now.
    ValueId step(ValueId alive, const ast::AssertionExpr& written, bool checked, bool is_last) {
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
        if (forbidden.kind != ast::AssertionExprKind::Simple &&
            forbidden.kind != ast::AssertionExprKind::SequenceConcat)
            refuse();
        const ValueId matched = step(alive, forbidden, false, false);
        failed = out_.either(failed, matched);
        return unless(alive, matched);
    }

    ValueId boolean(ValueId alive, const ast::SimpleAssertionExpr& simple, bool checked) {
        const ast::SequenceRange count = simple.repetition ? simple.repetition->range : ast::SequenceRange{1, 1};
        if (count.min == 0 || count.max != count.min ||
            (simple.repetition && simple.repetition->kind != ast::SequenceRepetition::Consecutive))
            refuse();
        const ValueId test = holds(simple.expr);
        for (std::uint32_t i = 0; i < count.min; ++i) {
            alive = delayed(alive, i == 0 ? 0 : 1);
            if (checked) failed = out_.either(failed, unless(alive, test));
            alive = out_.both(alive, test);
        }
        return alive;
    }

    /// `##N` or `##[M:N]`, and what follows it.
    ValueId wait(ValueId alive, const ast::SequenceConcatExpr::Element& element, bool checked, bool is_last) {
        if (!element.delay.max) refuse();
        alive = delayed(alive, element.delay.min);
        if (element.delay.max == element.delay.min) return step(alive, *element.sequence, checked, is_last);
        const auto* simple = expanded(*element.sequence).as_if<ast::SimpleAssertionExpr>();
        if (simple == nullptr || simple->repetition || (checked && !is_last)) refuse();
        const ValueId test = holds(simple->expr);
        ValueId waiting = alive;
        for (std::uint32_t i = element.delay.min; i < *element.delay.max; ++i) {
            alive = delayed(checked ? unless(alive, test) : alive, 1);
            waiting = out_.either(waiting, alive);
        }
        if (checked) failed = out_.either(failed, unless(alive, test));
        return out_.both(waiting, test);
    }

    BodyTranslator& body_;
    process::Writer& out_;
    slang::SourceLocation location_;
    std::string name_;
    const ast::Expression* disable_ = nullptr;
    const ast::AssertionExpr* rest_ = nullptr;
    ValueId survives_ = 0;
};

std::uint32_t directive_of(ast::AssertionKind kind) {
    return is_cover(kind) ? 2 : kind == ast::AssertionKind::Assume ? 4 : 1;
}

std::string label_of(const ast::Statement& statement) {
    const syntax::NamedLabelSyntax* label = statement.syntax->as<syntax::StatementSyntax>().label;
    return label == nullptr ? "" : std::string(label->name.valueText());
}

std::string assertion_name(const ast::Statement& assertion) {
    return label_of(assertion).empty() ? "assertion" : "assertion " + label_of(assertion);
}

void add_tokens(const syntax::SyntaxNode& node, std::string& text) {
    for (std::size_t index = 0; index < node.getChildCount(); ++index) {
        if (const syntax::SyntaxNode* child = node.childNode(index))
            add_tokens(*child, text);
        else if (const slang::parsing::Token token = node.childToken(index))
            text += token.rawText();
    }
}

} // namespace

bool is_cover(ast::AssertionKind kind) {
    return kind == ast::AssertionKind::CoverProperty || kind == ast::AssertionKind::CoverSequence;
}

bool has_pass_action(const ast::ConcurrentAssertionStatement& statement) {
    return !is_cover(statement.assertionKind) && statement.ifTrue != nullptr &&
           statement.ifTrue->kind != ast::StatementKind::Empty;
}

std::string brief_text(const syntax::SyntaxNode* node) {
    constexpr std::size_t longest = 48;
    std::string text;
    if (node != nullptr) add_tokens(*node, text);
    return text.size() <= longest ? text : std::format("{:016x}", Digest::of(text).low);
}

BodyTranslator::ValueId BodyTranslator::remember(process::Code code, std::vector<ValueId> operands,
                                                 const std::string& name) {
    const std::uint32_t width = out.width(operands[0]);
    const ast::Symbol* outer = &scope_->asSymbol();
    while (outer->kind == ast::SymbolKind::StatementBlock) outer = &outer->getParentScope()->asSymbol();
    const std::string block = outer->kind == ast::SymbolKind::GenerateBlock ? design.local_name(*outer) + ":" : "";
    return out.add(code, width, std::move(operands), out.text(block + name));
}

void BodyTranslator::on_pass(const ast::Statement& assertion, const ast::Statement* action, bool is_cover) {
    if (action != nullptr && control_)
        out.when(is_allowed(ControlBit::no_pass_action), [&] { statement(*action); });
    else if (action != nullptr)
        statement(*action);
    if (is_cover)
        out.add(process::Code::print, 0, {},
                module.add_message({.kind = process::Message::Kind::cover, .reason = label_of(assertion)}, *scope_));
}

void BodyTranslator::on_failure(const ast::Statement& assertion, const ast::Statement* action) {
    const auto act = [&] {
        if (action != nullptr) return statement(*action);
        out.add(process::Code::print, 0, {},
                module.add_message({.ending = Ending::failure, .reason = assertion_name(assertion)}, *scope_));
    };
    control_ ? out.when(is_allowed(ControlBit::no_fail_action), act) : act();
}

void BodyTranslator::immediate_assertion(const ast::ImmediateAssertionStatement& statement) {
    const Scoped name(assertion_, assertion_name(statement));
    const std::uint32_t kind = statement.isFinal ? 8 : statement.isDeferred ? 4 : 2;
    const Scoped control(control_, add_control(kind, directive_of(statement.assertionKind)));
    const Label otherwise = out.label();
    const Label end = out.label();
    // The condition comes first, so that its side effects do not depend on $assertoff, and need no multiplexers for it.
    const ValueId holds = condition(statement.cond);
    out.skip_unless(assertions_are_on(), end);
    out.skip_unless(holds, otherwise);
    on_pass(statement, statement.ifTrue, is_cover(statement.assertionKind));
    out.jump(end);
    out.place(otherwise);
    if (!is_cover(statement.assertionKind)) on_failure(statement, statement.ifFalse);
    out.place(end);
}

void BodyTranslator::concurrent_assertion(const ast::ConcurrentAssertionStatement& statement) {
    const bool stands_alone = statement.syntax->parent->kind == syntax::SyntaxKind::ConcurrentAssertionMember;
    // A restriction is for formal tools.
    if (statement.assertionKind == ast::AssertionKind::Restrict ||
        (!design.has_assertions && statement.assertionKind != ast::AssertionKind::Expect))
        return stands_alone ? out.suspend({.kind = process::Exit::Kind::wait}) : void();
    const Scoped name(assertion_, assertion_name(statement));
    const std::uint32_t kind = statement.assertionKind == ast::AssertionKind::Expect ? 16 : 1;
    const Scoped control(control_, add_control(kind, directive_of(statement.assertionKind)));
    // Logic could not drop its attempts at a $assertkill, and it sees no vacuous success.
    const bool wants_vacuous = has_pass_action(statement) && statement.propertySpec.canSucceedVacuously();
    if (in_machine || control_ || wants_vacuous) return check_in_machine(statement, stands_alone);
    const process::Writer::Mark mark = out.mark();
    const std::size_t edges = edges_.size();
    try {
        check_in_logic(statement, stands_alone);
        if (!stands_alone || !module.demands(out.function, 1, out.function.blocks.size() + 1).needs_machine) return;
    } catch (const Untranslatable&) {
        // Whatever the machine cannot do either, it refuses with a better reason.
    }
    out.rewind(mark);
    edges_.resize(edges);
    check_in_machine(statement, stands_alone);
}

void BodyTranslator::check_in_logic(const ast::ConcurrentAssertionStatement& statement, bool stands_alone) {
    Property property(*this, statement);
    if (stands_alone) {
        const ast::Symbol* block = design.parsed.compilation().getDefaultClocking(*scope_);
        if (property.clock == nullptr && block == nullptr) property.refuse();
        wait_for_clock(property.clock != nullptr ? *property.clock : block->as<ast::ClockingBlockSymbol>().getEvent());
    }
    if (edges_.empty() || statement.assertionKind == ast::AssertionKind::Expect ||
        (!stands_alone && property.clock != nullptr && !property.clock->isEquivalentTo(*edges_[0])))
        property.refuse();
    const bool covers = is_cover(statement.assertionKind);
    const ValueId passed = property.follow(assertions_are_on(), !covers);
    if (!stands_alone && property.registers > 0) property.refuse();
    const Label next = out.label();
    out.skip_unless(passed, next);
    on_pass(statement, statement.ifTrue, covers);
    out.place(next);
    if (covers) return;
    const Label end = out.label();
    out.skip_unless(property.failed, end);
    on_failure(statement, statement.ifFalse);
    out.place(end);
}

} // namespace replay
