// The inertial delays of continuous assignments, gates and nets (IEEE 1800, 10.3.3).
//
// Such a driver is three processes: `before = value`, `after = before` with the delay, and `net = after`.
#include "frontend/verilog/prepare/body_translator.hpp"

namespace replay {
namespace {

/// Rise, fall and turn-off, as far as they are given.
std::vector<const ast::Expression*> delays_of(const ast::TimingControl& timing) {
    if (const auto* one = timing.as_if<ast::DelayControl>()) return {&one->expr};
    const auto* several = timing.as_if<ast::Delay3Control>();
    if (several == nullptr) throw Untranslatable{timing.sourceRange.start(), "this delay must be a number"};
    std::vector<const ast::Expression*> all{&several->expr1, several->expr2, several->expr3};
    std::erase(all, nullptr);
    return all;
}

process::ValueId delay_to(BodyTranslator& body, process::ValueId next, std::span<const ast::Expression* const> given) {
    process::Writer& out = body.out;
    const process::ValueId rise = body.delay(*given[0]);
    if (given.size() == 1) return rise;
    const process::ValueId fall = body.delay(*given[1]);
    const process::ValueId off =
        given.size() > 2 ? body.delay(*given[2]) : out.choose(out.operate(Op::less, rise, fall), rise, fall);
    const process::ValueId driven = out.choose(out.identical(next, out.constant(out.width(next), 0)), fall, rise);
    return out.choose(out.identical(next, out.floating(out.width(next))), off, driven);
}

/// Each change withdraws the one that is under way.
void follow_after_delay(BodyTranslator& body, std::uint32_t before, std::uint32_t after, std::uint32_t width,
                        std::span<const ast::Expression* const> delays) {
    process::Writer& out = body.out;
    const process::ValueId next = out.load(out.variable(before), width);
    const auto differs = [&](std::uint32_t variable) {
        return out.invert(out.identical(next, out.load(out.variable(variable), width)));
    };
    out.when(differs(after), [&] {
        body.spawn(BodyTranslator::Kinship::first_child, {next}, [&](BodyTranslator& child, auto given) {
            child.out.suspend({.kind = process::Exit::Kind::delay, .operands = {delay_to(child, given[0], delays)}});
            child.out.store(child.out.variable(after), given[0]);
        });
    });
    body.wait_until([&] { return differs(before); });
    // It looks at all newer threads, and a netlist has thousands.
    out.when(differs(after), [&] { out.add(process::Code::disable_fork, 0); });
}

} // namespace

std::optional<std::uint64_t> ModuleTranslator::longest_delay(const ast::TimingControl* timing,
                                                             const ast::Symbol& where) {
    if (timing == nullptr) return 0;
    BodyTranslator scratch(*this, *where.getParentScope());
    std::uint64_t longest = 0;
    for (const ast::Expression* each : delays_of(*timing)) {
        const std::optional<std::uint64_t> time = scratch.constant_delay(*each);
        if (!time) return {};
        longest = std::max(longest, *time);
    }
    return longest;
}

void ModuleTranslator::add_driver(const ast::Symbol& where, const Strengths& strengths,
                                  const ast::TimingControl* timing, const Source& source, const Sink& sink) {
    const std::optional<std::uint64_t> longest = longest_delay(timing, where);
    if (longest == 0U) return add_driver(where, strengths, [&](BodyTranslator& body) { sink(body, source(body)); });
    const Origin origin = design.origin(where.location);
    std::uint32_t width = 0;
    std::uint32_t before = 0;
    add_driver(where, {}, [&](BodyTranslator& body) {
        const process::ValueId value = source(body);
        before = add_hidden("$undelayed", width = body.out.width(value), origin);
        body.out.store(body.out.variable(before), value);
    });
    if (width == 0) return; // It is refused.
    const std::uint32_t after = add_hidden("$delayed", width, origin);

    BodyTranslator timed(*this, *where.getParentScope());
    timed.out.origin = origin;
    timed.attempt([&] { follow_after_delay(timed, before, after, width, delays_of(*timing)); });
    add_process({.kind = process::Process::Kind::continuous,
                 .timed = add_function(std::move(timed).finish(process::Exit::Kind::again)),
                 .longest_delay = longest},
                where, [&](BodyTranslator& body) {
                    body.out.store(body.out.variable(after), body.out.load(body.out.variable(before), width));
                });
    add_driver(where, strengths,
               [&](BodyTranslator& body) { sink(body, body.out.load(body.out.variable(after), width)); });
}

/// The delay of a net that is declared with a value belongs to that assignment alone.
bool ModuleTranslator::is_delayed_net(const ast::Symbol& symbol) {
    const auto* net = symbol.as_if<ast::NetSymbol>();
    return net != nullptr && net->getInitializer() == nullptr && longest_delay(net->getDelay(), *net) != 0U;
}

/// The drivers of each get a net of their own, which it then follows.
void ModuleTranslator::delay_nets() {
    if (delayed_nets_.empty()) return;
    std::map<std::uint32_t, std::uint32_t> resolved;
    for (const ast::NetSymbol* net : delayed_nets_) {
        const std::uint32_t own = variable(*net, net->location);
        const std::uint32_t hidden = resolved[own] = add_hidden("$resolved", 1, design.origin(net->location));
        module.variables[hidden].shape = module.variables[own].shape;
        module.variables[hidden].net = std::exchange(module.variables[own].net, process::NetKind::wire);
    }
    for (const process::Process& process : module.processes) {
        process::Function& function = module.functions[process.function];
        for (const process::Instruction& instruction : function.instructions) {
            if (instruction.code != process::Code::store) continue;
            process::Place& place = function.places[instruction.index];
            if (place.root == process::Place::Root::variable && resolved.contains(place.index))
                place.index = resolved[place.index];
        }
    }
    for (const ast::NetSymbol* net : delayed_nets_) {
        const auto source = [&](BodyTranslator& body) {
            return body.out.load(body.out.variable(resolved[variable(*net, net->location)]),
                                 width_of(net->getType(), net->location));
        };
        add_driver(*net, {}, net->getDelay(), source,
                   [&](BodyTranslator& body, process::ValueId value) { body.assign(*net, value); });
    }
}

} // namespace replay
