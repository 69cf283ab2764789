// Random numbers and choices.
#include "design/machine/real_functions.hpp"
#include "frontend/verilog/prepare/body_translator.hpp"

namespace replay {

using machine::Builtin;

std::optional<BodyTranslator::ValueId> BodyTranslator::random_function(const ast::CallExpression& call) {
    using machine::Distribution;
    static const std::map<std::string_view, Distribution> distributions{
        {"$dist_uniform", Distribution::uniform},
        {"$dist_normal", Distribution::normal},
        {"$dist_exponential", Distribution::exponential},
        {"$dist_poisson", Distribution::poisson},
        {"$dist_chi_square", Distribution::chi_square},
        {"$dist_t", Distribution::t},
        {"$dist_erlang", Distribution::erlang}};
    const std::string_view name = call.getSubroutineName();
    const auto arguments = call.arguments();
    if (name == "$urandom_range") {
        const ValueId a = out.resize(value(*arguments[0]), 64);
        const ValueId b = arguments.size() > 1 ? out.resize(value(*arguments[1]), 64) : out.constant(64, 0);
        const ValueId is_swapped = out.operate(Op::less, a, b);
        const ValueId low = out.choose(is_swapped, a, b);
        const ValueId span = out.operate(Op::subtract, out.choose(is_swapped, b, a), low);
        return out.operate(Op::add, low,
                           builtin(Builtin::random_below, 64, {out.operate(Op::add, span, out.constant(64, 1))}));
    }
    const auto distribution = distributions.find(name);
    if (distribution == distributions.end() && name != "$random" && name != "$urandom") return {};
    const Builtin generator = name == "$random"    ? Builtin::random
                              : name == "$urandom" ? Builtin::urandom
                                                   : Builtin::distribution;
    if (arguments.empty()) return builtin(generator, word_bits);

    // A seed that is no variable only stays as it is.
    const ast::Expression& seed = assigned_side(*arguments[0]).unwrapImplicitConversions();
    const ast::Symbol* root = seed.getSymbolReference();
    const bool is_variable = root != nullptr && ast::VariableSymbol::isKind(root->kind) && seed.type->isIntegral();
    const Target variable = is_variable ? target(seed) : Target();
    std::vector<ValueId> operands;
    if (generator == Builtin::distribution) operands.push_back(small(distribution->second));
    operands.push_back(is_variable ? out.resize(load(variable), word_bits, seed.type->isSigned()) : index_value(seed));
    for (const ast::Expression* argument : arguments.subspan(1)) operands.push_back(index_value(*argument));
    const ValueId drawn = builtin(generator, 2 * word_bits, std::move(operands));
    if (is_variable) store(variable, out.slice(drawn, word_bits, word_bits), true);
    return drawn;
}

void BodyTranslator::random_case(const ast::RandCaseStatement& statement) {
    std::vector<ValueId> ends;
    std::vector<const ast::Statement*> arms;
    for (const auto& item : statement.items) {
        const ValueId weight = out.resize(value(*item.expr), 64);
        ends.push_back(ends.empty() ? weight : out.operate(Op::add, ends.back(), weight));
        arms.push_back(item.stmt);
    }
    if (ends.empty()) return;
    const ValueId drawn = builtin(Builtin::random_below, 64, {ends.back()});
    for (ValueId& end : ends) end = out.operate(Op::less, drawn, end);
    first_of(ends, arms, nullptr);
}

} // namespace replay
