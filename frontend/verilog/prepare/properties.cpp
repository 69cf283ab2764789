// Reduces the operators of IEEE 1800, 16.9 and 16.12, to the few of properties.sv, by the identities of Annex F.
#include "frontend/verilog/prepare/properties.hpp"

#include <algorithm>

namespace replay {
namespace {

using Form = ast::AssertionExprKind;

constexpr ast::SequenceRange any_number{0, std::nullopt};

const ast::AssertionInstanceExpression* instance_in(const ast::AssertionExpr& written) {
    const auto* simple = written.as_if<ast::SimpleAssertionExpr>();
    return simple == nullptr ? nullptr : simple->expr.as_if<ast::AssertionInstanceExpression>();
}

bool is_sequence(const ast::AssertionExpr& written) {
    if (const ast::AssertionInstanceExpression* named = instance_in(written))
        return !named->isRecursiveProperty && is_sequence(named->body);
    if (const auto* clocked = written.as_if<ast::ClockingAssertionExpr>()) return is_sequence(clocked->expr);
    if (const auto* both = written.as_if<ast::BinaryAssertionExpr>())
        return both->op <= ast::BinaryAssertionOperator::Within && is_sequence(both->left) && is_sequence(both->right);
    return written.kind == Form::Simple || written.kind == Form::SequenceConcat ||
           written.kind == Form::SequenceWithMatch || written.kind == Form::FirstMatch;
}

/// The expression, if it is no more than that.
const ast::Expression* plain_boolean(const ast::AssertionExpr& written) {
    const auto* simple = written.as_if<ast::SimpleAssertionExpr>();
    if (simple == nullptr || simple->repetition) return nullptr;
    const ast::AssertionInstanceExpression* named = instance_in(written);
    return named == nullptr ? &simple->expr : named->localVars.empty() ? plain_boolean(named->body) : nullptr;
}

ast::SequenceRange shifted(ast::SequenceRange range, std::uint32_t by) {
    return {range.min + by, range.max ? std::optional(*range.max + by) : std::nullopt};
}

} // namespace

PropertyGraph::Node PropertyGraph::boolean(std::uint32_t test) {
    const Node node = add("BOOLEAN", {.a = test});
    booleans_.emplace_back(node, clock_number());
    return node;
}

PropertyGraph::Node PropertyGraph::boolean(const ast::Expression& test, bool is_inverted) {
    return boolean(callback({&test}, [&](BodyTranslator& body) {
        const ValueId holds = body.condition(test);
        return is_inverted ? body.out.invert(holds) : holds;
    }));
}

PropertyGraph::Node PropertyGraph::concat(Node first, Node second) {
    return add("CONCAT",
               {.admits_empty = nodes_[first].admits_empty && nodes_[second].admits_empty, .a = first, .b = second});
}

PropertyGraph::Node PropertyGraph::repeat(Node each, ast::SequenceRange range) {
    if (range.max == 0U) {
        const Node never = boolean(callback({}, [](BodyTranslator& body) { return body.out.constant(1, 0); }));
        nodes_[never].admits_empty = true;
        return never;
    }
    if (range.min == 1 && range.max == 1U) return each;
    const std::uint32_t low = nodes_[each].admits_empty ? 0 : range.min;
    return add("REPEAT", {.admits_empty = low == 0, .a = each, .low = low, .high = range.max.value_or(0)});
}

PropertyGraph::Node PropertyGraph::with_items(Node matched, std::span<const ast::Expression* const> items) {
    if (items.empty()) return matched;
    for (const ast::Expression* item : items) {
        const auto* assignment = item->as_if<ast::AssignmentExpression>();
        const auto* step = item->as_if<ast::UnaryExpression>();
        const ast::Symbol* changed = assignment != nullptr ? assignment->left().getSymbolReference()
                                     : step != nullptr     ? step->operand().getSymbolReference()
                                                           : nullptr;
        if (changed != nullptr) assigned_.push_back(&changed->as<ast::ValueSymbol>());
        has_calls_ |= item->kind == ast::ExpressionKind::Call;
    }
    const auto perform = [&](BodyTranslator& body) {
        for (const ast::Expression* item : items) body.perform(*item);
        return std::nullopt;
    };
    return add("ACTION", {.a = matched, .b = callback({items.begin(), items.end()}, perform)});
}

PropertyGraph::Node PropertyGraph::instance(const ast::AssertionInstanceExpression& named, bool is_property) {
    if (named.isRecursiveProperty) {
        const auto outer = open_.find(&named.symbol);
        const auto is_passed_on = [](const auto& argument) {
            const auto& [port, actual] = argument;
            return std::visit([&](const auto* given) { return brief_text(given->syntax) == port->name; }, actual);
        };
        if (outer == open_.end() || !std::ranges::all_of(named.arguments, is_passed_on))
            refuse("a recursive property can be simulated only if it passes its arguments on unchanged");
        return outer->second;
    }
    const Node start = add("INITIALIZE", {});
    const Scoped open(open_[&named.symbol], start);
    std::vector<std::pair<const ast::ValueSymbol*, const ast::Expression*>> inputs;
    std::vector<std::pair<const ast::ValueSymbol*, const ast::Expression*>> outputs;
    for (const ast::LocalAssertionVarSymbol* local : named.localVars) {
        if (local->formalPort == nullptr && local->getInitializer() != nullptr)
            inputs.emplace_back(local, local->getInitializer());
        for (const auto& [port, actual] : named.arguments) {
            if (port != local->formalPort) continue;
            const auto* const* given = std::get_if<const ast::Expression*>(&actual);
            const ast::Expression* expression =
                given != nullptr ? *given : plain_boolean(*std::get<const ast::AssertionExpr*>(actual));
            if (expression == nullptr) refuse("a local argument must be given an expression");
            if (port->direction != ast::ArgumentDirection::Out) inputs.emplace_back(local, expression);
            if (port->direction != ast::ArgumentDirection::In) outputs.emplace_back(local, expression);
        }
    }
    const auto copying = [&](const auto& pairs, bool is_inward) {
        Expressions uses;
        for (const auto& [local, expression] : pairs) uses.push_back(expression);
        return callback(uses, [&](BodyTranslator& body) {
            for (const auto& [local, expression] : pairs) {
                if (is_inward) {
                    const ValueId given = body.value(*expression);
                    body.store(use_variable(body, *local), given, expression->type->isSigned());
                } else {
                    const ast::Expression& outer = expression->unwrapImplicitConversions();
                    body.store(body.target(outer), body.load(use_variable(body, *local)), local->getType().isSigned());
                    assigned_.push_back(&outer.getSymbolReference()->as<ast::ValueSymbol>());
                }
            }
            return std::nullopt;
        });
    };
    Node inner = enclosed(named.body, is_property);
    if (!outputs.empty()) inner = add("ACTION", {.a = inner, .b = copying(outputs, false)});
    if (inputs.empty()) {
        nodes_[start] = nodes_[inner];
        return inner;
    }
    nodes_[start].admits_empty = nodes_[inner].admits_empty;
    nodes_[start].a = inner;
    nodes_[start].b = copying(inputs, true);
    return start;
}

PropertyGraph::Node PropertyGraph::simple(const ast::SimpleAssertionExpr& written) {
    const ast::AssertionInstanceExpression* named = instance_in(written);
    const Node once = named != nullptr ? instance(*named, false) : boolean(written.expr);
    if (!written.repetition) return once;
    if (written.repetition->kind == ast::SequenceRepetition::Consecutive)
        return repeat(once, written.repetition->range);
    const Node without = repeat(boolean(written.expr, true), any_number);
    const Node visits = repeat(concat(without, once), written.repetition->range);
    return written.repetition->kind == ast::SequenceRepetition::GoTo ? visits : concat(visits, without);
}

PropertyGraph::Node PropertyGraph::delayed(const ast::SequenceConcatExpr& written) {
    std::optional<Node> all;
    for (const auto& [delay, where, part] : written.elements) {
        // The ticks in between are those of the clock before them.
        const std::uint32_t less = all && (delay.min > 0 || nodes_[*all].admits_empty) ? 1 : 0;
        const ast::SequenceRange ticks{std::max(delay.min, less) - less,
                                       delay.max ? std::optional(std::max(*delay.max, less) - less) : std::nullopt};
        const Node gap = ticks.max == 0U ? 0 : idle(ticks);
        const Node next = sequence(*part);
        const Node rest = gap == 0 ? next : concat(gap, next);
        if (!all)
            all = rest;
        else if (delay.min > 0)
            all = concat(*all, rest);
        else if (less == 0 || delay.max == 0U)
            all = add("FUSE", {.a = *all, .b = rest});
        else
            all = either(add("FUSE", {.a = *all, .b = next}), concat(*all, rest));
    }
    return *all;
}

PropertyGraph::Node PropertyGraph::either(Node left, Node right) {
    return add("EITHER",
               {.admits_empty = nodes_[left].admits_empty || nodes_[right].admits_empty, .a = left, .b = right});
}

PropertyGraph::Node PropertyGraph::paired(const ast::BinaryAssertionExpr& written) {
    Node left = enclosed(written.left, false);
    if (written.op == Operator::Throughout) left = repeat(left, any_number);
    if (written.op == Operator::Within) left = concat(idle(any_number), concat(left, idle(any_number)));
    const std::size_t first = assigned_.size();
    const Node right = enclosed(written.right, false);
    if (written.op == Operator::Or) return either(left, right);
    return add("INTERSECT", {.flag = written.op == Operator::And,
                             .admits_empty = nodes_[left].admits_empty && nodes_[right].admits_empty,
                             .a = left,
                             .b = right,
                             .low = first == assigned_.size() ? 0 : joining(std::span(assigned_).subspan(first))});
}

PropertyGraph::Node PropertyGraph::sequence(const ast::AssertionExpr& written) {
    const auto flowing = [&, outer = clock_](Node node) {
        if (written.isParenthesized()) clock_ = outer;
        return node;
    };
    switch (written.kind) {
    case Form::Simple: return simple(written.as<ast::SimpleAssertionExpr>());
    case Form::SequenceConcat: return flowing(delayed(written.as<ast::SequenceConcatExpr>()));
    case Form::Binary: return paired(written.as<ast::BinaryAssertionExpr>());
    case Form::Clocking:
        clock_ = &written.as<ast::ClockingAssertionExpr>().clocking;
        return flowing(sequence(written.as<ast::ClockingAssertionExpr>().expr));
    case Form::SequenceWithMatch: {
        const auto& group = written.as<ast::SequenceWithMatchExpr>();
        const Node once = with_items(enclosed(group.expr, false), group.matchItems);
        return group.repetition ? repeat(once, group.repetition->range) : once;
    }
    case Form::FirstMatch: {
        const auto& first = written.as<ast::FirstMatchAssertionExpr>();
        const Node inner = enclosed(first.seq, false);
        return nodes_[inner].admits_empty ? idle({0, 0})
                                          : with_items(add("FIRST_MATCH", {.a = inner}), first.matchItems);
    }
    default: throw Untranslatable{location_};
    }
}

PropertyGraph::Node PropertyGraph::implied(Node cause, Node effect, bool strong) {
    return add("IMPLY", {.flag = strong, .a = cause, .b = effect});
}

PropertyGraph::Node PropertyGraph::temporal(const ast::UnaryAssertionExpr& written) {
    using Unary = ast::UnaryAssertionOperator;
    if (written.op == Unary::Not) return negated(property(written.expr));
    const bool is_next = written.op == Unary::NextTime || written.op == Unary::SNextTime;
    const bool strong =
        written.op == Unary::SNextTime || written.op == Unary::SAlways || written.op == Unary::SEventually;
    is_strong |= strong;
    const Node ticks = idle(shifted(written.range.value_or(is_next ? ast::SequenceRange{1, 1} : any_number), 1));
    const Node inner = property(written.expr);
    if (written.op != Unary::Eventually && written.op != Unary::SEventually) return implied(ticks, inner, strong);
    return negated(implied(ticks, negated(inner), !strong));
}

/// `p until q` is `q or (p and nexttime (p until q))`.
PropertyGraph::Node PropertyGraph::until(const ast::BinaryAssertionExpr& written) {
    const bool strong = written.op == Operator::SUntil || written.op == Operator::SUntilWith;
    is_strong |= strong;
    const Node next = idle({2, 2});
    const Node holds = enclosed(written.left, true);
    Node ends = enclosed(written.right, true);
    if (written.op == Operator::UntilWith || written.op == Operator::SUntilWith)
        ends = add("ALL", {.a = holds, .b = ends});
    const Node whole = add("ANY", {.a = ends});
    nodes_[whole].b = add("ALL", {.a = holds, .b = implied(next, whole, strong)});
    return whole;
}

PropertyGraph::Node PropertyGraph::binary(const ast::BinaryAssertionExpr& written) {
    const Operator op = written.op;
    if (op >= Operator::Until && op <= Operator::SUntilWith) return until(written);
    if (op >= Operator::OverlappedImplication || (op == Operator::Implies && plain_boolean(written.left) != nullptr)) {
        Node cause = sequence(written.left);
        if (op == Operator::NonOverlappedImplication || op == Operator::NonOverlappedFollowedBy) {
            // It goes on at the next tick of any clock, and the consequent waits for its own.
            cause = concat(cause, add("BOOLEAN", {}));
        }
        const Node effect = property(written.right);
        return op >= Operator::OverlappedFollowedBy ? negated(implied(cause, negated(effect))) : implied(cause, effect);
    }
    const Node left = enclosed(written.left, true);
    const Node right = enclosed(written.right, true);
    if (op == Operator::Implies) return add("ANY", {.a = negated(left), .b = right});
    if (op != Operator::Iff) return add(op == Operator::And ? "ALL" : "ANY", {.a = left, .b = right});
    const Node both = add("ALL", {.a = left, .b = right});
    return add("ANY", {.a = both, .b = negated(add("ANY", {.a = left, .b = right}))});
}

PropertyGraph::Node PropertyGraph::chosen(const ast::CaseAssertionExpr& written) {
    const auto choice = [&](std::span<const ast::CaseAssertionExpr::ItemGroup> items, const auto& rest) -> Node {
        if (items.empty())
            return written.defaultCase != nullptr ? enclosed(*written.defaultCase, true) : implied(idle({0, 0}), 0);
        Expressions uses(items[0].expressions.begin(), items[0].expressions.end());
        uses.push_back(&written.expr);
        const auto selects = [&](bool wanted) {
            return boolean(callback(uses, [&](BodyTranslator& body) {
                const ValueId selector = body.value(written.expr);
                ValueId any = body.out.constant(1, 0);
                for (const ast::Expression* label : items[0].expressions)
                    any = body.out.either(any, body.out.identical(selector, body.value(*label)));
                return wanted ? any : body.out.invert(any);
            }));
        };
        const Node taken = selects(true);
        const Node passed = selects(false);
        const Node arm = implied(taken, enclosed(*items[0].body, true));
        return add("ALL", {.a = arm, .b = implied(passed, rest(items.subspan(1), rest))});
    };
    return choice(written.items, choice);
}

PropertyGraph::Node PropertyGraph::aborted(const ast::AbortAssertionExpr& written) {
    const std::uint32_t own = written.isSync ? clock_number() : 0;
    const Node inner = property(written.expr);
    if (!written.isSync) clocks.push_back({.abort = &written.condition});
    const std::uint32_t test = callback({&written.condition}, [&](BodyTranslator& body) {
        const ValueId holds = body.condition(written.condition);
        if (!written.isSync || clocks.size() == 1) return holds;
        return body.out.both(holds, body.out.load(body.out.variable(flag_of(clocks[own])), 1));
    });
    return add("ABORT", {.flag = written.action == ast::AbortAssertionExpr::Accept, .a = inner, .b = test});
}

PropertyGraph::Node PropertyGraph::property(const ast::AssertionExpr& written) {
    if (is_sequence(written)) return add("SEQUENCE", {.a = sequence(written)});
    switch (written.kind) {
    case Form::Simple: return instance(*instance_in(written), true);
    case Form::Unary: return temporal(written.as<ast::UnaryAssertionExpr>());
    case Form::Binary: return binary(written.as<ast::BinaryAssertionExpr>());
    case Form::Case: return chosen(written.as<ast::CaseAssertionExpr>());
    case Form::Abort: return aborted(written.as<ast::AbortAssertionExpr>());
    case Form::Clocking:
        clock_ = &written.as<ast::ClockingAssertionExpr>().clocking;
        return property(written.as<ast::ClockingAssertionExpr>().expr);
    case Form::DisableIff:
        disable = &written.as<ast::DisableIffAssertionExpr>().condition;
        return property(written.as<ast::DisableIffAssertionExpr>().expr);
    case Form::StrongWeak: {
        const auto& marked = written.as<ast::StrongWeakAssertionExpr>();
        const bool strong = marked.strength == ast::StrongWeakAssertionExpr::Strong;
        is_strong |= strong;
        return add("SEQUENCE", {.flag = strong, .a = sequence(marked.expr)});
    }
    case Form::Conditional: {
        const auto& choice = written.as<ast::ConditionalAssertionExpr>();
        const Node taken = boolean(choice.condition);
        const Node first = implied(taken, enclosed(choice.ifExpr, true));
        if (choice.elseExpr == nullptr) return first;
        const Node passed = boolean(choice.condition, true);
        return add("ALL", {.a = first, .b = implied(passed, enclosed(*choice.elseExpr, true))});
    }
    default: throw Untranslatable{location_};
    }
}

PropertyGraph::Node PropertyGraph::enclosed(const ast::AssertionExpr& written, bool is_property) {
    const Scoped outer(clock_, clock_);
    return is_property ? property(written) : sequence(written);
}

} // namespace replay
