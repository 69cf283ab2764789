// Where slang 11 departs from IEEE 1800 and from other simulators, in how it builds types and expressions.
//
// Parameters and constant functions are evaluated within slang, so correcting its tree afterwards would come too late.
// Instead, each function here takes the place of slang's own in the shared library. Most call that, and correct its
// result. Each is harmless with a slang that is right. tests/frontend/verilog/cases/slang_fixes.sv checks them all.
#include "frontend/verilog/prepare/slang_library.hpp"
#include "frontend/verilog/prepare/types.hpp"

#include <slang/ast/ASTContext.h>
#include <slang/ast/Compilation.h>
#include <slang/ast/EvalContext.h>
#include <slang/ast/SystemSubroutine.h>
#include <slang/ast/TypeProvider.h>
#include <slang/ast/expressions/AssignmentExpressions.h>
#include <slang/ast/expressions/CallExpression.h>
#include <slang/ast/expressions/ConversionExpression.h>
#include <slang/ast/expressions/LiteralExpressions.h>
#include <slang/ast/expressions/MiscExpressions.h>
#include <slang/ast/expressions/Operator.h>
#include <slang/ast/expressions/SelectExpressions.h>
#include <slang/ast/statements/MiscStatements.h>
#include <slang/ast/symbols/InstanceSymbols.h>
#include <slang/ast/symbols/MemberSymbols.h>
#include <slang/ast/symbols/ParameterSymbols.h>
#include <slang/ast/symbols/PortSymbols.h>
#include <slang/ast/symbols/VariableSymbols.h>
#include <slang/ast/types/AllTypes.h>
#include <slang/diagnostics/ExpressionsDiags.h>
#include <slang/diagnostics/SysFuncsDiags.h>
#include <slang/syntax/AllSyntax.h>

