#include "frontend/verilog/prepare/module_translator.hpp"

#include "frontend/verilog/prepare/dpi.hpp"

#include <numeric>
#include <slang/syntax/AllSyntax.h>

namespace replay {
namespace {

using ast::SymbolKind;

/// From the top down.
std::vector<const ast::InstanceBodySymbol*> lineage(const ast::InstanceBodySymbol* body) {
    std::vector<const ast::InstanceBodySymbol*> bodies;
    for (; body != nullptr; body = body->parentInstance->getParentScope()->getContainingInstance())
        bodies.push_back(body);
    std::ranges::reverse(bodies);
    return bodies;
}

/// A scope whose members belong to the module itself.
const ast::Scope* inner_scope(const ast::Symbol& member) {
    switch (member.kind) {
    case SymbolKind::GenerateBlock:
        return member.as<ast::GenerateBlockSymbol>().isUninstantiated ? nullptr : &member.as<ast::Scope>();
    case SymbolKind::CheckerInstance: return &member.as<ast::CheckerInstanceSymbol>().body;
    case SymbolKind::GenerateBlockArray:
    case SymbolKind::InstanceArray:
    case SymbolKind::StatementBlock:
    case SymbolKind::ClockingBlock: return &member.as<ast::Scope>();
    case SymbolKind::Subroutine:
        return member.as<ast::SubroutineSymbol>().flags.has(ast::MethodFlags::DPIImport) ? nullptr
                                                                                         : &member.as<ast::Scope>();
    default: return nullptr;
    }
}

bool is_in_subroutine(const ast::Symbol& symbol) {
    const ast::Symbol* outer = &symbol.getParentScope()->asSymbol();
    while (outer->kind == SymbolKind::StatementBlock) outer = &outer->getParentScope()->asSymbol();
    return outer->kind == SymbolKind::Subroutine;
}

process::NetKind net_kind(const ast::NetType& type) {
    switch (type.netKind) {
    case ast::NetType::WAnd:
    case ast::NetType::TriAnd: return process::NetKind::wired_and;
    case ast::NetType::WOr:
    case ast::NetType::TriOr: return process::NetKind::wired_or;
    case ast::NetType::TriReg: return process::NetKind::trireg;
    default: return process::NetKind::wire;
    }
}

} // namespace

void ModuleTranslator::translate() {
    const ast::DefinitionSymbol& definition = body_->getDefinition();
    module.name = definition.name;
    if (const auto scale = body_->getTimeScale())
        design.design.precision = std::min(design.design.precision, exponent_of(scale->precision));
    if (module.name.starts_with("replay_"))
        for (const auto& parameter : body_->membersOfType<ast::ParameterSymbol>())
            if (const slang::ConstantValue text = parameter.getValue().convertToStr())
                module.settings[std::string(parameter.name)] = text.str();
    declare_all(*body_);
    in_name_order_.resize(module.variables.size());
    std::iota(in_name_order_.begin(), in_name_order_.end(), 0);
    std::ranges::sort(in_name_order_, {},
                      [&](std::uint32_t each) -> std::string_view { return module.variables[each].name; });
    add_members(*body_);
    delay_nets();
    dispatch_callbacks();
    // slang's tree and all the modules are in memory together, and that is the peak of a compilation.
    module.variables.shrink_to_fit();
    module.functions.shrink_to_fit();
    module.processes.shrink_to_fit();
    module.aliases.shrink_to_fit();
    module.constants.shrink_to_fit();
    name_uses_ = decltype(name_uses_)();
    if (parent_ != nullptr) variables_ = decltype(variables_)();
}

/// An input is assigned by every call before anything can read it, so it need not last, unless calls can overlap or
/// something that a call starts goes on reading it.
bool ModuleTranslator::is_static(const ast::ValueSymbol& symbol) {
    if (symbol.kind == SymbolKind::ClockVar) return true;
    // A static function may add to the container that it gave the last time.
    if (const auto* owner = symbol.getParentScope()->asSymbol().as_if<ast::SubroutineSymbol>();
        owner != nullptr && owner->returnValVar == &symbol && has_containers(symbol.getType()))
        return owner->defaultLifetime == ast::VariableLifetime::Static;
    if (const auto* formal = symbol.as_if<ast::FormalArgumentSymbol>();
        formal != nullptr && formal->direction == ast::ArgumentDirection::In) {
        const auto* task = symbol.getParentScope()->asSymbol().as_if<ast::SubroutineSymbol>();
        if (task == nullptr || task->subroutineKind != ast::SubroutineKind::Task ||
            formal->lifetime != ast::VariableLifetime::Static || formal->getType().isEvent())
            return false;
        const Concurrency within = concurrency_of(task->getBody());
        return within.waits || within.forks || within.forces;
    }
    return symbol.kind == SymbolKind::Net ||
           ((symbol.kind == SymbolKind::Variable || symbol.kind == SymbolKind::FormalArgument) &&
            symbol.as<ast::VariableSymbol>().lifetime == ast::VariableLifetime::Static);
}

void ModuleTranslator::declare_all(const ast::Scope& scope) {
    for (const ast::Symbol& member : scope.members()) {
        if (const ast::Scope* inner = inner_scope(member)) declare_all(*inner);
        look_at(member);
        if (const auto* block = member.as_if<ast::ClockingBlockSymbol>()) declare_clocking(*block);
        const auto* value = member.as_if<ast::ValueSymbol>();
        if (value != nullptr && is_static(*value) && design.needs_storage(*value)) declare(*value);
    }
}

process::Constant ModuleTranslator::default_value(const ast::Type& type) const {
    const auto width = static_cast<std::uint32_t>(stored_width(type));
    process::Constant whole{.value = Bits(width),
                            .x = type.isFourState() && !has_handles(type) ? Bits::ones(width) : Bits()};
    const ast::Type& element = element_type(type);
    if (!element.isUnpackedStruct()) return whole;
    for (const ast::FieldSymbol* field : element.getCanonicalType().as<ast::UnpackedStructType>().fields) {
        if (has_handles(field->getType())) continue;
        const slang::ConstantValue given =
            field->getInitializer() == nullptr ? nullptr : design.constant(*field->getInitializer());
        const process::Constant part = given ? to_constant(given, field->getType()) : default_value(field->getType());
        for (std::uint32_t at = field_offset(element, *field); at < width;
             at += static_cast<std::uint32_t>(stored_width(element))) {
            whole.value.insert(at, part.value);
            if (whole.x.width() != 0) whole.x.insert(at, part.x.width() == 0 ? Bits(part.value.width()) : part.x);
        }
    }
    return whole;
}

/// The same in every body of one module, and different for the variables of unnamed blocks.
std::string ModuleTranslator::key_of(const ast::Symbol& symbol) {
    const std::string name = design.local_name(symbol);
    return symbol.getParentScope()->isProceduralContext() ? std::format("{} {}", name, symbol.location.offset()) : name;
}

std::uint32_t ModuleTranslator::with_key(const std::string& key) const {
    if (const auto other = other_keys_.find(key); other != other_keys_.end()) return other->second;
    const auto name = [&](std::uint32_t each) -> std::string_view { return module.variables[each].name; };
    const auto found = std::ranges::lower_bound(in_name_order_, std::string_view(key), {}, name);
    if (found == in_name_order_.end() || name(*found) != key) throw std::out_of_range("no variable " + key);
    return *found;
}

std::uint32_t ModuleTranslator::declare(const ast::ValueSymbol& symbol) {
    process::Variable declared{.name = design.local_name(symbol), .origin = design.origin(symbol.location)};
    if (const std::uint32_t earlier = name_uses_[declared.name]++; earlier > 0)
        declared.name += std::format("${}", earlier);
    design.types.describe(symbol.getType(), declared);
    declared.is_port = symbol.getFirstPortBackref() != nullptr;
    declared.is_scratch = symbol.getParentScope()->isProceduralContext() ||
                          symbol.getParentScope()->asSymbol().name == property_package ||
                          symbol.getParentScope()->asSymbol().name == queue_package ||
                          symbol.kind == SymbolKind::ClockVar;
    declared.is_event = element_type(symbol.getType()).isEvent();
    declared.in_subroutine = is_in_subroutine(symbol);
    declared.in_module = body_ != nullptr && body_->parentInstance->isModule();
    const ast::Type& element = element_type(symbol.getType());
    if (const auto* net = symbol.as_if<ast::NetSymbol>()) {
        declared.net = net_kind(net->netType);
        if (const auto charge = net->getChargeStrength(); charge && charge != ast::ChargeStrength::Medium)
            declared.charge =
                charge == ast::ChargeStrength::Small ? process::Strength::small : process::Strength::large;
    } else if (!element.isFourState() || !element.isIntegral()) {
        declared.start = static_cast<std::uint32_t>(module.constants.size());
        module.constants.push_back(default_value(element));
    }
    const auto number = static_cast<std::uint32_t>(module.variables.size());
    if (std::string key = key_of(symbol); key != declared.name) other_keys_.emplace(std::move(key), number);
    module.variables.push_back(std::move(declared));
    return variables_[&symbol] = number;
}

std::uint32_t ModuleTranslator::variable(const ast::ValueSymbol& symbol, slang::SourceLocation use) {
    if (symbol.kind == SymbolKind::ClockVar)
        clocking_event(symbol.getParentScope()->asSymbol().as<ast::ClockingBlockSymbol>());
    if (const auto known = variables_.find(&symbol); known != variables_.end()) return known->second;
    if (const std::string_view refusal = type_refusal(symbol.getType()); !refusal.empty())
        throw Untranslatable{use, std::string(refusal)};
    if (!is_static(symbol))
        throw Untranslatable{
            use, std::format("'{}' cannot be simulated here; use a variable or a net of a module", symbol.name)};
    const bool in_package = symbol.getParentScope()->getContainingInstance() == nullptr;
    if (in_package && body_ == nullptr) {
        const std::uint32_t number = declare(symbol);
        add_initializer(symbol, symbol.getInitializer());
        return number;
    }
    process::Variable like{.name = std::string(symbol.name),
                           .shape = shape_of(symbol.getType()),
                           .has_handles = has_handles(symbol.getType()),
                           .is_event = element_type(symbol.getType()).isEvent(),
                           .in_subroutine = is_in_subroutine(symbol)};
    if (!in_package) return variables_[&symbol] = stand_in(std::move(like), *symbol.getParentScope(), key_of(symbol));
    like.elsewhere = {.to_packages = true};
    like.target = design.packages().variable(symbol, use);
    module.variables.push_back(std::move(like));
    return variables_[&symbol] = static_cast<std::uint32_t>(module.variables.size() - 1);
}

std::uint32_t ModuleTranslator::stand_in(process::Variable like, const ast::Scope& scope, const std::string& key) {
    const auto number = static_cast<std::uint32_t>(module.variables.size());
    like.elsewhere = {.to_packages = true};
    module.variables.push_back(std::move(like));
    find_route(scope, [this, number, key](process::Route route, ModuleTranslator& owner) {
        module.variables[number].elsewhere = std::move(route);
        module.variables[number].target = owner.with_key(key);
    });
    return number;
}

std::uint32_t ModuleTranslator::add_hidden(std::string name, std::uint32_t width, const Origin& origin) {
    if (const std::uint32_t earlier = name_uses_[name]++; earlier > 0) name += std::format("${}", earlier);
    module.variables.push_back(
        {.name = std::move(name), .origin = origin, .shape = {.element_width = width}, .is_scratch = true});
    return static_cast<std::uint32_t>(module.variables.size() - 1);
}

std::uint32_t ModuleTranslator::add_hidden_event(std::string name, const Origin& origin) {
    const std::uint32_t variable = add_hidden(std::move(name), event_bits, origin);
    module.variables[variable].is_event = true;
    set_start(variable, {.value = Bits(event_bits)});
    return variable;
}

void ModuleTranslator::set_start(std::uint32_t variable, process::Constant value) {
    module.variables[variable].start = static_cast<std::uint32_t>(module.constants.size());
    module.constants.push_back(std::move(value));
}

ModuleTranslator& ModuleTranslator::first_root() {
    return body_ != nullptr ? *this : *children_.at(module.children[0].name).second;
}

void ModuleTranslator::keep_apart() {
    for (ModuleTranslator* each = this; each != nullptr; each = each->parent_)
        each->reach_ = std::max(each->reach_, 1U);
}

void ModuleTranslator::find_route(const ast::Scope& scope,
                                  std::function<void(process::Route, ModuleTranslator&)> found) {
    const std::vector ours = lineage(body_);
    const std::vector theirs = lineage(scope.getContainingInstance());
    const auto [own, other] = std::ranges::mismatch(ours, theirs);
    if (ours.empty() || theirs.empty())
        throw Untranslatable{scope.asSymbol().location,
                             "a package cannot name what lies in a module; pass it as an argument"};
    // slang has an instance with no source for each type of a virtual interface.
    for (const ast::InstanceBodySymbol* body : theirs | std::views::drop(1))
        if (body->parentInstance->getSyntax() == nullptr)
            throw Untranslatable{scope.asSymbol().location, "this cannot be reached through a virtual interface"};
    process::Route route{.up = static_cast<std::uint32_t>(ours.end() - own)};
    ModuleTranslator* ancestor = this;
    for (std::uint32_t level = route.up; level > 0; --level, ancestor = ancestor->parent_)
        ancestor->reach_ = std::max(ancestor->reach_, level);
    std::vector<std::string> names;
    for (const ast::InstanceBodySymbol* body : std::ranges::subrange(other, theirs.end()))
        names.push_back(design.local_name(*body->parentInstance));
    const bool is_known = names.empty() || (names.size() == 1 && ancestor->children_.contains(names[0]));
    auto finish = [=, names = std::move(names), found = std::move(found)]() mutable {
        for (const std::string& name : names) {
            const auto [child, translator] = ancestor->children_.at(name);
            route.down.push_back(child);
            ancestor = translator;
        }
        found(std::move(route), *ancestor);
    };
    // Nearly all lead to a port of the instance that has just been added.
    if (is_known) return finish();
    design.at_end(std::move(finish));
}

std::uint32_t ModuleTranslator::global(const std::string& name, std::uint32_t width) {
    if (const auto known = globals_.find(name); known != globals_.end()) return known->second;
    process::Variable shared{.name = name, .shape = {.element_width = width}, .is_scratch = true};
    if (body_ != nullptr) {
        shared.elsewhere = {.to_packages = true};
        shared.target = design.packages().global(name, width);
    } else {
        shared.start = static_cast<std::uint32_t>(module.constants.size());
        module.constants.push_back({.value = Bits(width)});
    }
    module.variables.push_back(std::move(shared));
    return globals_[name] = static_cast<std::uint32_t>(module.variables.size() - 1);
}

std::uint32_t ModuleTranslator::add_function(process::Function function, bool has_refusal) {
    if (has_refusal) refusing_.insert(static_cast<std::uint32_t>(module.functions.size()));
    module.functions.push_back(std::move(function));
    return static_cast<std::uint32_t>(module.functions.size() - 1);
}

std::uint32_t ModuleTranslator::function(const ast::SubroutineSymbol& subroutine) {
    if (const auto known = functions_.find(&subroutine); known != functions_.end()) return known->second;
    if (subroutine.flags.has(ast::MethodFlags::DPIImport))
        return functions_[&subroutine] = import_function(*this, subroutine, {});
    const std::uint32_t number = functions_[&subroutine] = add_function({});
    if (subroutine.subroutineKind == ast::SubroutineKind::Task) tasks_.insert(number);
    BodyTranslator body(*this, subroutine);
    body.attempt([&] { body.subroutine(subroutine); });
    if (body.has_refusal) refusing_.insert(number);
    module.functions[number] = std::move(body).finish(process::Exit::Kind::stop);
    return number;
}

std::uint32_t ModuleTranslator::add_message(process::Message message, const ast::Scope& scope) {
    const auto number = static_cast<std::uint32_t>(module.messages.size());
    const ast::Symbol& named = scope.asSymbol();
    message.scope = named.kind == SymbolKind::CompilationUnit ? "$unit" : design.local_name(named);
    message.route.to_packages = scope.getContainingInstance() == nullptr;
    module.messages.push_back(std::move(message));
    if (scope.getContainingInstance() != nullptr && scope.getContainingInstance() != body_)
        find_route(scope, [this, number](process::Route route, ModuleTranslator&) {
            module.messages[number].route = std::move(route);
        });
    return number;
}

void ModuleTranslator::look_at(const ast::Symbol& symbol) {
    design.fills.look_at(symbol);
    const auto* member = symbol.as_if<ast::TransparentMemberSymbol>();
    const ast::Symbol& named = member != nullptr ? member->wrapped : symbol;
    if (named.kind != SymbolKind::Parameter && named.kind != SymbolKind::EnumValue) return;
    design.origin(named.location);
    // An override is written where the module is instantiated, or else on the command line, which is not for keeping.
    if (const auto* value = named.getDeclaredType()->getInitializerSyntax();
        value != nullptr && !design.parsed.is_on_command_line(value->getFirstToken().location()))
        design.origin(value->getFirstToken().location());
}

void ModuleTranslator::add_members(const ast::Scope& scope) {
    for (const ast::Symbol& member : scope.members()) {
        if (const ast::Scope* inner = inner_scope(member)) add_members(*inner);
        try {
            add_member(member);
        } catch (const Untranslatable& refusal) {
            design.diagnostics.error(design.origin(refusal.location), refusal.text);
        }
    }
}

void ModuleTranslator::add_member(const ast::Symbol& member) {
    switch (member.kind) {
    case SymbolKind::Variable:
        if (const auto& variable = member.as<ast::ValueSymbol>(); is_static(variable))
            add_initializer(variable, variable.getInitializer());
        break;
    case SymbolKind::Port: {
        const auto& port = member.as<ast::PortSymbol>();
        const auto* inner = port.internalSymbol == nullptr ? nullptr : port.internalSymbol->as_if<ast::ValueSymbol>();
        if (port.direction > ast::ArgumentDirection::Out && port.hasInitializer())
            throw Untranslatable{port.location, "only an input or an output can have a value in its declaration"};
        if (port.direction == ast::ArgumentDirection::Out && inner != nullptr && inner->getInitializer() == nullptr)
            add_initializer(*inner, port.getInitializer());
        break;
    }
    case SymbolKind::Net: add_net(member.as<ast::NetSymbol>()); break;
    case SymbolKind::ContinuousAssign: {
        const auto& assign = member.as<ast::ContinuousAssignSymbol>();
        const auto* sides = assign.getAssignment().as_if<ast::AssignmentExpression>();
        if (sides == nullptr || assign.getDelay() == nullptr) {
            add_driver(member, assign.getDriveStrength(),
                       [&](BodyTranslator& body) { body.perform(assign.getAssignment()); });
            break;
        }
        add_driver(
            member, assign.getDriveStrength(), assign.getDelay(),
            [&](BodyTranslator& body) { return body.stream(sides->right()); },
            [&](BodyTranslator& body, process::ValueId value) { body.pass_out(sides->left(), value); });
        break;
    }
    case SymbolKind::NetAlias: {
        const auto nets = member.as<ast::NetAliasSymbol>().getNetReferences();
        for (const ast::Expression* other : nets.subspan(1)) {
            const std::optional<Spans> first = net_spans(*nets[0]);
            const std::optional<Spans> second = net_spans(*other);
            if (!first || !second) throw Untranslatable{member.location, "only whole bits of nets can have an alias"};
            add_aliases(*second, *first);
        }
        break;
    }
    case SymbolKind::ProceduralBlock: add_block(member.as<ast::ProceduralBlockSymbol>()); break;
    case SymbolKind::Instance: add_instance(member.as<ast::InstanceSymbol>()); break;
    case SymbolKind::PrimitiveInstance: add_gate(member.as<ast::PrimitiveInstanceSymbol>()); break;
    case SymbolKind::ClockingBlock: add_clocking(member.as<ast::ClockingBlockSymbol>()); break;
    case SymbolKind::SpecifyBlock: add_specify_block(member.as<ast::SpecifyBlockSymbol>()); break;
    case SymbolKind::CheckerInstance: add_checker(member.as<ast::CheckerInstanceSymbol>()); break;
    default: break;
    }
}

} // namespace replay
