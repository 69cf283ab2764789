// slang has already given every operand its final width and sign, with conversions.
#include "frontend/verilog/prepare/body_translator.hpp"
#include "frontend/verilog/prepare/virtual_interfaces.hpp"

namespace replay {
namespace {

using ast::BinaryOperator;
using ast::ExpressionKind;
using ast::UnaryOperator;
using process::Code;

/// Whether slang's constants of this type are of no use here.
bool is_opaque(const ast::Type& type) { return is_container(type) || type.isUnpackedUnion(); }

} // namespace

BodyTranslator::ValueId BodyTranslator::condition(const ast::Expression& expression) {
    if (!expression.type->isIntegral())
        if (const slang::ConstantValue constant = known(expression)) return out.constant(1, constant.isTrue() ? 1 : 0);
    if (expression.type->isEvent()) return out.constant(1, 1); // None is ever null.
    return truth(value(expression), *expression.type);
}

BodyTranslator::ValueId BodyTranslator::truth(ValueId value, const ast::Type& type) {
    return out.truth(type.isFloating() ? out.resize(value, real_bits - 1) : value);
}

void BodyTranslator::perform(const ast::Expression& expression) {
    const auto* discarded = expression.as_if<ast::ConversionExpression>();
    if (discarded != nullptr && discarded->type->isVoid()) return perform(discarded->operand());
    if (const auto access = VirtualAccess::of(*this, expression)) {
        access->run([&](const ast::Expression& own) { perform(own); });
    } else if (const auto* assigning = expression.as_if<ast::AssignmentExpression>()) {
        if (!fill_memory(*assigning)) assignment(*assigning);
    } else if (const auto* called = expression.as_if<ast::CallExpression>();
               called != nullptr && !called->isSystemCall()) {
        call(*called);
    } else if (called == nullptr || !system_task(*called)) {
        value(expression);
    }
}

BodyTranslator::ValueId BodyTranslator::value(const ast::Expression& expression) {
    const ValueId result = borrowed(expression);
    switch (expression.kind) {
    case ExpressionKind::NamedValue:
    case ExpressionKind::HierarchicalValue:
    case ExpressionKind::ElementSelect:
    case ExpressionKind::RangeSelect:
    case ExpressionKind::MemberAccess:
    case ExpressionKind::Assignment:
    case ExpressionKind::EmptyArgument: return copied(*expression.type, result);
    default: return result;
    }
}

BodyTranslator::ValueId BodyTranslator::borrowed(const ast::Expression& expression) {
    const slang::SourceLocation location = expression.sourceRange.start();
    if (expression.kind == ExpressionKind::UnboundedLiteral && indexed_queue_ != nullptr) {
        const ast::Expression& queue = *indexed_queue_;
        return out.operate(Op::subtract, size_of(*queue.type, borrowed(queue)), small(1));
    }
    if (expression.kind == ExpressionKind::NullLiteral) return out.constant(64, 0);
    const std::uint32_t width = width_of(*expression.type, location);
    const Origin here = design.origin(location);
    const Scoped origin(out.origin, here.line != 0 ? here : out.origin);
    if (const slang::ConstantValue constant = holds(*expression.type, is_opaque) ? nullptr : known(expression);
        constant && !constant.isNullHandle() && !constant.isUnbounded())
        return constant_of(constant, *expression.type);
    return out.resize(any_value(expression, width), width);
}

BodyTranslator::ValueId BodyTranslator::any_value(const ast::Expression& expression, std::uint32_t width) {
    if (const auto access = VirtualAccess::of(*this, expression)) return access->value(width);
    switch (expression.kind) {
    case ExpressionKind::NamedValue:
    case ExpressionKind::HierarchicalValue:
    case ExpressionKind::ElementSelect:
    case ExpressionKind::RangeSelect:
    case ExpressionKind::MemberAccess: return selected(expression, width);
    case ExpressionKind::ArbitrarySymbol:
        return VirtualAccess::handle_of(*this, *expression.getSymbolReference(), expression.sourceRange.start());
    case ExpressionKind::UnaryOp: return unary(expression.as<ast::UnaryExpression>());
    case ExpressionKind::BinaryOp: return binary(expression.as<ast::BinaryExpression>());
    case ExpressionKind::ConditionalOp: return conditional(expression.as<ast::ConditionalExpression>(), width);
    case ExpressionKind::Conversion: return conversion(expression.as<ast::ConversionExpression>(), width);
    case ExpressionKind::Concatenation: {
        const auto& whole = expression.as<ast::ConcatenationExpression>();
        if (whole.type->isString()) return joined_strings(whole.operands());
        const auto fits = [&](const ast::Expression* part) {
            return is_plain(*part->type) &&
                   stored_width(element_type(*part->type)) == stored_width(element_type(*whole.type));
        };
        if (whole.type->isUnpackedArray() && !(is_plain(*whole.type) && std::ranges::all_of(whole.operands(), fits)))
            return joined_arrays(whole);
        return joined(whole.operands());
    }
    case ExpressionKind::Replication:
        if (expression.type->isString()) return repeated_string(expression.as<ast::ReplicationExpression>());
        return out.add(Code::replicate, width, {value(expression.as<ast::ReplicationExpression>().concat())});
    case ExpressionKind::SimpleAssignmentPattern:
    case ExpressionKind::ReplicatedAssignmentPattern:
    case ExpressionKind::StructuredAssignmentPattern:
        if (has_handles(*expression.type)) return pattern(expression, pattern_elements(expression));
        if (expression.kind == ExpressionKind::StructuredAssignmentPattern) return joined(pattern_elements(expression));
        return out.add(Code::replicate, width, {joined(pattern_elements(expression))});
    case ExpressionKind::NewArray: return new_array(expression.as<ast::NewArrayExpression>());
    case ExpressionKind::Inside: {
        const auto& test = expression.as<ast::InsideExpression>();
        return is_inside(value(test.left()), *test.left().type, test.rangeList());
    }
    case ExpressionKind::Assignment: return assignment(expression.as<ast::AssignmentExpression>());
    case ExpressionKind::LValueReference: return load(*assigned_);
    case ExpressionKind::MinTypMax: return value(expression.as<ast::MinTypMaxExpression>().selected());
    case ExpressionKind::Call: {
        const auto& called = expression.as<ast::CallExpression>();
        return called.isSystemCall() ? system_function(called, width) : call(called);
    }
    case ExpressionKind::EmptyArgument:
        if (passed_) return *passed_;
        break;
    case ExpressionKind::AssertionInstance:
        if (const auto* simple =
                expression.as<ast::AssertionInstanceExpression>().body.as_if<ast::SimpleAssertionExpr>();
            simple != nullptr && !simple->repetition)
            return value(simple->expr);
        break;
    default: break;
    }
    throw Untranslatable{expression.sourceRange.start(),
                         "this expression cannot be simulated; write it with plain operators"};
}

BodyTranslator::ValueId BodyTranslator::joined(std::span<const ast::Expression* const> parts) {
    std::vector<ValueId> values;
    for (const ast::Expression* part : parts) {
        // A replication of none has no type.
        if (!part->type->isVoid())
            values.push_back(value(*part));
        else if (const auto* none = part->as_if<ast::ReplicationExpression>(); none != nullptr && has_effects(*part))
            value(none->concat());
    }
    std::ranges::reverse(values);
    return out.concat(std::move(values));
}

BodyTranslator::ValueId BodyTranslator::unary(const ast::UnaryExpression& expression) {
    const UnaryOperator op = expression.op;
    if (op == UnaryOperator::LogicalNot) return out.invert(condition(expression.operand()));
    if (expression.type->isFloating()) return real_unary(expression);
    if (is_step(op)) {
        const Target variable = target(expression.operand());
        const ValueId before = load(variable);
        const bool is_up = op == UnaryOperator::Preincrement || op == UnaryOperator::Postincrement;
        const ValueId after = out.operate(is_up ? Op::add : Op::subtract, before, out.constant(out.width(before), 1));
        store(variable, after);
        return op >= UnaryOperator::Postincrement ? before : after;
    }
    const ValueId operand = value(expression.operand());
    const auto parity = [&] {
        return out.add({.code = Code::operate, .op = Op::parity, .width = 1, .operands = {operand}});
    };
    switch (op) {
    case UnaryOperator::Minus: return out.operate(Op::subtract, out.constant(out.width(operand), 0), operand);
    case UnaryOperator::BitwiseNot: return out.invert(operand);
    case UnaryOperator::BitwiseAnd: return out.invert(out.truth(out.invert(operand)));
    case UnaryOperator::BitwiseNand: return out.truth(out.invert(operand));
    case UnaryOperator::BitwiseOr: return out.add(Code::any, 1, {operand});
    case UnaryOperator::BitwiseNor: return out.invert(out.truth(operand));
    case UnaryOperator::BitwiseXor: return parity();
    case UnaryOperator::BitwiseXnor: return out.invert(parity());
    default: return operand;
    }
}

BodyTranslator::ValueId BodyTranslator::binary(const ast::BinaryExpression& expression) {
    const BinaryOperator op = expression.op;
    if (op >= BinaryOperator::Equality && op <= BinaryOperator::WildcardInequality) return comparison(expression);
    if (op >= BinaryOperator::LogicalAnd && op <= BinaryOperator::LogicalEquivalence) return logical(expression);
    if (expression.type->isFloating()) return real_binary(expression);
    const ValueId a = value(expression.left());
    const ValueId b = value(expression.right());
    const bool is_signed = expression.type->isSigned();
    switch (op) {
    case BinaryOperator::Add: return out.operate(Op::add, a, b);
    case BinaryOperator::Subtract: return out.operate(Op::subtract, a, b);
    case BinaryOperator::Multiply: return out.operate(Op::multiply, a, b);
    case BinaryOperator::Divide: return out.operate(is_signed ? Op::signed_divide : Op::divide, a, b);
    case BinaryOperator::Mod: return out.operate(is_signed ? Op::signed_remainder : Op::remainder, a, b);
    case BinaryOperator::BinaryAnd: return out.both(a, b);
    case BinaryOperator::BinaryOr: return out.either(a, b);
    case BinaryOperator::BinaryXor: return out.operate(Op::bit_xor, a, b);
    case BinaryOperator::BinaryXnor: return out.invert(out.operate(Op::bit_xor, a, b));
    case BinaryOperator::LogicalShiftRight: return out.operate(Op::shift_right, a, b);
    case BinaryOperator::ArithmeticShiftRight:
        return out.operate(is_signed ? Op::signed_shift_right : Op::shift_right, a, b);
    case BinaryOperator::Power:
        return out.add({.code = Code::power,
                        .is_signed = is_signed,
                        .width = out.width(a),
                        .index = expression.right().type->isSigned() ? 1U : 0U,
                        .operands = {a, b}});
    default: return out.operate(Op::shift_left, a, b);
    }
}

BodyTranslator::ValueId BodyTranslator::comparison(const ast::BinaryExpression& expression) {
    if (expression.left().type->isEvent() || expression.right().type->isEvent())
        throw Untranslatable{expression.sourceRange.start(), "events cannot be compared"};
    if (!is_plain(*expression.left().type) || !is_plain(*expression.right().type)) return data_comparison(expression);
    const ValueId a = value(expression.left());
    const ValueId b = value(expression.right());
    const Op less =
        expression.left().type->isSigned() && expression.right().type->isSigned() ? Op::signed_less : Op::less;
    const auto match = [&](process::Match kind) {
        return out.add(Code::match, 1, {a, b}, static_cast<std::uint32_t>(kind));
    };
    if (expression.op == BinaryOperator::CaseEquality || expression.op == BinaryOperator::CaseInequality) {
        for (const ValueId side : {a, b})
            if (const process::Constant* constant = out.constant_value(side);
                constant != nullptr && constant->x.width() != 0)
                design.warn(expression.sourceRange.start(), std::string(unseen_x));
    }
    switch (expression.op) {
    case BinaryOperator::Equality: return out.operate(Op::equal, a, b);
    case BinaryOperator::Inequality: return out.invert(out.operate(Op::equal, a, b));
    case BinaryOperator::CaseEquality: return match(process::Match::identical);
    case BinaryOperator::CaseInequality: return out.invert(match(process::Match::identical));
    case BinaryOperator::WildcardEquality: return match(process::Match::wildcard);
    case BinaryOperator::WildcardInequality: return out.invert(match(process::Match::wildcard));
    case BinaryOperator::LessThan: return out.operate(less, a, b);
    case BinaryOperator::GreaterThan: return out.operate(less, b, a);
    case BinaryOperator::LessThanEqual: return out.invert(out.operate(less, b, a));
    default: return out.invert(out.operate(less, a, b));
    }
}

BodyTranslator::ValueId BodyTranslator::logical(const ast::BinaryExpression& expression) {
    ValueId first = condition(expression.left());
    const auto second = [&] { return condition(expression.right()); };
    if (expression.op == BinaryOperator::LogicalEquivalence) return out.operate(Op::equal, first, second());
    const bool is_and = expression.op == BinaryOperator::LogicalAnd;
    const auto decided = [&] { return out.constant(1, is_and ? 0 : 1); };
    if (const slang::ConstantValue left = known(expression.left());
        left && !left.hasUnknown() && left.isTrue() == (expression.op == BinaryOperator::LogicalOr))
        return decided();
    if (expression.op == BinaryOperator::LogicalImplication) first = out.invert(first);
    if (has_effects(expression.right()))
        return is_and ? lazily(first, 1, second, decided) : lazily(first, 1, decided, second);
    const Scoped pure(is_pure_, true);
    return out.operate(is_and ? Op::bit_and : Op::bit_or, first, second());
}

BodyTranslator::ValueId BodyTranslator::lazily(ValueId condition, std::uint32_t width,
                                               const std::function<ValueId()>& if_true,
                                               const std::function<ValueId()>& if_false) {
    const std::uint32_t result = out.local(width);
    const Label otherwise = out.label();
    const Label end = out.label();
    out.skip_unless(condition, otherwise);
    out.store(result, if_true());
    out.jump(end);
    out.place(otherwise);
    out.store(result, if_false());
    out.place(end);
    return out.load(result, width);
}

BodyTranslator::ValueId BodyTranslator::conditional(const ast::ConditionalExpression& expression, std::uint32_t width) {
    if (expression.conditions.size() != 1 || expression.conditions[0].pattern != nullptr)
        throw Untranslatable{expression.sourceRange.start(), "patterns cannot be simulated; compare the members"};
    const auto side = [&](const ast::Expression& given) {
        return is_plain(*expression.type) ? out.resize(value(given), width)
                                          : converted(value(given), *given.type, *expression.type);
    };
    const auto if_true = [&] { return side(expression.left()); };
    const auto if_false = [&] { return side(expression.right()); };
    if (const slang::ConstantValue taken = known(*expression.conditions[0].expr))
        return taken.isTrue() ? if_true() : if_false();
    const ValueId test = condition(*expression.conditions[0].expr);
    if (has_effects(expression.left()) || has_effects(expression.right()) || has_handles(*expression.type))
        return lazily(test, width, if_true, if_false);
    const Scoped pure(is_pure_, true);
    const ValueId first = if_true();
    return out.choose(test, first, if_false());
}

BodyTranslator::ValueId BodyTranslator::conversion(const ast::ConversionExpression& expression, std::uint32_t width) {
    const ast::Expression& operand = expression.operand();
    if ((operand.kind == ExpressionKind::Streaming ||
         expression.conversionKind == ast::ConversionKind::BitstreamCast) &&
        (is_dynamic_stream(operand) || has_handles(*expression.type)))
        return stream_as(operand, *expression.type);
    if (operand.kind == ExpressionKind::Streaming) {
        // A stream starts at the left.
        const ValueId bits = stream(operand);
        if (out.width(bits) >= width) return out.slice(bits, out.width(bits) - width, width);
        return out.concat({out.constant(width - out.width(bits), 0), bits});
    }
    if (const auto* text = operand.as_if<ast::CallExpression>();
        text != nullptr && text->getSubroutineName() == "$sformatf" && expression.type->isIntegral())
        return formatted(*text, 0, width);
    const ValueId from = value(operand);
    if (!is_plain(*operand.type) || !is_plain(*expression.type))
        return converted(from, *operand.type, *expression.type);
    // An operand takes its sign from its context, and a value that is assigned or cast keeps its own.
    const bool is_signed =
        (expression.conversionKind == ast::ConversionKind::Propagated ? *expression.type : *operand.type).isSigned();
    const ValueId resized = out.resize(from, width, is_signed);
    return operand.type->isFourState() && !expression.type->isFourState() ? out.add(Code::two_state, width, {resized})
                                                                          : resized;
}

BodyTranslator::ValueId BodyTranslator::is_inside(ValueId value, const ast::Type& type,
                                                  std::span<const ast::Expression* const> set) {
    ValueId any = out.constant(1, 0);
    for (const ast::Expression* member : set) {
        if (const auto* range = member->as_if<ast::ValueRangeExpression>()) {
            if (range->rangeKind != ast::ValueRangeKind::Simple)
                throw Untranslatable{member->sourceRange.start(),
                                     "a range with a tolerance cannot be simulated; give both its ends"};
            const auto is_bounded = [](const ast::Expression& end) {
                return !end.unwrapImplicitConversions().type->isUnbounded();
            };
            ValueId beyond = out.constant(1, 0);
            if (is_bounded(range->left())) beyond = is_less(type, value, this->value(range->left()));
            if (is_bounded(range->right()))
                beyond = out.either(beyond, is_less(type, this->value(range->right()), value));
            any = out.either(any, out.invert(beyond));
            continue;
        }
        const ValueId all = borrowed(*member);
        if (!is_plain(type) || !is_plain(*member->type)) {
            any = out.either(any, is_among(value, type, all, *member->type));
            continue;
        }
        const ast::Type& element = element_type(*member->type);
        const auto own = static_cast<std::uint32_t>(element.getBitstreamWidth());
        const std::uint32_t width = std::max(own, out.width(value));
        const bool is_signed = type.isSigned() && element.isSigned();
        for (std::uint32_t offset = 0; offset < out.width(all); offset += own) {
            std::vector sides{out.resize(value, width, is_signed),
                              out.resize(out.slice(all, offset, own), width, is_signed)};
            any = out.either(
                any, out.add(Code::match, 1, std::move(sides), static_cast<std::uint32_t>(process::Match::wildcard)));
        }
    }
    return any;
}

} // namespace replay
