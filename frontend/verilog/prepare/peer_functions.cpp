#include "frontend/verilog/prepare/peer_functions.hpp"

#include "frontend/verilog/prepare/body_translator.hpp"

#include <charconv>
#include <cmath>
#include <slang/ast/SystemSubroutine.h>

namespace replay {
namespace {

using process::ValueId;
using SystemCall = ast::CallExpression::SystemCallInfo;

/// $abs, $min and $max, which Icarus has for reals.
class RealFunction : public ast::SimpleSystemSubroutine {
public:
    RealFunction(const std::string& name, std::size_t count, const ast::Type& real)
        : SimpleSystemSubroutine(name, ast::SubroutineKind::Function, count, std::vector(count, &real), real, false) {}

    slang::ConstantValue eval(ast::EvalContext& context, const Args& arguments, slang::SourceRange /*range*/,
                              const SystemCall& /*call*/) const final {
        const slang::ConstantValue first = arguments.front()->eval(context);
        const slang::ConstantValue second = arguments.size() > 1 ? arguments[1]->eval(context) : first;
        if (!first || !second) return nullptr;
        const double a = first.real();
        const double b = second.real();
        return slang::real_t(name == "$abs" ? std::fabs(a) : (a < b) == (name == "$min") ? a : b);
    }
};

/// $is_signed, and Verilator's $c.
class UntypedFunction : public ast::SystemSubroutine {
public:
    UntypedFunction(const std::string& name, const ast::Type& result)
        : SystemSubroutine(name, ast::SubroutineKind::Function), result_(result) {}

    const ast::Type& checkArguments(const ast::ASTContext& context, const Args& arguments, slang::SourceRange range,
                                    const ast::Expression* /*iterator*/) const final {
        const bool fits = checkArgCount(context, false, arguments, range, 1, name == "$is_signed" ? 1 : INT32_MAX);
        return fits ? result_ : context.getCompilation().getErrorType();
    }

    slang::ConstantValue eval(ast::EvalContext& context, const Args& arguments, slang::SourceRange range,
                              const SystemCall& /*call*/) const final {
        if (name == "$is_signed") return slang::SVInt(1, arguments[0]->type->isSigned() ? 1 : 0, false);
        notConst(context, range);
        return nullptr;
    }

private:
    const ast::Type& result_;
};

bool embeds_code(std::string_view name) {
    return name.starts_with("$c") && name.find_first_not_of("0123456789", 2) == std::string_view::npos;
}

/// Code for Verilator hides a value from its optimiser with $c. Any other C++ is refused.
ValueId embedded_value(BodyTranslator& body, const ast::CallExpression& call) {
    const std::uint32_t width = call.type->getBitWidth();
    const ast::Expression& only = *call.arguments()[0];
    const auto* code = only.as_if<ast::StringLiteral>();
    if (call.arguments().size() == 1 && code == nullptr && only.type->isIntegral() && !only.isImplicitString() &&
        only.type->getBitWidth() <= width)
        return body.out.resize(body.value(only), width);
    if (call.arguments().size() == 1 && code != nullptr) {
        const std::string_view text = code->getValue();
        if (text.empty() || text == "false" || text == "true") return body.out.constant(width, text == "true" ? 1 : 0);
        std::int32_t number = 0;
        std::from_chars(text.data(), text.data() + text.size(), number);
        if (number >= 0 && std::to_string(number) == text) return body.out.resize(body.small(number), width);
    }
    throw Untranslatable{call.sourceRange.start(), "C++ in $c cannot be simulated; leave it out with `ifdef"};
}

ValueId real_extreme(BodyTranslator& body, const ast::CallExpression& call) {
    const ValueId a = body.real_value(*call.arguments()[0]);
    const ValueId b = body.real_value(*call.arguments()[1]);
    const ValueId is_less = body.builtin(machine::Builtin::real_less, 1, {a, b});
    return call.getSubroutineName() == "$min" ? body.out.choose(is_less, a, b) : body.out.choose(is_less, b, a);
}

/// A variable keeps what is deposited until it is next assigned.
void deposit(BodyTranslator& body, const ast::CallExpression& call) {
    const ast::Expression& left = assigned_side(*call.arguments()[0]);
    const ast::Expression& right = *call.arguments()[1];
    const ast::ValueSymbol* root = nullptr;
    const std::optional<process::Place> place = body.place(left, &root, true);
    if (!place || root->kind == ast::SymbolKind::Net || !left.type->isIntegral() || !right.type->isIntegral())
        throw Untranslatable{call.sourceRange.start(), "$deposit can set only an integral variable; use `force`"};
    const ValueId value = body.value(right);
    body.store({{body.out.place(*place), left.type->getBitWidth()}}, value, right.type->isSigned());
}

} // namespace

void add_peer_functions(ast::Compilation& compilation) {
    const auto add = [&](auto function) {
        compilation.addSystemSubroutine(std::make_shared<decltype(function)>(std::move(function)));
    };
    const auto bits = [&](slang::bitwidth_t width) -> const ast::Type& {
        return compilation.getType(width, ast::IntegralFlags::TwoState);
    };
    const ast::Type& real = compilation.getRealType();
    add(RealFunction("$abs", 1, real));
    add(RealFunction("$min", 2, real));
    add(RealFunction("$max", 2, real));
    add(ast::NonConstantFunction("$abstime", real));
    add(ast::NonConstantFunction("$simtime", bits(64)));
    add(ast::NonConstantFunction("$frewind", compilation.getIntType(), 1, {&compilation.getIntType()}));
    add(UntypedFunction("$is_signed", bits(1)));
    add(UntypedFunction("$c", bits(word_bits)));
    for (slang::bitwidth_t width = 1; width <= 64; ++width)
        add(UntypedFunction(std::format("$c{}", width), bits(width)));
}

std::optional<ValueId> peer_function(BodyTranslator& body, const ast::CallExpression& call) {
    constexpr std::uint32_t seconds = 15;
    const std::string_view name = call.getSubroutineName();
    if (embeds_code(name)) return embedded_value(body, call);
    if (name == "$abs")
        return body.out.resize(body.out.resize(body.real_value(*call.arguments()[0]), real_bits - 1), real_bits);
    if (name == "$min" || name == "$max") return real_extreme(body, call);
    if (name == "$abstime") return body.builtin(machine::Builtin::real_time, real_bits, {body.small(seconds)});
    if (name == "$simtime") return body.out.add(process::Code::time, 64, {}, process::at_precision);
    if (name == "$deposit") {
        deposit(body, call);
        return body.small(0);
    }
    return {};
}

} // namespace replay