namespace slang::ast {
namespace {

bitmask<AssignFlags> as_if_blocking(const Expression& select, bitmask<AssignFlags> flags) {
    const Symbol* root = select.getSymbolReference();
    const bool is_dynamic =
        root != nullptr && root->isValue() && root->as<ValueSymbol>().getType().isDynamicallySizedArray();
    return is_dynamic ? flags & ~AssignFlags::NonBlocking : flags;
}

/// As opposed to bits that are signed only because their whole vector is declared so.
bool is_named(const Type& element) {
    return element.kind != SymbolKind::ScalarType && element.kind != SymbolKind::PackedArrayType;
}

bool is_untyped_pattern(const Expression* value) {
    return value != nullptr && value->type->isError() && value->syntax != nullptr;
}

const syntax::InvocationExpressionSyntax*
with_first_arguments(Compilation& compilation, const syntax::InvocationExpressionSyntax* call, std::size_t count) {
    const auto& given = call->arguments->parameters;
    SmallVector<syntax::TokenOrSyntax> kept;
    for (std::size_t index = 0; index < count; ++index) {
        if (index > 0) kept.push_back(parsing::Token::createMissing(compilation, parsing::TokenKind::Comma, {}));
        kept.push_back(syntax::deepClone(*given[index], compilation));
    }
    auto* shorter = compilation.emplace<syntax::InvocationExpressionSyntax>(*call);
    shorter->arguments = compilation.emplace<syntax::ArgumentListSyntax>(
        call->arguments->openParen, syntax::SeparatedSyntaxList<syntax::ArgumentSyntax>(compilation, kept),
        call->arguments->closeParen);
    shorter->arguments->parent = shorter;
    return shorter;
}

} // namespace

/// 7.4.1: a packed array of a signed named type is unsigned as a whole.
const Type& PackedArrayType::fromDim(BumpAllocator& alloc, const ASTContext& context, const Type& elementType,
                                     ConstantRange dim, syntax::DeferredSourceRange sourceRange) {
    static const auto original = in_library(&fromDim);
    const Type& type = original(alloc, context, elementType, dim, sourceRange);
    if (!type.isSigned() || !is_named(elementType)) return type;
    auto& corrected = *alloc.emplace<PackedArrayType>(elementType, dim, type.getBitWidth());
    corrected.isSigned = false;
    return corrected;
}

/// slang refuses an array of 2 GiB or more, and a DRAM model is often larger. Memories have limits of their own.
const Type& FixedSizeUnpackedArrayType::fromDim(BumpAllocator& alloc, const ASTContext& context,
                                                const Type& elementType, ConstantRange dim,
                                                syntax::DeferredSourceRange sourceRange) {
    static const auto original = in_library(&fromDim);
    const std::uint64_t widest_element = (std::uint64_t{1} << 60) / dim.fullWidth();
    const std::uint64_t selectable = elementType.getSelectableWidth();
    const std::uint64_t streamed = elementType.getBitstreamWidth();
    if (elementType.isError() || std::max(selectable, streamed) > widest_element)
        return original(alloc, context, elementType, dim, sourceRange);
    auto& type = *alloc.emplace<FixedSizeUnpackedArrayType>(elementType, dim, selectable * dim.fullWidth(),
                                                            streamed * dim.fullWidth());
    if (sourceRange.syntax() != nullptr) type.setSyntax(*sourceRange.syntax());
    return type;
}

/// 7.4.1: the elements of a signed vector are unsigned, also if its type has a name.
Expression& ElementSelectExpression::fromSyntax(Compilation& compilation, Expression& value,
                                                const syntax::ExpressionSyntax& syntax, SourceRange fullRange,
                                                const ASTContext& context) {
    static const auto original = in_library(&fromSyntax);
    Expression& select = original(compilation, value, syntax, fullRange, context);
    if (select.type->isSigned() && value.type->isPackedArray() && !is_named(*select.type))
        select.type = &select.type->makeUnsigned(compilation);
    return select;
}

/// Other simulators let `<=` assign an element of a container, as models of sparse memories do.
bool ElementSelectExpression::requireLValueImpl(const ASTContext& context, SourceLocation location,
                                                bitmask<AssignFlags> flags) const {
    static const auto original = in_library(&ElementSelectExpression::requireLValueImpl);
    return original(this, context, location, as_if_blocking(*this, flags));
}

bool RangeSelectExpression::requireLValueImpl(const ASTContext& context, SourceLocation location,
                                              bitmask<AssignFlags> flags) const {
    static const auto original = in_library(&RangeSelectExpression::requireLValueImpl);
    return original(this, context, location, as_if_blocking(*this, flags));
}

/// 11.8.1: a part-select is unsigned.
Expression& RangeSelectExpression::fromSyntax(Compilation& compilation, Expression& value,
                                              const syntax::RangeSelectSyntax& syntax, SourceRange fullRange,
                                              const ASTContext& context) {
    static const auto original = in_library(&fromSyntax);
    Expression& select = original(compilation, value, syntax, fullRange, context);
    if (select.type->isSigned()) select.type = &select.type->makeUnsigned(compilation);
    return select;
}

/// 10.9.1: an index key names that index, whichever way the range runs. A default that is a pattern is for each
/// element. slang lists every element, so a default for all of a large memory becomes a replication.
Expression& StructuredAssignmentPatternExpression::forFixedArray(
    Compilation& compilation, const syntax::StructuredAssignmentPatternSyntax& syntax, const ASTContext& context,
    const Type& type, const Type& elementType, SourceRange sourceRange) {
    static const auto original = in_library(&forFixedArray);
    const ConstantRange range = type.getFixedRange();
    if (replay::is_large_array(type) && range.width() > 1 && syntax.items.size() == 1 &&
        syntax.items[0]->key->kind == syntax::SyntaxKind::DefaultPatternKeyExpression) {
        const Type& single =
            FixedSizeUnpackedArrayType::fromDim(compilation, context, elementType, {0, 0}, sourceRange);
        Expression& one = forFixedArray(compilation, syntax, context, single, elementType, sourceRange);
        if (one.bad()) return one;
        const auto* count = compilation.emplace<IntegerLiteral>(compilation, compilation.getIntType(),
                                                                SVInt(32, range.width(), true), true, sourceRange);
        return *compilation.emplace<ReplicatedAssignmentPatternExpression>(
            type, *count, one.as<StructuredAssignmentPatternExpression>().elements(), sourceRange);
    }
    Expression& result = original(compilation, syntax, context, type, elementType, sourceRange);
    const auto* pattern = result.as_if<StructuredAssignmentPatternExpression>();
    if (pattern == nullptr) return result;
    SmallSet<const Expression*, 8> keyed;
    for (const IndexSetter& setter : pattern->indexSetters) keyed.insert(setter.expr);
    const auto is_keyed = [&](const Expression* element) { return keyed.contains(element); };
    const auto unkeyed = std::ranges::find_if_not(pattern->elements(), is_keyed);
    const Expression* rest = unkeyed == pattern->elements().end() ? nullptr : *unkeyed;
    if (rest != nullptr && pattern->typeSetters.empty() && is_untyped_pattern(pattern->defaultSetter) &&
        elementType.isAggregate())
        rest = &bindRValue(elementType, *pattern->defaultSetter->syntax, {}, context);
    SmallVector<const Expression*> elements;
    elements.resize(range.width(), rest);
    for (const IndexSetter& setter : pattern->indexSetters)
        elements[static_cast<std::size_t>(std::abs(
            std::int64_t{range.left} - context.evalInteger(*setter.index).value_or(range.left)))] = setter.expr;
    return *compilation.emplace<StructuredAssignmentPatternExpression>(
        type, pattern->memberSetters, pattern->typeSetters, pattern->indexSetters, pattern->defaultSetter,
        elements.copy(compilation), sourceRange);
}

/// 10.9.2: each member takes the repeated value in its own type.
Expression& ReplicatedAssignmentPatternExpression::forStruct(Compilation& compilation,
                                                             const syntax::ReplicatedAssignmentPatternSyntax& syntax,
                                                             const ASTContext& context, const Type& type,
                                                             const Scope& structScope, SourceRange sourceRange) {
    static const auto original = in_library(&forStruct);
    Expression& result = original(compilation, syntax, context, type, structScope, sourceRange);
    const auto* pattern = result.as_if<ReplicatedAssignmentPatternExpression>();
    if (pattern == nullptr) return result;
    SmallVector<const Expression*> elements;
    for (const FieldSymbol& field : structScope.membersOfType<FieldSymbol>())
        elements.push_back(
            &bindRValue(field.getType(), *syntax.items[elements.size() % syntax.items.size()], {}, context));
    return *compilation.emplace<SimpleAssignmentPatternExpression>(type, false, elements.copy(compilation),
                                                                   sourceRange);
}

/// 23.3.3.5: an array of instances shares out a vector in row-major order. slang's stride is right only if all the
/// dimensions are equal. So it is told that the instance lies in the first row, as far along as it is in the whole
/// array.
Expression* Expression::tryConnectPortArray(const ASTContext& context, const Type& type, Expression& expr,
                                            const InstanceSymbolBase& instance) {
    static const auto original = in_library(&tryConnectPortArray);
    SmallVector<ConstantRange> dimensions;
    instance.getArrayDimensions(dimensions);
    std::size_t first = 0;
    for (const Type* rest = expr.type; rest->isUnpackedArray(); rest = rest->getArrayElementType()) ++first;
    if (first + 1 >= dimensions.size()) return original(context, type, expr, instance);

    std::vector<std::uint32_t> path(instance.arrayPath.begin(), instance.arrayPath.end());
    const auto from_right = [&](std::size_t level, std::uint32_t index) {
        return dimensions[level].isDescending() ? index : dimensions[level].width() - 1 - index;
    };
    std::uint32_t position = 0;
    for (std::size_t level = first; level < path.size(); ++level) {
        position = position * dimensions[level].width() + from_right(level, path[level]);
        path[level] = from_right(level, level + 1 == path.size() ? position : 0);
    }
    auto& told = const_cast<InstanceSymbolBase&>(instance).arrayPath;
    const std::span<const std::uint32_t> truth = std::exchange(told, path);
    Expression* connection = original(context, type, expr, instance);
    told = truth;
    return connection;
}

/// 6.23: `type(type(a))` is `type(a)`.
Expression& DataTypeExpression::fromSyntax(Compilation& compilation, const syntax::DataTypeSyntax& syntax,
                                           const ASTContext& context) {
    static const auto original = in_library(&fromSyntax);
    const auto* outer = syntax.as_if<syntax::TypeReferenceSyntax>();
    const auto* inner = outer != nullptr ? outer->expr->as_if<syntax::TypeReferenceSyntax>() : nullptr;
    return inner != nullptr ? fromSyntax(compilation, *inner, context) : original(compilation, syntax, context);
}

/// Other simulators let $dumpvars name a generate block, an interface or a word of an array. As it writes nothing here,
/// its arguments are left as they are written. 20.5: $itor takes an integer, so a real is rounded first.
Expression& CallExpression::fromLookup(Compilation& compilation, const Subroutine& subroutine,
                                       const Expression* thisClass, const syntax::InvocationExpressionSyntax* syntax,
                                       const syntax::ArrayOrRandomizeMethodExpressionSyntax* withClause,
                                       SourceRange range, const ASTContext& context) {
    static const auto original = in_library(&fromLookup);
    const auto* system = std::get_if<SystemCallInfo>(&subroutine);
    const bool dumps = system != nullptr && system->subroutine->name == "$dumpvars";
    // 16.9.3: the clock of a sampled value function may be left out, or be the global one.
    if (const std::size_t count = system && syntax && syntax->arguments ? syntax->arguments->parameters.size() : 0;
        count > 1) {
        const syntax::ArgumentSyntax& last = *syntax->arguments->parameters[count - 1];
        const auto shorter = [&](const Subroutine& called) -> Expression& {
            return fromLookup(compilation, called, thisClass, with_first_arguments(compilation, syntax, count - 1),
                              withClause, range, context);
        };
        if (system->subroutine->name == "$past" && last.kind == syntax::SyntaxKind::EmptyArgument)
            return shorter(subroutine);
        if (count == 2 && last.getFirstToken().valueText() == "$global_clock")
            if (const SystemSubroutine* global = compilation.getSystemSubroutine(system->subroutine->name + "_gclk"))
                return shorter(SystemCallInfo{global, system->scope, {}});
    }
    // They also print an array that has no format, give any format a width, and take a variable for its module.
    const bool prints_scale = system != nullptr && system->subroutine->name == "$printtimescale";
    const Excuse excuse{diag::FormatUnspecifiedType, diag::FormatSpecifierWidthNotAllowed,
                        prints_scale ? diag::ExpectedModuleName : DiagCode()};
    Expression& result =
        original(compilation, subroutine, thisClass, dumps ? nullptr : syntax, withClause, range, context);
    if (const auto* refused = result.as_if<InvalidExpression>();
        excuse.was_needed() && refused != nullptr && refused->child != nullptr) {
        auto& whole = const_cast<Expression&>(*refused->child);
        whole.type = system->subroutine->kind == SubroutineKind::Task ? &compilation.getVoidType()
                                                                      : &compilation.getStringType();
        return whole;
    }
    const auto* call = result.as_if<CallExpression>();
    // 16.9.4: it gives the whole value, and not one bit.
    if (call != nullptr && system != nullptr && system->subroutine->name == "$past_gclk")
        result.type = call->arguments()[0]->type;
    if (call != nullptr && system != nullptr && system->subroutine->name == "$itor" &&
        call->arguments()[0]->type->isFloating()) {
        auto& argument = const_cast<const Expression*&>(call->arguments()[0]);
        argument = compilation.emplace<ConversionExpression>(compilation.getIntType(), ConversionKind::Explicit,
                                                             const_cast<Expression&>(*argument), range);
    }
    return result;
}

/// 11.2.2: arrays and structs differ if any of their parts do. slang's own asks whether all do.
ConstantValue OpInfo::eval(BinaryOperator op, const ConstantValue& cvl, const ConstantValue& cvr) {
    static const auto original =
        in_library<ConstantValue(BinaryOperator, const ConstantValue&, const ConstantValue&)>(&eval);
    if (!cvl.isContainer() || (op != BinaryOperator::Inequality && op != BinaryOperator::CaseInequality))
        return original(op, cvl, cvr);
    const ConstantValue same =
        original(op == BinaryOperator::Inequality ? BinaryOperator::Equality : BinaryOperator::CaseEquality, cvl, cvr);
    return same ? ConstantValue(SVInt(!same.integer())) : same;
}

/// 5.8: a time literal is rounded to the precision.
ConstantValue TimeLiteral::evalImpl(EvalContext& /*context*/) const {
    return real_t(scale.apply(value * static_cast<int>(scale.base.magnitude), scale.base.unit, true));
}

/// 13.4.3: a static variable has its initial value in a constant function too. slang's own version leaves that out.
Statement::EvalResult VariableDeclStatement::evalImpl(EvalContext& context) const {
    if (symbol.lifetime == VariableLifetime::Static && context.findLocal(&symbol) != nullptr)
        return EvalResult::Success;
    if (!context.checkBitCount(symbol.getType().getBitstreamWidth(), sourceRange)) return EvalResult::Fail;
    const Expression* initializer = symbol.getInitializer();
    ConstantValue initial = initializer != nullptr ? initializer->eval(context) : symbol.getType().getDefaultValue();
    if (initializer != nullptr && !initial) return EvalResult::Fail;
    context.createLocal(&symbol, std::move(initial));
    return EvalResult::Success;
}

} // namespace slang::ast
