// Reals, which are the bits of a double. A shortreal is a double that a float could hold.
#include "design/machine/real_functions.hpp"
#include "frontend/verilog/prepare/body_translator.hpp"

namespace replay {

using machine::Builtin;
using machine::Real;

BodyTranslator::ValueId BodyTranslator::builtin(Builtin builtin, std::uint32_t width, std::vector<ValueId> operands) {
    has_refusal = true;
    return out.add(process::Code::builtin, width, std::move(operands), static_cast<std::uint32_t>(builtin));
}

BodyTranslator::ValueId BodyTranslator::real_value(const ast::Expression& expression) {
    if (const slang::ConstantValue constant = known(expression).convertToReal()) return real_constant(constant.real());
    const ValueId given = value(expression);
    if (expression.type->isFloating()) return given;
    return builtin(Builtin::to_real, real_bits, {given, small(expression.type->isSigned())});
}

BodyTranslator::ValueId BodyTranslator::rounded(ValueId real, std::uint32_t width) {
    return builtin(Builtin::from_real, width, {real});
}

BodyTranslator::ValueId BodyTranslator::in_precision(ValueId real, const ast::Type& type) {
    if (type.getBitWidth() == real_bits) return real;
    return builtin(Builtin::from_single, real_bits, {builtin(Builtin::to_single, word_bits, {real})});
}

BodyTranslator::ValueId BodyTranslator::real_unary(const ast::UnaryExpression& expression) {
    using enum ast::UnaryOperator;
    if (expression.op == Plus) return value(expression.operand());
    if (expression.op == Minus) return out.operate(Op::bit_xor, value(expression.operand()), real_constant(-0.0));
    const Target variable = target(expression.operand());
    const ValueId before = load(variable);
    const ValueId change = real_constant(expression.op == Preincrement || expression.op == Postincrement ? 1 : -1);
    const ValueId after = in_precision(builtin(Builtin::real_add, real_bits, {before, change}), *expression.type);
    store(variable, after);
    return expression.op >= Postincrement ? before : after;
}

BodyTranslator::ValueId BodyTranslator::real_binary(const ast::BinaryExpression& expression) {
    using enum ast::BinaryOperator;
    const ValueId a = real_value(expression.left());
    const ValueId b = real_value(expression.right());
    const ast::BinaryOperator op = expression.op;
    if (op == Power)
        return in_precision(builtin(Builtin::real_function, real_bits, {small(Real::pow), a, b}), *expression.type);
    if (op > Divide)
        throw Untranslatable{expression.sourceRange.start(), "this operator takes no reals; convert with $rtoi"};
    const Builtin operation = op == Add        ? Builtin::real_add
                              : op == Subtract ? Builtin::real_subtract
                              : op == Multiply ? Builtin::real_multiply
                                               : Builtin::real_divide;
    return in_precision(builtin(operation, real_bits, {a, b}), *expression.type);
}

std::optional<BodyTranslator::ValueId> BodyTranslator::real_function(const ast::CallExpression& call) {
    static const std::map<std::string_view, Real> functions{
        {"$ln", Real::ln},       {"$log10", Real::log10},  {"$exp", Real::exp},   {"$sqrt", Real::sqrt},
        {"$floor", Real::floor}, {"$ceil", Real::ceil},    {"$sin", Real::sin},   {"$cos", Real::cos},
        {"$tan", Real::tan},     {"$asin", Real::asin},    {"$acos", Real::acos}, {"$atan", Real::atan},
        {"$sinh", Real::sinh},   {"$cosh", Real::cosh},    {"$tanh", Real::tanh}, {"$asinh", Real::asinh},
        {"$acosh", Real::acosh}, {"$atanh", Real::atanh},  {"$pow", Real::pow},   {"$atan2", Real::atan2},
        {"$hypot", Real::hypot}, {"$rtoi", Real::truncate}};
    const std::string_view name = call.getSubroutineName();
    const auto arguments = call.arguments();
    if (const auto found = functions.find(name); found != functions.end()) {
        std::vector operands{small(found->second)};
        for (const ast::Expression* argument : arguments) operands.push_back(real_value(*argument));
        const ValueId result = builtin(Builtin::real_function, real_bits, std::move(operands));
        return name == "$rtoi" ? rounded(result, word_bits) : result;
    }
    if (name == "$realtime") return builtin(Builtin::real_time, real_bits, {small(time_unit())});
    if (name == "$itor" || name == "$realtobits") return real_value(*arguments[0]);
    if (name == "$bitstoreal") return value(*arguments[0]);
    if (name == "$shortrealtobits") return builtin(Builtin::to_single, word_bits, {real_value(*arguments[0])});
    if (name == "$bitstoshortreal") return builtin(Builtin::from_single, real_bits, {value(*arguments[0])});
    return {};
}

} // namespace replay
