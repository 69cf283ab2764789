// What drives and joins nets: declarations, ports and gates.
#include "frontend/verilog/prepare/body_translator.hpp"
#include "frontend/verilog/prepare/module_translator.hpp"
#include <slang/syntax/AllSyntax.h>

namespace replay {
namespace {

using ast::DriveStrength;
using process::ValueId;

process::Strength strength_of(std::optional<DriveStrength> given) {
    switch (given.value_or(DriveStrength::Strong)) {
    case DriveStrength::Supply: return process::Strength::supply;
    case DriveStrength::Pull: return process::Strength::pull;
    case DriveStrength::Weak: return process::Strength::weak;
    case DriveStrength::HighZ: return process::Strength::high_impedance;
    default: return process::Strength::strong;
    }
}

/// slang gives an output's connection as an assignment to it.
const ast::Expression& connected(const ast::Expression& connection) {
    const auto* assignment = connection.as_if<ast::AssignmentExpression>();
    return assignment != nullptr ? assignment->left() : connection;
}

/// The least significant first. There are several if the port is a concatenation.
std::vector<const ast::PortSymbol*> parts_of(const ast::Symbol& port) {
    if (const auto* several = port.as_if<ast::MultiPortSymbol>())
        return {several->ports.rbegin(), several->ports.rend()};
    return {&port.as<ast::PortSymbol>()};
}

BodyTranslator::Target inside_of(BodyTranslator& body, const ast::Symbol& port) {
    BodyTranslator::Target whole;
    for (const ast::PortSymbol* part : parts_of(port)) {
        const ast::Expression* expression = part->getInternalExpr();
        std::ranges::copy(expression != nullptr ? body.target(*expression)
                                                : body.target(part->internalSymbol->as<ast::ValueSymbol>()),
                          std::back_inserter(whole));
    }
    return whole;
}

ValueId filled(process::Writer& out, std::uint32_t width, bool level) {
    return out.constant({.value = level ? Bits::ones(width) : Bits(width)});
}

/// The output of a gate that is neither a pull nor a switch.
ValueId gate_output(process::Writer& out, std::string_view type, std::span<const ValueId> inputs) {
    if (type == "buf") return out.add(process::Code::buffer, 1, {inputs[0]});
    if (type == "not") return out.invert(inputs[0]);
    if (type.ends_with("if0") || type.ends_with("if1")) {
        const ValueId data = gate_output(out, type.substr(0, 3), inputs);
        const ValueId off = out.floating(1);
        return type.ends_with('1') ? out.choose(inputs[1], data, off) : out.choose(inputs[1], off, data);
    }
    const Op op = type.ends_with("and") ? Op::bit_and : type.starts_with('x') ? Op::bit_xor : Op::bit_or;
    ValueId result = out.add(process::Code::buffer, 1, {inputs[0]});
    for (const ValueId input : inputs.subspan(1)) result = out.operate(op, result, input);
    return type.starts_with('n') || type == "xnor" ? out.invert(result) : result;
}

} // namespace

void ModuleTranslator::add_driver(const ast::Symbol& where, const Strengths& strengths, const Fill& fill) {
    add_process({.kind = process::Process::Kind::continuous,
                 .zero = strength_of(strengths.first),
                 .one = strength_of(strengths.second)},
                where, fill);
}

void ModuleTranslator::add_net(const ast::NetSymbol& net) {
    const ast::NetType::NetKind kind = net.netType.netKind;
    if (kind == ast::NetType::UserDefined && net.netType.getResolutionFunction() != nullptr)
        throw Untranslatable{net.location, "a net type with a resolution function cannot be simulated; use a wire"};
    if (is_delayed_net(net)) {
        const ast::ValueSymbol::PortBackref* port = net.getFirstPortBackref();
        if (port != nullptr && port->port->direction != ast::ArgumentDirection::Out)
            throw Untranslatable{net.location, "an input or an inout cannot have a delay; put it on an assignment"};
        delayed_nets_.push_back(&net);
    }
    if (net.isImplicit)
        design.warn(net.location, std::format("'{}' is not declared, so it is a wire of one bit", net.name),
                    "implicit nets");
    if (const ast::Expression* value = net.getInitializer())
        add_driver(
            net, net.getDriveStrength(), net.getDelay(), [&](BodyTranslator& body) { return body.value(*value); },
            [&](BodyTranslator& body, ValueId given) { body.assign(net, given); });
    const bool is_supply = kind == ast::NetType::Supply0 || kind == ast::NetType::Supply1;
    if (!is_supply && kind != ast::NetType::Tri0 && kind != ast::NetType::Tri1) return;
    const DriveStrength strength = is_supply ? DriveStrength::Supply : DriveStrength::Pull;
    add_driver(net, {strength, strength}, [&](BodyTranslator& body) {
        const bool level = kind == ast::NetType::Tri1 || kind == ast::NetType::Supply1;
        body.assign(net, filled(body.out, width_of(net.getType(), net.location), level));
    });
}

void ModuleTranslator::add_child(const ast::InstanceSymbol& instance) {
    const std::string name = design.local_name(instance);
    const auto processes_before = static_cast<std::uint32_t>(module.processes.size());
    const Origin origin = design.origin(instance.location);
    ModuleTranslator& child = design.module_of(instance, this);
    children_[name] = {static_cast<std::uint32_t>(module.children.size()), &child};
    module.children.push_back({name, child.index, origin, processes_before});
}

void ModuleTranslator::add_roots(std::span<const ast::InstanceSymbol* const> roots) {
    for (const ast::InstanceSymbol* root : roots) add_child(*root);
}

/// slang looks up the names of `.*` and `.name` as if they stood at the end of the scope, and IEEE 1800 where they
/// stand. A name that has no meaning there, and no default, keeps the later one.
static const ast::Expression* connection_of(const ast::InstanceSymbol& instance,
                                            const ast::PortConnection& connection) {
    const ast::Expression* outer = connection.getExpression();
    const auto* port = connection.port.as_if<ast::PortSymbol>();
    if (!connection.isImplicit || outer == nullptr || outer->bad() || port == nullptr) return outer;
    const ast::Symbol* later = connected(*outer).getSymbolReference();
    const ast::Scope& scope = *instance.getParentScope();
    const slang::SourceRange here = connected(*outer).sourceRange;
    auto& flags = const_cast<ast::CompilationOptions&>(scope.getCompilation().getOptions()).flags;
    const Scoped in_order(flags, flags & ~ast::CompilationFlags::AllowUseBeforeDeclare);
    const ast::Symbol* before = ast::Lookup::unqualifiedAt(
        scope, port->name, ast::LookupLocation::before(instance), here,
        connection.isWildcard ? ast::LookupFlags::DisallowWildcardImport : ast::LookupFlags::None);
    const bool is_unknown =
        before == nullptr || (before->location.buffer() == here.start().buffer() && before->location > here.start() &&
                              before->getParentScope() == &scope);
    const bool has_default =
        connection.isWildcard && port->direction == ast::ArgumentDirection::In && port->hasInitializer();
    if (is_unknown) return has_default ? port->getInitializer() : outer;
    if (before == later || later == nullptr) return outer;
    ast::Compilation& memory = scope.getCompilation();
    ast::ASTContext context(scope, ast::LookupLocation::before(instance), ast::ASTFlags::NonProcedural);
    context.setInstance(instance);
    const auto& name = *memory.emplace<syntax::IdentifierNameSyntax>(
        slang::parsing::Token(memory, slang::parsing::TokenKind::Identifier, {}, port->name, here.start()));
    const ast::Expression& earlier = ast::Expression::bindArgument(port->getType(), port->direction, {}, name, context);
    if (earlier.bad())
        throw Untranslatable{here.start(), std::format("what '{}' means here does not fit the port", port->name)};
    return &earlier;
}

void ModuleTranslator::add_instance(const ast::InstanceSymbol& instance) {
    add_child(instance);
    for (const ast::PortConnection* connection : instance.getPortConnections()) {
        const ast::Symbol& port = connection->port;
        if (port.kind == ast::SymbolKind::InterfacePort || parts_of(port)[0]->isNullPort) continue;
        try {
            connect(instance, port, connection_of(instance, *connection));
        } catch (const Untranslatable& refusal) {
            design.diagnostics.error(design.origin(refusal.location), refusal.text);
        }
    }
}

void ModuleTranslator::connect(const ast::InstanceSymbol& instance, const ast::Symbol& port,
                               const ast::Expression* outer) {
    const auto* several = port.as_if<ast::MultiPortSymbol>();
    const ast::ArgumentDirection direction =
        several != nullptr ? several->direction : port.as<ast::PortSymbol>().direction;
    if (outer == nullptr) {
        for (const ast::PortSymbol* part : parts_of(port)) leave_open(instance, *part);
        return;
    }
    if (outer->bad()) throw Untranslatable{instance.location};
    const slang::SourceLocation location = outer->sourceRange.start();
    if (direction == ast::ArgumentDirection::Ref || outer->type->isEvent()) {
        const auto* whole = connected(*outer).as_if<ast::ValueExpressionBase>();
        const ast::Symbol* inner = parts_of(port)[0]->internalSymbol;
        if (whole == nullptr || inner == nullptr)
            throw Untranslatable{location, "a `ref` port or an event must be connected to a whole variable"};
        module.aliases.push_back(
            {{variable(inner->as<ast::ValueSymbol>(), location)}, {variable(whole->symbol, location)}});
        return;
    }
    const auto total = [](const Spans& spans) {
        std::uint64_t width = 0;
        for (const process::Span& span : spans) width += span.width;
        return width;
    };
    const bool is_inout = direction == ast::ArgumentDirection::InOut;
    bool is_delayed = false;
    if (direction != ast::ArgumentDirection::In)
        connected(*outer).visitSymbolReferences(
            [&](const ast::Expression&, const ast::Symbol& symbol) { is_delayed |= is_delayed_net(symbol); });
    if (is_inout && is_delayed) throw Untranslatable{location, "a net with a delay cannot join an inout port"};
    if (const std::optional<Spans> inner = is_delayed ? std::nullopt : net_spans(port)) {
        const std::optional<Spans> nets =
            net_spans(is_inout ? connected(*outer).unwrapImplicitConversions() : connected(*outer));
        if (nets && (is_inout || total(*inner) == total(*nets))) return add_aliases(*inner, *nets);
    }
    if (is_inout) throw Untranslatable{location, "an inout port must join two nets; make both sides wires"};

    add_driver(instance, {}, [&](BodyTranslator& body) {
        body.out.origin = design.origin(location);
        if (direction == ast::ArgumentDirection::In) {
            const ValueId value = body.value(*outer);
            return body.store(inside_of(body, port), value, outer->type->isSigned());
        }
        const ast::Expression* expression = several != nullptr ? nullptr : port.as<ast::PortSymbol>().getInternalExpr();
        body.pass_out(*outer,
                      expression != nullptr ? body.value(connected(*expression)) : body.load(inside_of(body, port)));
    });
}

void ModuleTranslator::leave_open(const ast::InstanceSymbol& instance, const ast::PortSymbol& port) {
    if (port.direction != ast::ArgumentDirection::In || !type_refusal(port.getType()).empty()) return;
    const ast::UnconnectedDrive drive = instance.getDefinition().unconnectedDrive;
    const auto* net = port.internalSymbol == nullptr ? nullptr : port.internalSymbol->as_if<ast::NetSymbol>();
    const bool is_pulled =
        net != nullptr && net->netType.netKind != ast::NetType::Wire && net->netType.netKind != ast::NetType::Tri;
    if (drive == ast::UnconnectedDrive::None && !is_pulled)
        design.warn(instance.location,
                    std::format("the input '{}' of '{}' is not connected, so it reads as 0", port.name,
                                instance.getArrayName()),
                    "open inputs");
    // IEEE 1800, 23.2.2.3: `input logic` is a net, although slang makes it a variable. So it floats, and something else
    // may drive it by its hierarchical name.
    const bool floats = drive == ast::UnconnectedDrive::None && port.getType().isFourState();
    const bool is_variable = floats && port.internalSymbol != nullptr && net == nullptr;
    const process::Process driver{.kind = is_variable ? process::Process::Kind::initializer
                                                      : process::Process::Kind::continuous,
                                  .zero = process::Strength::pull,
                                  .one = process::Strength::pull};
    add_process(driver, instance, [&](BodyTranslator& body) {
        const std::uint32_t width = width_of(port.getType(), port.location);
        const ValueId value =
            floats ? body.out.floating(width) : filled(body.out, width, drive == ast::UnconnectedDrive::Pull1);
        body.store(inside_of(body, port), value);
    });
}

/// Its members belong to the module, and slang has put its inputs in their places.
void ModuleTranslator::add_checker(const ast::CheckerInstanceSymbol& checker) {
    if (checker.body.isProcedural)
        throw Untranslatable{checker.location, "a checker cannot be simulated within a procedure; move it out"};
    for (const ast::CheckerInstanceSymbol::Connection& connection : checker.getPortConnections()) {
        const auto* output = connection.formal.as_if<ast::FormalArgumentSymbol>();
        if (output == nullptr) continue;
        add_initializer(*output, connection.getOutputInitialExpr());
        if (const ast::Expression* outer = std::get<const ast::Expression*>(connection.actual))
            add_driver(checker, {},
                       [&](BodyTranslator& body) { body.pass_out(*outer, body.load(body.target(*output))); });
    }
}

void ModuleTranslator::add_gate(const ast::PrimitiveInstanceSymbol& gate) {
    const std::string_view type = gate.primitiveType.name;
    const auto terminals = gate.getPortConnections();
    if (gate.primitiveType.primitiveKind == ast::PrimitiveSymbol::UserDefined)
        return add_driver(
            gate, gate.getDriveStrength(), gate.getDelay(), add_primitive(gate),
            [&](BodyTranslator& body, ValueId value) { body.store(body.target(connected(*terminals[0])), value); });
    if (terminals.empty()) throw Untranslatable{gate.location};
    if (add_switch(gate)) return;
    const bool is_pull = type.starts_with("pull");
    Strengths strengths = gate.getDriveStrength();
    if (is_pull || type.starts_with('r'))
        strengths = {strengths.first.value_or(DriveStrength::Pull), strengths.second.value_or(DriveStrength::Pull)};
    const std::size_t outputs = is_pull ? terminals.size() : type == "buf" || type == "not" ? terminals.size() - 1 : 1;
    const auto output = [&](BodyTranslator& body) {
        if (type.ends_with("mos")) {
            const ValueId data = body.out.resize(body.value(*terminals[1]), 1);
            return body.out.choose(conducts(body, gate), data, body.out.floating(1));
        }
        std::vector<ValueId> inputs;
        for (const ast::Expression* terminal : terminals.subspan(outputs))
            inputs.push_back(body.out.resize(body.value(*terminal), 1));
        return is_pull ? filled(body.out, 1, type == "pullup") : gate_output(body.out, type, inputs);
    };
    add_driver(gate, strengths, gate.getDelay(), output, [&](BodyTranslator& body, ValueId value) {
        for (const ast::Expression* terminal : terminals.first(outputs))
            body.store(body.target(connected(*terminal)), value, is_pull);
    });
    if (const std::optional<process::Span> data = type.ends_with("mos") ? terminal_bit(gate, 1) : std::nullopt)
        set_switch({process::Switch::Kind::delayed, *data});
}

/// IEEE 1800, 31.9: with no delays, the delayed signals of $setuphold and $recrem are copies. Cells are built on those.
void ModuleTranslator::add_specify_block(const ast::SpecifyBlockSymbol& block) {
    design.warn(block.location, "the delays and checks of a specify block are ignored");
    constexpr std::size_t first_copy = 7;
    std::set<std::string> driven;
    for (const auto& check : block.membersOfType<ast::SystemTimingCheckSymbol>()) {
        const auto arguments = check.getArguments();
        for (std::size_t index = first_copy; index < arguments.size(); ++index) {
            const ast::Expression* copy = arguments[index].expr;
            const ast::Expression* signal = arguments[index - first_copy].expr;
            if (copy == nullptr || signal == nullptr || !driven.insert(brief_text(connected(*copy).syntax)).second)
                continue;
            add_driver(block, {}, [&](BodyTranslator& body) { body.store(body.target(*copy), body.value(*signal)); });
        }
    }
}

std::optional<ModuleTranslator::Spans> ModuleTranslator::net_spans(const ast::Expression& expression) {
    if (const auto* conversion = expression.as_if<ast::ConversionExpression>()) {
        const ast::Type& from = *conversion->operand().type;
        if (!conversion->isImplicit() || !conversion->type->isFourState() ||
            from.getBitstreamWidth() != conversion->type->getBitstreamWidth())
            return {};
        return net_spans(conversion->operand());
    }
    if (const auto* parts = expression.as_if<ast::ConcatenationExpression>()) {
        Spans all;
        for (const ast::Expression* operand : std::views::reverse(parts->operands())) {
            const std::optional<Spans> some = net_spans(*operand);
            if (!some) return {};
            all.insert(all.end(), some->begin(), some->end());
        }
        return all;
    }
    if (const ast::Symbol* root = expression.getSymbolReference();
        root == nullptr || (root->kind != ast::SymbolKind::Net && root->kind != ast::SymbolKind::ModportPort))
        return {};
    BodyTranslator scratch(*this, *body_);
    const ast::ValueSymbol* net = nullptr;
    const std::optional<process::Place> place = scratch.place(expression, &net);
    if (!place || net->kind != ast::SymbolKind::Net) return {};
    process::Span span{place->index, 0, module.variables[place->index].shape.width()};
    for (const process::Step& step : place->steps) {
        if (step.index || step.bias < 0 || step.bias + step.length > step.count) return {};
        span.offset +=
            static_cast<std::uint64_t>(step.ascending ? step.count - step.length - step.bias : step.bias) * step.stride;
        span.width = step.length * step.stride;
    }
    return Spans{span};
}

std::optional<ModuleTranslator::Spans> ModuleTranslator::net_spans(const ast::Symbol& port) {
    Spans all;
    for (const ast::PortSymbol* part : parts_of(port)) {
        if (const ast::Expression* expression = part->getInternalExpr()) {
            const std::optional<Spans> some = net_spans(connected(*expression));
            if (!some) return {};
            all.insert(all.end(), some->begin(), some->end());
            continue;
        }
        const auto* net = part->internalSymbol->as_if<ast::NetSymbol>();
        if (net == nullptr) return {};
        all.push_back({variable(*net, port.location), 0, net->getType().getBitstreamWidth()});
    }
    return all;
}

/// From the least significant bit, for as many as both sides have.
void ModuleTranslator::add_aliases(Spans inner, Spans outer) {
    for (auto ours = inner.begin(), theirs = outer.begin(); ours != inner.end() && theirs != outer.end();) {
        const std::uint64_t width = std::min(ours->width, theirs->width);
        module.aliases.push_back({{ours->variable, ours->offset, width}, {theirs->variable, theirs->offset, width}});
        for (auto* side : {&ours, &theirs}) {
            (*side)->offset += width;
            if (((*side)->width -= width) == 0) ++*side;
        }
    }
}

} // namespace replay
