#include "frontend/verilog/prepare/design_translator.hpp"

#include "frontend/verilog/prepare/dpi.hpp"

#include <slang/ast/ASTContext.h>
#include <slang/ast/expressions/CallExpression.h>
#include <slang/ast/expressions/MiscExpressions.h>
#include <slang/ast/symbols/CompilationUnitSymbols.h>
#include <slang/ast/symbols/InstanceSymbols.h>
#include <slang/ast/symbols/ParameterSymbols.h>
#include <slang/ast/symbols/PortSymbols.h>
#include <slang/ast/symbols/VariableSymbols.h>
#include <slang/ast/types/Type.h>

namespace replay {

namespace {

std::uint64_t finest_precision(const ast::Compilation& compilation) {
    std::uint32_t finest = exponent_of(slang::TimeScale().precision);
    const auto add = [&](const std::optional<slang::TimeScale>& scale) {
        if (scale) finest = std::min(finest, exponent_of(scale->precision));
    };
    add(compilation.getDefaultTimeScale());
    for (const ast::Symbol* symbol : compilation.getDefinitions())
        if (const auto* definition = symbol->as_if<ast::DefinitionSymbol>()) add(definition->timeScale);
    for (const ast::PackageSymbol* package : compilation.getPackages()) add(package->timeScale);
    for (const ast::CompilationUnitSymbol* unit : compilation.getCompilationUnits()) add(unit->timeScale);
    return process::power_of_ten(finest);
}

} // namespace

DesignTranslator::DesignTranslator(const ParsedDesign& parsed, process::Design& design,
                                   process::Diagnostics& diagnostics, FillParameters& fills, Origins& origins)
    : parsed(parsed), design(design), diagnostics(diagnostics), fills(fills), origins_(origins) {}

DesignTranslator::~DesignTranslator() = default;

void DesignTranslator::translate(const std::set<std::string>& machine_lines) {
    machine_lines_ = machine_lines;
    design.boundary.setup = parsed.inputs().sources.host;
    for (const auto& [location, text] : parsed.errors()) diagnostics.error(origin(location), text);
    if (!parsed.is_elaborated()) return;
    diagnostics.close_lines();
    design.precision = exponent_of(parsed.top().body.getTimeScale().value_or(slang::TimeScale()).precision);
    // As in Icarus Verilog, a timescale that was given counts even if every module has its own.
    if (const auto given = parsed.compilation().getDefaultTimeScale();
        has_vpi(design) && !design.boundary.setup.timescale.empty())
        design.precision = std::min(design.precision, exponent_of(given.value_or(slang::TimeScale()).precision));
    design.boundary.unit = exponent_of(parsed.top().body.getTimeScale().value_or(slang::TimeScale()).base);
    delay_unit = finest_precision(parsed.compilation());
    modules_.push_back(std::make_unique<ModuleTranslator>(*this, 0, nullptr, nullptr));
    for (const ast::PackageSymbol* package : parsed.compilation().getPackages())
        for (const ast::Symbol& member : package->members())
            if (member.getSyntax() != nullptr && package->name != property_package && package->name != queue_package)
                packages().look_at(member);
    if (parsed.roots().size() == 1) {
        ModuleTranslator& top = module_of(parsed.top(), nullptr);
        design.top = top.index;
        add_ports(top);
    } else {
        design.top = static_cast<std::uint32_t>(modules_.size());
        modules_.emplace_back(std::make_unique<ModuleTranslator>(*this, design.top, nullptr, nullptr))
            ->add_roots(parsed.roots());
    }
    add_host_processes(modules_[design.top]->first_root());
    std::ranges::sort(design.ports, {}, [&](const process::TopPort& port) {
        return modules_[design.top]->module.variables[port.variable].name;
    });
    define_property_nodes();
    for (; !last_steps_.empty(); last_steps_.pop_front()) last_steps_.front()();
    for (const auto& translator : modules_) {
        translator->add_used_clockings();
        translator->module.delay_unit = delay_unit;
        design.modules.push_back(std::move(translator->module));
    }
}

ModuleTranslator& DesignTranslator::module_of(const ast::InstanceSymbol& instance, ModuleTranslator* parent) {
    const ast::InstanceBodySymbol* canonical = instance.getCanonicalBody();
    if (canonical == nullptr) canonical = &instance.body;
    if (const auto known = shared_.find(canonical); known != shared_.end()) return *known->second;
    const auto index = static_cast<std::uint32_t>(modules_.size());
    ModuleTranslator& translator =
        *modules_.emplace_back(std::make_unique<ModuleTranslator>(*this, index, &instance.body, parent));
    translator.translate();
    if (translator.is_closed()) shared_[canonical] = &translator;
    return translator;
}

void DesignTranslator::add_ports(ModuleTranslator& top) {
    for (const ast::Symbol* symbol : parsed.top().body.getPortList()) {
        const auto* port = symbol->as_if<ast::PortSymbol>();
        if (port != nullptr && port->isNullPort) continue;
        try {
            if (port == nullptr || port->internalSymbol == nullptr || port->getInternalExpr() != nullptr ||
                port->direction == ast::ArgumentDirection::Ref)
                throw Untranslatable{symbol->location,
                                     "a port of the top module must be a plain input, output or inout; "
                                     "connect this one in a wrapper module"};
            const process::Direction direction = port->direction == ast::ArgumentDirection::In    ? Direction::input
                                                 : port->direction == ast::ArgumentDirection::Out ? Direction::output
                                                                                                  : Direction::inout;
            const std::uint32_t variable = top.variable(port->internalSymbol->as<ast::ValueSymbol>(), port->location);
            if (std::ranges::count(design.ports, variable, &process::TopPort::variable) == 0)
                design.ports.push_back({variable, direction});
        } catch (const Untranslatable& refusal) {
            diagnostics.error(origin(refusal.location), refusal.text);
        }
    }
}

slang::ConstantValue DesignTranslator::lasting_value(const ast::Symbol& symbol) const {
    if (symbol.kind != ast::SymbolKind::Variable || has_vpi(design)) return nullptr;
    const auto& variable = symbol.as<ast::VariableSymbol>();
    const ast::Type& type = variable.getType();
    if ((!type.isString() && !type.isFloating()) || variable.getFirstPortBackref() != nullptr ||
        variable.getSyntax() == nullptr || variable.flags.has(ast::VariableFlags::CompilerGenerated) ||
        parsed.compilation().isReferenced(*variable.getSyntax()).second)
        return nullptr;
    const ast::Expression* initial = variable.getInitializer();
    if (initial == nullptr) return type.getDefaultValue();
    // slang would format and call as it does for a parameter, which need not be what a run does.
    const bool calls =
        initial->unwrapImplicitConversions().kind == ast::ExpressionKind::Call &&
        initial->unwrapImplicitConversions().as<ast::CallExpression>().getSubroutineName() == "$sformatf";
    return calls || initial->getSymbolReference() == &symbol ? nullptr : constant(*initial);
}

bool DesignTranslator::needs_storage(const ast::ValueSymbol& symbol) const {
    return type_refusal(symbol.getType()).empty() && !lasting_value(symbol);
}

slang::ConstantValue DesignTranslator::constant(const ast::Expression& expression) const {
    if (const auto* name = expression.as_if<ast::ValueExpressionBase>())
        if (slang::ConstantValue value = lasting_value(name->symbol)) return value;
    return ast::ASTContext(parsed.top().body, ast::LookupLocation::max).tryEval(expression);
}

std::optional<std::int64_t> DesignTranslator::integer(const ast::Expression& expression) const {
    const slang::ConstantValue value = constant(expression);
    return value.isInteger() ? value.integer().as<std::int64_t>() : std::nullopt;
}

/// Without the backslash and the space of escaped names.
const std::string& DesignTranslator::path_of(const ast::Symbol& scope) {
    const auto [entry, added] = paths_.try_emplace(&scope);
    if (!added) return entry->second;
    for (bool is_escaped = false; const char letter : scope.getHierarchicalPath()) {
        if (letter == (is_escaped ? ' ' : '\\'))
            is_escaped = !is_escaped;
        else
            entry->second += letter;
    }
    return entry->second;
}

std::string DesignTranslator::scope_name(const ast::Scope& scope) {
    const ast::Symbol& named = scope.asSymbol();
    if (named.kind == ast::SymbolKind::CompilationUnit) return "$unit";
    return scope.getContainingInstance() == nullptr ? local_name(named) : path_of(named);
}

std::string DesignTranslator::signal_name(const ast::Symbol& symbol) {
    const std::string& path = path_of(symbol);
    if (parsed.compilation().getRoot().topInstances.size() > 1) return path;
    return path.substr(std::min(path.find('.'), path.size() - 1) + 1);
}

std::string DesignTranslator::local_name(const ast::Symbol& symbol) {
    if (symbol.kind == ast::SymbolKind::InstanceBody) return {};
    const ast::Scope& scope = *symbol.getParentScope();
    const ast::InstanceBodySymbol* body = scope.getContainingInstance();
    if (symbol.isValue()) {
        const ast::Symbol& outer = scope.asSymbol();
        if (outer.kind == ast::SymbolKind::Package) return std::format("{}::{}", outer.name, symbol.name);
        if (outer.kind == ast::SymbolKind::CompilationUnit) return std::format("unit::{}", symbol.name);
        return process::join_path(local_name(outer), symbol.name);
    }
    const std::size_t prefix = body == nullptr ? 0 : path_of(*body).size() + 1;
    const std::string& path = path_of(symbol);
    return path.substr(std::min(prefix, path.size()));
}

} // namespace replay
