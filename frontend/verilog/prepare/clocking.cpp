// Clocking blocks. Each has a process that samples its inputs and then, in the observed region, triggers a hidden
// event. Only a block that something uses gets it, so one that merely gives assertions their clock costs nothing.
#include "frontend/verilog/prepare/body_translator.hpp"

#include <algorithm>

namespace replay {
namespace {

constexpr std::string_view driver_suffix = "$driver";

bool drives_net(const ast::ClockVarSymbol& variable) {
    const ast::Expression* signal = variable.getInitializer();
    const ast::Symbol* root = signal == nullptr ? nullptr : signal->getSymbolReference();
    if (const auto* port = root == nullptr ? nullptr : root->as_if<ast::ModportPortSymbol>())
        root = port->internalSymbol;
    return variable.direction != ast::ArgumentDirection::In && root != nullptr && root->kind == ast::SymbolKind::Net;
}

const ast::Expression& signal_of(const ast::ClockVarSymbol& variable) {
    if (variable.getInitializer() == nullptr) throw Untranslatable{variable.location};
    return *variable.getInitializer();
}

const ast::SignalEventControl& only_clock(const ast::ClockingBlockSymbol& block) {
    const auto* signal = block.getEvent().as_if<ast::SignalEventControl>();
    if (signal == nullptr) throw Untranslatable{block.location, "a skew with an edge needs a block with one clock"};
    return *signal;
}

} // namespace

const ast::ClockingBlockSymbol* clocking_block(const ast::TimingControl& timing) {
    const auto* signal = timing.as_if<ast::SignalEventControl>();
    const auto* named = signal == nullptr ? nullptr : signal->expr.as_if<ast::ArbitrarySymbolExpression>();
    if (named == nullptr) return nullptr;
    const auto* through_modport = named->symbol->as_if<ast::ModportClockingSymbol>();
    const ast::Symbol* symbol = through_modport != nullptr ? through_modport->target : named->symbol.get();
    return symbol == nullptr ? nullptr : symbol->as_if<ast::ClockingBlockSymbol>();
}

void ModuleTranslator::declare_clocking(const ast::ClockingBlockSymbol& block) {
    const Origin origin = design.origin(block.location);
    add_hidden_event(design.local_name(block) + "$event", origin);
    for (const auto& variable : block.membersOfType<ast::ClockVarSymbol>()) {
        if (!drives_net(variable) || !is_plain(variable.getType())) continue;
        const std::uint32_t width = width_of(variable.getType(), variable.location);
        add_hidden(design.local_name(variable) + std::string(driver_suffix), width, origin);
    }
}

std::uint32_t ModuleTranslator::clocking_event(const ast::ClockingBlockSymbol& block) {
    if (const auto known = variables_.find(&block); known != variables_.end()) return known->second;
    const std::string name = design.local_name(block);
    find_route(block,
               [name](const process::Route&, ModuleTranslator& owner) { owner.clockings_[name].is_used = true; });
    return variables_[&block] =
               stand_in({.shape = {.element_width = event_bits}, .is_event = true}, block, name + "$event");
}

void ModuleTranslator::add_clocking(const ast::ClockingBlockSymbol& block) {
    using process::Code;
    using Kind = process::Process::Kind;
    const std::string name = design.local_name(block);
    const std::size_t first = module.processes.size();
    const auto own = [&](BodyTranslator& body, const std::string& key) { return body.out.variable(with_key(key)); };
    // What each input takes in the observed region: a variable that lags behind its signal, or else the signal itself.
    std::vector<std::pair<const ast::ClockVarSymbol*, std::optional<std::uint32_t>>> late;
    std::vector<const ast::ClockVarSymbol*> early;
    std::vector<std::uint32_t> drivers; // Of nets, which float until the first drive.
    for (const auto& variable : block.membersOfType<ast::ClockVarSymbol>()) {
        const std::uint32_t width = width_of(variable.getType(), variable.location);
        if (drives_net(variable) && is_plain(variable.getType())) {
            drivers.push_back(with_key(design.local_name(variable) + std::string(driver_suffix)));
            add_driver(variable, {}, [&](BodyTranslator& body) {
                body.store(body.target(signal_of(variable)), body.out.load(body.out.variable(drivers.back()), width));
            });
        }
        if (variable.direction == ast::ArgumentDirection::Out) continue;
        ast::ClockingSkew skew = variable.inputSkew.hasValue() ? variable.inputSkew : block.getDefaultInputSkew();
        if (skew.edge != ast::EdgeKind::None && skew.edge == only_clock(block).edge) skew.edge = ast::EdgeKind::None;
        const auto* time = skew.delay == nullptr ? nullptr : skew.delay->as_if<ast::DelayControl>();
        if (skew.edge == ast::EdgeKind::None && time == nullptr) {
            early.push_back(&variable);
        } else if (skew.edge == ast::EdgeKind::None && BodyTranslator(*this, block).constant_delay(time->expr) == 0U) {
            late.emplace_back(&variable, std::nullopt);
        } else {
            const std::uint32_t lagging = add_hidden("$skew", width, design.origin(variable.location));
            late.emplace_back(&variable, lagging);
            add_process({.kind = Kind::initial}, variable, [&](BodyTranslator& body) {
                body.out.forever([&](auto) {
                    const std::optional<process::ValueId> pause = body.skew(block, skew);
                    const Scoped sampling(body.is_sampling, skew.edge != ast::EdgeKind::None);
                    std::vector operands{body.value(signal_of(variable))};
                    if (skew.edge == ast::EdgeKind::None) operands.push_back(*pause);
                    body.out.add(Code::defer, 0, std::move(operands), body.out.variable(lagging));
                    if (skew.edge == ast::EdgeKind::None)
                        body.wait_for_change([&] { return std::vector{body.value(signal_of(variable))}; });
                });
            });
        }
    }
    const auto sample = [&](BodyTranslator& body) {
        body.wait_for_clock(block.getEvent());
        body.yield(machine::Region::observed);
        for (const ast::ClockVarSymbol* variable : early) {
            const Scoped sampling(body.is_sampling, true);
            body.out.store(own(body, key_of(*variable)), body.value(signal_of(*variable)));
        }
        for (const auto& [variable, lagging] : late) {
            const std::uint32_t width = width_of(variable->getType(), variable->location);
            body.out.store(own(body, key_of(*variable)), lagging ? body.out.load(body.out.variable(*lagging), width)
                                                                 : body.value(signal_of(*variable)));
        }
        body.trigger(own(body, name + "$event"));
    };
    add_process({.kind = Kind::initial}, block, [&](BodyTranslator& body) {
        for (const std::uint32_t driver : drivers)
            body.out.store(body.out.variable(driver), body.out.floating(module.variables[driver].shape.element_width));
        body.out.forever([&](auto) { sample(body); });
    });
    clockings_[name].processes.assign(module.processes.begin() + static_cast<std::ptrdiff_t>(first),
                                      module.processes.end());
    module.processes.resize(first);
}

void ModuleTranslator::add_used_clockings() {
    for (const auto& [name, clocking] : clockings_)
        if (clocking.is_used) std::ranges::copy(clocking.processes, std::back_inserter(module.processes));
}

process::Place BodyTranslator::driven_by(const ast::ClockVarSymbol& output) {
    if (drives_net(output))
        return {.index =
                    module.stand_in({.shape = {.element_width = width_of(output.getType(), output.location)}},
                                    *output.getParentScope(), design.local_name(output) + std::string(driver_suffix))};
    const std::optional<process::Place> signal = place(signal_of(output));
    if (!signal) throw Untranslatable{output.location, "a clocking output can drive a net, or a part of one variable"};
    return *signal;
}

const ast::TimingControl& BodyTranslator::global_clock(slang::SourceLocation use) {
    const ast::Symbol* block = design.parsed.compilation().getGlobalClockingAndNoteUse(*scope_);
    if (block == nullptr) throw Untranslatable{use, "this needs a global clocking block"};
    return block->as<ast::ClockingBlockSymbol>().getEvent();
}

void BodyTranslator::wait_for_clocking(const ast::ClockingBlockSymbol& block, std::optional<ValueId> times) {
    wait_for_change([&] { return std::vector{out.load(out.variable(module.clocking_event(block)), event_bits)}; },
                    process::Edge::change, times);
}

void BodyTranslator::align_with(const ast::ClockingBlockSymbol& block) {
    const ValueId event = out.load(out.variable(module.clocking_event(block)), event_bits);
    out.when(out.invert(is_triggered(event)), [&] { wait_for_clocking(block); });
}

std::optional<BodyTranslator::ValueId> BodyTranslator::skew(const ast::ClockingBlockSymbol& block,
                                                            const ast::ClockingSkew& skew) {
    if (skew.edge != ast::EdgeKind::None && skew.edge != only_clock(block).edge) {
        const process::Edge edge = skew.edge == ast::EdgeKind::PosEdge   ? process::Edge::rising
                                   : skew.edge == ast::EdgeKind::NegEdge ? process::Edge::falling
                                                                         : process::Edge::change;
        wait_for_change([&] { return std::vector{out.resize(value(only_clock(block).expr), 1)}; }, edge);
    }
    const auto* time = skew.delay == nullptr ? nullptr : skew.delay->as_if<ast::DelayControl>();
    if (time == nullptr || constant_delay(time->expr) == 0U) return {};
    return delay(time->expr);
}

} // namespace replay
