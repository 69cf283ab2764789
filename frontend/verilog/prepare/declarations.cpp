#include "frontend/verilog/prepare/declarations.hpp"

#include <slang/ast/expressions/AssignmentExpressions.h>
#include <slang/ast/expressions/MiscExpressions.h>
#include <slang/ast/symbols/BlockSymbols.h>
#include <slang/ast/symbols/CompilationUnitSymbols.h>
#include <slang/ast/symbols/InstanceSymbols.h>
#include <slang/ast/symbols/MemberSymbols.h>
#include <slang/ast/symbols/ParameterSymbols.h>
#include <slang/ast/symbols/VariableSymbols.h>
#include <slang/ast/types/NetType.h>
#include <slang/ast/types/Type.h>

namespace replay {
namespace {

Code literal(const slang::ConstantValue& value) {
    if (value.isString()) return string_literal(value.str());
    if (value.isReal()) return std::format("{:e}", static_cast<double>(value.real()));
    return value.integer().toString(slang::LiteralBase::Binary, true, slang::SVInt::MAX_BITS);
}

} // namespace

void Declarations::add(const ast::Symbol& symbol) {
    if (const auto* body = symbol.as_if<ast::InstanceBodySymbol>()) add_instance(*body);
    if (symbol.kind == ast::SymbolKind::PrimitiveInstance) add_gate(symbol);
    if (symbol.kind == ast::SymbolKind::Variable) check_initial_value(symbol.as<ast::ValueSymbol>());
    if (symbol.kind == ast::SymbolKind::Variable || symbol.kind == ast::SymbolKind::Net)
        variables_.push_back(&symbol.as<ast::ValueSymbol>());
}

void Declarations::add_instance(const ast::InstanceBodySymbol& body) {
    const ast::DefinitionSymbol& definition = body.getDefinition();
    if (definition.definitionKind == ast::DefinitionKind::Program)
        rewrite_.refuse(definition.location,
                        "a program block cannot be simulated; write the testbench as a clocked module");
    if (scopes_.empty()) set_parameters(body);
    scopes_.emplace(&body, static_cast<std::uint32_t>(scopes_.size()));
    rewrite_.modules.try_emplace(definition.getSyntax());
    ScopeNote& note =
        rewrite_.notes.scopes.emplace_back(ScopeNote{name_of(*body.parentInstance), std::string(definition.name),
                                                     rewrite_.design.place(body.parentInstance->location)});
    if (!definition.name.starts_with("replay_")) return;
    for (const auto& parameter : body.membersOfType<ast::ParameterSymbol>())
        if (const slang::ConstantValue text = parameter.getValue().convertToStr())
            note.texts[std::string(parameter.name)] = text.str();
}

/// The values take the place of the defaults, so that they stay out of Yosys's command line.
void Declarations::set_parameters(const ast::InstanceBodySymbol& top) {
    for (const auto& [name, text] : rewrite_.design.inputs().sources.parameters) {
        const auto& parameter = top.find(name)->as<ast::ParameterSymbol>();
        const slang::ConstantValue& value = parameter.getValue();
        if (!value.isInteger() && !value.isString() && !value.isReal())
            rewrite_.refuse(parameter.location,
                            "only a number or a string can be set from outside; set this in a wrapper module");
        rewrite_.replacements[parameter.getSyntax()] = {"\\" + name, "=", literal(value)};
    }
}

void Declarations::add_gate(const ast::Symbol& gate) {
    const auto& instance = gate.as<ast::PrimitiveInstanceSymbol>();
    const std::string_view type = instance.primitiveType.name;
    if (instance.primitiveType.primitiveKind == ast::PrimitiveSymbol::UserDefined ||
        type.find("tran") != std::string_view::npos)
        rewrite_.refuse(gate.location,
                        std::format("the primitive '{}' cannot be simulated; write it with assign or always", type));
    if (type != "pullup" && type != "pulldown") return;
    rewrite_.replacements[gate.getSyntax()->parent] = ";";
    const ast::Expression* net = instance.getPortConnections()[0];
    if (const auto* assignment = net->as_if<ast::AssignmentExpression>()) net = &assignment->left();
    const ast::Symbol* symbol = net->getSymbolReference();
    if (type == "pulldown") return;
    if (symbol == nullptr || (symbol->getDeclaredType()->getType().getBitWidth() > 1 && !gate.name.empty()) ||
        (!ast::ValueExpressionBase::isKind(net->kind) && !gate.name.empty()))
        rewrite_.refuse(gate.location, "a pullup must cover a whole net; declare the net as tri1");
    uses_[symbol].pulled_up = true;
}

/// `logic x = some_net;` reads the net once, at time 0, in a race with its driver. It nearly always just marks it used.
void Declarations::check_initial_value(const ast::ValueSymbol& variable) {
    const ast::Expression* value = variable.getInitializer();
    if (value == nullptr || variable.as<ast::VariableSymbol>().lifetime != ast::VariableLifetime::Static ||
        variable.getSyntax()->kind != syntax::SyntaxKind::Declarator)
        return;
    bool reads_net = false;
    value->visitSymbolReferences(
        [&](const ast::Expression&, const ast::Symbol& symbol) { reads_net |= symbol.kind == ast::SymbolKind::Net; });
    if (!reads_net) return;
    rewrite_.warn(variable.location,
                  "an initial value that reads a net is ignored; to follow the net, use `wire` or `assign`");
    rewrite_.replacements[variable.getSyntax()->as<syntax::DeclaratorSyntax>().initializer] = Code();
}

void Declarations::add_write(const ast::Symbol& variable, const ast::Symbol* process, bool is_blocking) {
    if (is_blocking)
        uses_[&variable].blocking_writers.insert(process);
    else
        uses_[&variable].has_nonblocking_writer = true;
}

VariableNote Declarations::describe(const ast::ValueSymbol& variable) {
    const Use& use = uses_[&variable];
    const ast::Scope& scope = *variable.getParentScope();
    VariableNote note{.place = rewrite_.design.place(variable.location),
                      .scope = scopes_.at(scope.getContainingInstance()),
                      .is_net = variable.kind == ast::SymbolKind::Net,
                      .pulled_up = use.pulled_up};
    note.temporary = !use.has_nonblocking_writer &&
                     (use.counts_loop || scope.isProceduralContext() || use.blocking_writers.size() > 1);
    if (const auto* net = variable.as_if<ast::NetSymbol>())
        note.pulled_up |= net->netType.netKind == ast::NetType::Tri1 || net->netType.netKind == ast::NetType::Supply1;

    const ast::Type* type = &variable.getType();
    for (; type->isUnpackedArray() && type->hasFixedRange(); type = type->getArrayElementType())
        note.dimensions.push_back({type->getFixedRange().left, type->getFixedRange().right});
    note.is_signed = type->isSigned();
    if (type->isSimpleBitVector()) {
        note.lowest = type->getFixedRange().lower();
        note.ascending = type->getFixedRange().left < type->getFixedRange().right;
    }
    for (; type->isPackedArray(); type = type->getArrayElementType())
        note.packed.push_back({.left = type->getFixedRange().left, .right = type->getFixedRange().right});
    return note;
}

void Declarations::finish() {
    // Enough for loops that fill the largest arrays, and little enough to end a loop with no bound soon.
    constexpr std::uint64_t ordinary_steps = 20'000;
    rewrite_.notes.unroll_limit = ordinary_steps;
    for (const ast::ValueSymbol* variable : variables_) {
        const VariableNote note = describe(*variable);
        std::uint64_t entries = note.dimensions.empty() ? 0 : 2;
        for (const auto& [left, right] : note.dimensions)
            entries *= static_cast<std::uint64_t>(std::abs(left - right)) + 1;
        rewrite_.notes.unroll_limit = std::max(rewrite_.notes.unroll_limit, ordinary_steps + entries);
        rewrite_.notes.variables.emplace(name_of(*variable), note);
    }
}

} // namespace replay
