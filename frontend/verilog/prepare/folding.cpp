// Which expressions slang may evaluate for us, and which have side effects.
#include "frontend/verilog/prepare/body_translator.hpp"

#include <algorithm>

namespace replay {
namespace {

using ast::ExpressionKind;

/// System functions that look only at their argument's type.
bool is_query(std::string_view name) {
    static const std::set<std::string_view> names{"$bits",      "$size",        "$left",
                                                  "$right",     "$low",         "$high",
                                                  "$increment", "$dimensions",  "$unpacked_dimensions",
                                                  "$typename",  "$isunbounded", "first",
                                                  "last",       "num",          "size",
                                                  "$is_signed"};
    return names.contains(name);
}

/// The system functions and methods that change something.
bool has_effect(std::string_view name) {
    static const std::set<std::string_view> names{"$random", "$urandom",  "$urandom_range", "$fopen",  "$fgetc",
                                                  "$ungetc", "$fseek",    "$rewind",        "$fgets",  "$fscanf",
                                                  "$fread",  "pop_front", "pop_back",       "$frewind"};
    return names.contains(name) || name.starts_with("$dist_");
}

/// How many values a format takes.
std::size_t specifiers_in(std::string_view format) {
    std::size_t count = 0;
    for (std::size_t at = format.find('%'); at + 1 < format.size() && at != std::string_view::npos;
         at = format.find('%', at + 2))
        count += format[at + 1] != '%' ? 1U : 0U;
    return count;
}

/// slang formats these as if for a parameter, which has no instance and no $timeformat. It also drops spare arguments,
/// and knows no names of enums.
bool formats_context(const ast::CallExpression& call) {
    const std::string_view name = call.getSubroutineName();
    if (name != "$sformatf" && name != "$psprintf") return false;
    const auto* format = call.arguments()[0]->unwrapImplicitConversions().as_if<ast::StringLiteral>();
    return format == nullptr || has_specifier(format->getValue(), "lmptv") ||
           std::ranges::any_of(call.arguments(), [](const ast::Expression* each) { return each->type->isEnum(); }) ||
           specifiers_in(format->getValue()) + 1 < call.arguments().size();
}

struct EffectFinder : ast::ASTVisitor<EffectFinder, ast::VisitFlags::Expressions> {
    bool found = false;

    void handle(const ast::AssignmentExpression& /*expression*/) { found = true; }
    void handle(const ast::UnaryExpression& expression) {
        found |= is_step(expression.op);
        if (!found) visitDefault(expression);
    }
    /// It fails if the virtual interface is null.
    void handle(const ast::MemberAccessExpression& expression) {
        found |= expression.value().type->isVirtualInterface();
        if (!found) visitDefault(expression);
    }
    /// Even a function with no side effects may recurse, or have a loop, that its guard keeps finite.
    void handle(const ast::CallExpression& expression) {
        const auto arguments = expression.arguments();
        const bool traverses = arguments.size() == 2 && arguments[0]->type->isAssociativeArray() &&
                               expression.getSubroutineName() != "exists";
        found |= !expression.isSystemCall() || has_effect(expression.getSubroutineName()) || traverses;
        if (!found) visitDefault(expression);
    }
};

/// Finds what slang's evaluation of a function would drop: a message, or a value that is kept for the next call.
struct LossFinder : ast::ASTVisitor<LossFinder, ast::VisitFlags::AllGood> {
    bool found = false;
    std::set<const ast::SubroutineSymbol*> seen;
    std::set<const ast::Symbol*> assigned;

