// Reals, which are the bits of a double. A shortreal is a double that a float could hold.
#include "frontend/verilog/prepare/body_translator.hpp"

namespace replay {

using machine::Builtin;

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

} // namespace replay
