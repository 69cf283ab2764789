// What slang refuses and other simulators accept, where the meaning is beyond doubt.
//
// As in slang_fixes.cpp, each function takes the place of slang's own. tests/frontend/verilog/timed/lenient*.sv check
// them.
#include "frontend/verilog/prepare/slang_library.hpp"

#include <slang/ast/ASTVisitor.h>
#include <slang/ast/Compilation.h>
#include <slang/ast/SystemSubroutine.h>
#include <slang/diagnostics/AllDiags.h>
#include <slang/syntax/AllSyntax.h>

namespace slang::ast {
namespace {

/// After these, slang has built just what the code means.
bool is_harmless(const Diagnostic& error) {
    static const std::array codes{
        diag::InvalidDPIReturnType, // A short vector of bits was valid once. The translator refuses the rest.
        diag::InvalidNetType,       // Icarus has `wire real`.
        diag::DPIPureArg,
        diag::DPIPureReturn, // Every call is made, pure or not.
        diag::AlwaysFFEventControl,
        diag::BadProceduralAssign,
        diag::ChainedMethodParens,
        diag::BlockingInAlwaysFF,
        diag::EnumValueSizeMismatch,
        diag::InstanceMissingParens,
        diag::TimeScaleFirstInScope,
        diag::ValueRangeUnbounded,
        diag::NoChangeEdgeRequired,
        diag::NullPortExpression,
        diag::DisallowedPortDefault}; // The translator refuses it but for an output net.
    if (std::ranges::count(codes, error.code) != 0) return true;
    // The delays and checks of a specify block are ignored, so a notifier may be a net.
    return error.code == diag::AssignToNet && error.symbol->kind == SymbolKind::SpecifyBlock;
}

bool is_bare_pattern(const syntax::ExpressionSyntax& expression) {
    const auto* pattern = expression.as_if<syntax::AssignmentPatternExpressionSyntax>();
    return pattern != nullptr && pattern->type == nullptr;
}

/// Null if the terminal is left open.
const syntax::PropertyExprSyntax* terminal_of(const syntax::PortConnectionSyntax& connection) {
    if (const auto* named = connection.as_if<syntax::NamedPortConnectionSyntax>()) return named->expr;
    const auto* ordered = connection.as_if<syntax::OrderedPortConnectionSyntax>();
    return ordered != nullptr ? ordered->expr.get() : nullptr;
}

/// In the order of the primitive's ports. Empty unless each connection names a port of its own, or else none has a
/// name.
std::vector<const syntax::PropertyExprSyntax*> terminals_in_order(const syntax::HierarchicalInstanceSyntax& instance,
                                                                  const PrimitiveSymbol& primitive) {
    std::vector<const syntax::PropertyExprSyntax*> ordered;
    std::vector<const syntax::PropertyExprSyntax*> named(primitive.ports.size());
    for (const syntax::PortConnectionSyntax* connection : instance.connections) {
        if (connection->kind == syntax::SyntaxKind::WildcardPortConnection) return {};
        const auto* by_name = connection->as_if<syntax::NamedPortConnectionSyntax>();
        if (by_name == nullptr) {
            ordered.push_back(terminal_of(*connection));
            continue;
        }
        const auto port = std::ranges::find(primitive.ports, by_name->name.valueText(), &Symbol::name);
        if (port == primitive.ports.end() || !by_name->openParen ||
            std::exchange(named[static_cast<std::size_t>(port - primitive.ports.begin())], by_name->expr) != nullptr)
            return {};
    }
    if (ordered.empty()) return named;
    return ordered.size() == instance.connections.size() ? ordered : decltype(ordered)();
}

} // namespace

Diagnostic& Compilation::addDiag(Diagnostic diag) {
    static const auto original = in_library(&Compilation::addDiag);
    if (!is_harmless(diag) && !Excuse::covers(diag.code)) return original(this, std::move(diag));
    return tempDiag = std::move(diag);
}

/// IEEE 1800, 7.7: a queue can be given for an open array, as a dynamic array can.
bool Type::isEquivalent(const Type& rhs) const {
    static const auto original = in_library(&Type::isEquivalent);
    const bool is_right_open = rhs.kind == SymbolKind::DPIOpenArrayType;
    const auto* open = (is_right_open ? &rhs : this)->as_if<DPIOpenArrayType>();
    const Type& other = is_right_open ? *this : rhs;
    if (open == nullptr || open->isPacked || !other.isQueue()) return original(this, rhs);
    return open->elementType.isEquivalent(*other.getArrayElementType());
}

/// Verilator takes the initial value of an output net for a continuous assignment, so it need not be constant.
const Expression* PortSymbol::getInitializer() const {
    static const auto original = in_library(&PortSymbol::getInitializer);
    if (initializer != nullptr || initializerSyntax == nullptr || direction != ArgumentDirection::Out ||
        internalSymbol->kind != SymbolKind::Net)
        return original(this);
    const ASTContext context(*getParentScope(), LookupLocation::max, ASTFlags::NonProcedural);
    return initializer =
               &Expression::bindRValue(getType(), *initializerSyntax, {initializerLoc, initializerLoc + 1}, context);
}

/// Icarus lets a pull have several terminals, and those of a user-defined primitive be named or left open.
std::span<const Expression* const> PrimitiveInstanceSymbol::getPortConnections() const {
    static const auto original = in_library(&PrimitiveInstanceSymbol::getPortConnections);
    const bool is_defined = primitiveType.primitiveKind == PrimitiveSymbol::UserDefined;
    if (ports || (!is_defined && !primitiveType.name.starts_with("pull"))) return original(this);
    const auto terminals = terminals_in_order(getSyntax()->as<syntax::HierarchicalInstanceSyntax>(), primitiveType);
    if (terminals.empty() || (is_defined ? terminals.size() != primitiveType.ports.size() || terminals[0] == nullptr
                                         : std::ranges::count(terminals, nullptr) != 0))
        return original(this);
    Compilation& compilation = getParentScope()->getCompilation();
    const Type& bit = compilation.getLogicType();
    ASTContext context(*getParentScope(), LookupLocation::after(*this),
                       ASTFlags::NonProcedural | ASTFlags::DisallowUDNT);
    context.setInstance(*this);
    SmallVector<const Expression*> bound;
    for (const syntax::PropertyExprSyntax* terminal : terminals) {
        const syntax::ExpressionSyntax* given = terminal == nullptr ? nullptr : context.requireSimpleExpr(*terminal);
        const ArgumentDirection way = is_defined && !bound.empty() ? ArgumentDirection::In : ArgumentDirection::Out;
        bound.push_back(given != nullptr ? &Expression::bindArgument(bit, way, {}, *given, context)
                                         : compilation.emplace<UnbasedUnsizedIntegerLiteral>(
                                               bit, logic_t::z, SourceRange(location, location)));
    }
    return ports.emplace(bound.copy(compilation));
}

/// A modport may list a variable as an inout.
ModportPortSymbol& ModportPortSymbol::fromSyntax(const ASTContext& context, ArgumentDirection direction,
                                                 const syntax::ModportNamedPortSyntax& syntax) {
    using Named = ModportPortSymbol&(const ASTContext&, ArgumentDirection, const syntax::ModportNamedPortSyntax&);
    static const auto original = in_library<Named>(&fromSyntax);
    ModportPortSymbol& port =
        original(context, direction == ArgumentDirection::InOut ? ArgumentDirection::Out : direction, syntax);
    port.direction = direction;
    return port;
}

/// The expression of a modport may reach into an interface within its own.
ModportPortSymbol& ModportPortSymbol::fromSyntax(const ASTContext& context, ArgumentDirection direction,
                                                 const syntax::ModportExplicitPortSyntax& syntax) {
    using Explicit = ModportPortSymbol&(const ASTContext&, ArgumentDirection, const syntax::ModportExplicitPortSyntax&);
    static const auto original = in_library<Explicit>(&fromSyntax);
    const Excuse excuse{diag::ModportMemberParent};
    ModportPortSymbol& port = original(context, direction, syntax);
    if (excuse.was_needed() && port.explicitConnection != nullptr) port.setType(*port.explicitConnection->type);
    return port;
}

/// An event control may name a whole fixed array, or an unpacked struct.
TimingControl& SignalEventControl::fromExpr(Compilation& compilation, EdgeKind edge, const Expression& expr,
                                            const Expression* iffCondition, const ASTContext& context,
                                            SourceRange sourceRange) {
    static const auto original = in_library(&fromExpr);
    if (edge != EdgeKind::None || iffCondition != nullptr || !expr.type->isAggregate() || !expr.type->isFixedSize())
        return original(compilation, edge, expr, iffCondition, context, sourceRange);
    return *compilation.emplace<SignalEventControl>(edge, expr, nullptr, sourceRange);
}

/// The count of `a <= repeat (n) @(e) b` is evaluated at once, so it may be automatic.
TimingControl& RepeatedEventControl::fromSyntax(Compilation& compilation,
                                                const syntax::RepeatedEventControlSyntax& syntax,
                                                const ASTContext& context) {
    static const auto original = in_library(&fromSyntax);
    ASTContext plain = context;
    plain.flags &= ~ASTFlags::NonBlockingTimingControl;
    return original(compilation, syntax, plain);
}

/// 16.14.1: the action of a concurrent assertion is procedural code, so it may assert.
Statement& ImmediateAssertionStatement::fromSyntax(Compilation& compilation,
                                                   const syntax::ImmediateAssertionStatementSyntax& syntax,
                                                   const ASTContext& context, StatementContext& stmtCtx) {
    static const auto original = in_library(&fromSyntax);
    ASTContext within = context;
    if (context.flags.has(ASTFlags::ConcurrentAssertActionBlock) && context.getProceduralBlock() == nullptr)
        within.setProceduralBlock(
            *compilation.emplace<ProceduralBlockSymbol>(syntax.keyword.location(), ProceduralBlockKind::Always, false));
    return original(compilation, syntax, within, stmtCtx);
}

/// `'{}` empties an associative array.
Expression& Expression::bindAssignmentPattern(Compilation& compilation,
                                              const syntax::AssignmentPatternExpressionSyntax& syntax,
                                              const ASTContext& context, const Type* assignmentTarget) {
    static const auto original = in_library(&bindAssignmentPattern);
    using Keyed = StructuredAssignmentPatternExpression;
    const auto* list = syntax.pattern->as_if<syntax::SimpleAssignmentPatternSyntax>();
    if (list == nullptr || !list->items.empty() || syntax.type != nullptr || assignmentTarget == nullptr ||
        !assignmentTarget->isAssociativeArray())
        return original(compilation, syntax, context, assignmentTarget);
    return *compilation.emplace<Keyed>(*assignmentTarget, std::span<const Keyed::MemberSetter>(),
                                       std::span<const Keyed::TypeSetter>(), std::span<const Keyed::IndexSetter>(),
                                       nullptr, std::span<const Expression* const>(), syntax.sourceRange());
}

/// A type that is a key of a pattern may be named with its package.
Expression& StructuredAssignmentPatternExpression::forStruct(Compilation& compilation,
                                                             const syntax::StructuredAssignmentPatternSyntax& syntax,
                                                             const ASTContext& context, const Type& type,
                                                             const Scope& structScope, SourceRange sourceRange) {
    static const auto original = in_library(&forStruct);
    // The syntax outlasts the compilation, so it is put back afterwards.
    std::vector<std::pair<syntax::AssignmentPatternItemSyntax*, syntax::ExpressionSyntax*>> changed;
    for (const syntax::AssignmentPatternItemSyntax* each : syntax.items) {
        if (each->key->kind != syntax::SyntaxKind::ScopedName) continue;
        auto* item = const_cast<syntax::AssignmentPatternItemSyntax*>(each);
        changed.emplace_back(item, item->key);
        item->key = compilation.emplace<syntax::NamedTypeSyntax>(item->key->as<syntax::NameSyntax>());
    }
    Expression& result = original(compilation, syntax, context, type, structScope, sourceRange);
    for (const auto& [item, key] : changed) {
        item->key = key;
        key->parent = item;
    }
    return result;
}

/// A pattern that is compared has the type of the other side.
Expression& BinaryExpression::fromSyntax(Compilation& compilation, const syntax::BinaryExpressionSyntax& syntax,
                                         const ASTContext& context) {
    static const auto original = in_library(&fromSyntax);
    const bool is_left = is_bare_pattern(*syntax.left);
    const BinaryOperator op = OpInfo::getBinary(syntax.kind);
    if (is_left == is_bare_pattern(*syntax.right) || op < BinaryOperator::Equality ||
        op > BinaryOperator::CaseInequality)
        return original(compilation, syntax, context);
    Expression& other = create(compilation, is_left ? *syntax.right : *syntax.left, context);
    Expression& pattern =
        create(compilation, is_left ? *syntax.left : *syntax.right, context, ASTFlags::None, other.type);
    return fromComponents(is_left ? pattern : other, is_left ? other : pattern, op, syntax.operatorToken.range(),
                          syntax.sourceRange(), context);
}

/// A string has no wildcards, and a vector that is compared with one is text too.
Expression& BinaryExpression::fromComponents(Expression& lhs, Expression& rhs, BinaryOperator op, SourceRange opRange,
                                             SourceRange sourceRange, const ASTContext& context) {
    static const auto original = in_library(&fromComponents);
    if (!lhs.type->isString() && !rhs.type->isString()) return original(lhs, rhs, op, opRange, sourceRange, context);
    if (op == BinaryOperator::WildcardEquality && lhs.isImplicitString() && rhs.isImplicitString())
        op = BinaryOperator::Equality;
    if (op == BinaryOperator::WildcardInequality && lhs.isImplicitString() && rhs.isImplicitString())
        op = BinaryOperator::Inequality;
    const auto as_text = [&](Expression& side) -> Expression& {
        if ((op != BinaryOperator::Equality && op != BinaryOperator::Inequality) || !side.type->isIntegral() ||
            side.isImplicitString())
            return side;
        Expression* operand = &side;
        selfDetermined(context, operand);
        Compilation& compilation = context.getCompilation();
        return *compilation.emplace<ConversionExpression>(compilation.getStringType(), ConversionKind::Explicit,
                                                          *operand, side.sourceRange);
    };
    return original(as_text(lhs), as_text(rhs), op, opRange, sourceRange, context);
}

/// `8'({<<{a}})` casts a stream to a vector of its own size.
Expression& ConversionExpression::fromSyntax(Compilation& compilation, const syntax::CastExpressionSyntax& syntax,
                                             const ASTContext& context, const Type* assignmentTarget) {
    using Cast = Expression&(Compilation&, const syntax::CastExpressionSyntax&, const ASTContext&, const Type*);
    static const auto original = in_library<Cast>(&fromSyntax);
    if (syntax.right->expression->kind == syntax::SyntaxKind::StreamingConcatenationExpression) {
        const ConstantValue size = context.tryEval(bind(*syntax.left, context, ASTFlags::AllowDataType));
        Expression& operand = create(compilation, *syntax.right, context, ASTFlags::StreamingAllowed);
        const auto* stream = operand.as_if<StreamingConcatenationExpression>();
        const std::optional<bitwidth_t> width = size.isInteger() ? size.integer().as<bitwidth_t>() : std::nullopt;
        if (stream != nullptr && stream->isFixedSize() && width == stream->getBitstreamWidth())
            return *compilation.emplace<ConversionExpression>(compilation.getType(*width, IntegralFlags::FourState),
                                                              ConversionKind::BitstreamCast, operand,
                                                              syntax.sourceRange());
    }
    return original(compilation, syntax, context, assignmentTarget);
}

} // namespace slang::ast