    void handle(const ast::AssignmentExpression& assignment) {
        assignment.right().visit(*this);
        if (!assignment.isCompound())
            assignment.left().visitSymbolReferences(
                [&](const ast::Expression&, const ast::Symbol& symbol) { assigned.insert(&symbol); });
        assignment.left().visit(*this);
    }
    void handle(const ast::NamedValueExpression& name) {
        found |= name.symbol.kind == ast::SymbolKind::Variable && ModuleTranslator::is_static(name.symbol) &&
                 !assigned.contains(&name.symbol);
    }
    void handle(const ast::VariableDeclStatement& statement) {
        const ast::VariableSymbol& variable = statement.symbol;
        found |= variable.lifetime == ast::VariableLifetime::Static &&
                 (variable.getInitializer() != nullptr || variable.getType().isDynamicallySizedArray());
    }
    void handle(const ast::CallExpression& call) {
        found |=
            call.isSystemCall() && (call.getSubroutineKind() == ast::SubroutineKind::Task || formats_context(call));
        if (!call.isSystemCall() && seen.insert(std::get<0>(call.subroutine)).second)
            std::get<0>(call.subroutine)->getBody().visit(*this);
        visitDefault(call);
    }
};

bool has_loss(const ast::CallExpression& call) {
    LossFinder finder;
    finder.handle(call);
    return finder.found;
}

} // namespace

bool is_step(ast::UnaryOperator op) { return op >= ast::UnaryOperator::Preincrement; }

std::span<const ast::Expression* const> pattern_elements(const ast::Expression& pattern) {
    if (const auto* simple = pattern.as_if<ast::SimpleAssignmentPatternExpression>()) return simple->elements();
    if (const auto* keyed = pattern.as_if<ast::StructuredAssignmentPatternExpression>()) return keyed->elements();
    return pattern.as<ast::ReplicatedAssignmentPatternExpression>().elements();
}

bool BodyTranslator::has_effects(const ast::Expression& expression) const {
    if (is_pure_) return false;
    EffectFinder finder;
    expression.visit(finder);
    return finder.found;
}

/// Cheaper than asking slang, which would go down a long chain again at each of its links.
bool BodyTranslator::looks_constant(const ast::Expression& expression) {
    const auto all = [&](const auto& parts) {
        return std::ranges::all_of(parts, [&](const ast::Expression* part) { return looks_constant(*part); });
    };
    switch (expression.kind) {
    case ExpressionKind::NamedValue:
    case ExpressionKind::HierarchicalValue: {
        const ast::SymbolKind kind = expression.as<ast::ValueExpressionBase>().symbol.kind;
        return kind == ast::SymbolKind::Parameter || kind == ast::SymbolKind::EnumValue ||
               kind == ast::SymbolKind::Specparam || expression.type->isString() || expression.type->isFloating();
    }
    case ExpressionKind::UnaryOp: return looks_constant(expression.as<ast::UnaryExpression>().operand());
    case ExpressionKind::BinaryOp: {
        const auto& both = expression.as<ast::BinaryExpression>();
        return looks_constant(both.right()) && looks_constant(both.left());
    }
    case ExpressionKind::ConditionalOp: {
        const auto& choice = expression.as<ast::ConditionalExpression>();
        return looks_constant(*choice.conditions[0].expr) && looks_constant(choice.left()) &&
               looks_constant(choice.right());
    }
    case ExpressionKind::Conversion: return looks_constant(expression.as<ast::ConversionExpression>().operand());
    case ExpressionKind::Concatenation: return all(expression.as<ast::ConcatenationExpression>().operands());
    case ExpressionKind::Replication: return looks_constant(expression.as<ast::ReplicationExpression>().concat());
    case ExpressionKind::Inside: {
        const auto& test = expression.as<ast::InsideExpression>();
        return looks_constant(test.left()) && all(test.rangeList());
    }
    case ExpressionKind::ValueRange: {
        const auto& range = expression.as<ast::ValueRangeExpression>();
        return looks_constant(range.left()) && looks_constant(range.right());
    }
    case ExpressionKind::ElementSelect: {
        const auto& select = expression.as<ast::ElementSelectExpression>();
        return looks_constant(select.value()) && looks_constant(select.selector());
    }
    case ExpressionKind::RangeSelect: {
        const auto& select = expression.as<ast::RangeSelectExpression>();
        return looks_constant(select.value()) && looks_constant(select.left());
    }
    case ExpressionKind::MemberAccess: return looks_constant(expression.as<ast::MemberAccessExpression>().value());
    case ExpressionKind::MinTypMax: return looks_constant(expression.as<ast::MinTypMaxExpression>().selected());
    case ExpressionKind::SimpleAssignmentPattern:
    case ExpressionKind::StructuredAssignmentPattern:
    case ExpressionKind::ReplicatedAssignmentPattern: return all(pattern_elements(expression));
    case ExpressionKind::Call: {
        const auto& call = expression.as<ast::CallExpression>();
        if (call.isSystemCall())
            return is_query(call.getSubroutineName()) || (all(call.arguments()) && !formats_context(call));
        // slang gets only the functions that logic cannot run, such as those with real numbers.
        const ast::SubroutineSymbol& callee = *std::get<0>(call.subroutine);
        return call.thisClass() == nullptr && all(call.arguments()) && !callee.flags.has(ast::MethodFlags::DPIImport) &&
               module.has_refusal(module.function(callee)) && !has_loss(call);
    }
    case ExpressionKind::UnboundedLiteral: return indexed_queue_ == nullptr;
    case ExpressionKind::DataType:
    case ExpressionKind::TypeReference: return true;
    default: return expression.kind > ExpressionKind::Invalid && expression.kind <= ExpressionKind::StringLiteral;
    }
}

slang::ConstantValue BodyTranslator::known(const ast::Expression& expression) {
    return looks_constant(expression) ? design.constant(expression) : nullptr;
}

} // namespace replay
