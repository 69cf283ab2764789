// $assertcontrol and its short forms (IEEE 1800, 20.11).
//
// Most designs have at most a plain $assertoff, for which one flag does. In any other, each assertion has its own.
#include "frontend/verilog/prepare/properties.hpp"

namespace replay {
namespace {

enum class ControlType : std::uint8_t {
    lock = 1,
    unlock,
    on,
    off,
    kill,
    pass_on,
    pass_off,
    fail_on,
    fail_off,
    nonvacuous_on,
    vacuous_off,
};

constexpr std::uint32_t control_bits = 5;

/// Only a $assertkill needs the machine, so it is left out where the type is known to be another.
void apply_control(BodyTranslator& body, process::ValueId type, bool may_kill,
                   const ModuleTranslator::Assertion& assertion, const process::Route& route) {
    using Bit = BodyTranslator::ControlBit;
    using enum ControlType;
    process::Writer& out = body.out;
    const std::uint32_t flags = out.variable(body.module.reach(route, assertion.flags, control_bits));
    const process::ValueId before = out.load(flags, control_bits);
    const auto is = [&](ControlType each) { return out.operate(Op::equal, type, body.small(each)); };
    const auto set = [&](ControlType each, Bit bit, bool level) {
        const process::ValueId now = out.load(flags, control_bits);
        const process::ValueId mask = out.constant(control_bits, 1U << static_cast<std::uint32_t>(bit));
        out.when(is(each), [&] { out.store(flags, level ? out.either(now, mask) : out.both(now, out.invert(mask))); });
    };
    for (const ControlType each : {lock, unlock}) set(each, Bit::locked, each == lock);
    out.when(out.invert(out.slice(before, static_cast<std::uint32_t>(Bit::locked), 1)), [&] {
        for (const ControlType each : {on, off, kill}) set(each, Bit::off, each != on);
        for (const ControlType each : {pass_on, pass_off, nonvacuous_on})
            set(each, Bit::no_pass_action, each == pass_off);
        for (const ControlType each : {pass_on, pass_off, vacuous_off})
            set(each, Bit::no_vacuous_action, each != pass_on);
        for (const ControlType each : {fail_on, fail_off}) set(each, Bit::no_fail_action, each == fail_off);
        if (!may_kill || !assertion.check) return;
        const std::uint32_t check = out.variable(body.module.reach(route, *assertion.check, word_bits));
        out.when(is(kill), [&] { call_follower(body, "drop_attempts", {out.load(check, word_bits)}); });
    });
}

} // namespace

std::optional<std::uint32_t> BodyTranslator::add_control(std::uint32_t kind, std::uint32_t directive) {
    if (!design.parsed.controls_single_assertions()) return {};
    const std::uint32_t flags = module.add_hidden("$assertcontrol", control_bits, out.origin);
    module.set_start(flags, {.value = Bits(control_bits)});
    module.assertions.push_back({design.local_name(scope_->asSymbol()), kind, directive, flags});
    return static_cast<std::uint32_t>(module.assertions.size() - 1);
}

BodyTranslator::ValueId BodyTranslator::is_allowed(ControlBit bit) {
    const ValueId flags = out.load(out.variable(module.assertions[*control_].flags), control_bits);
    return out.invert(out.slice(flags, static_cast<std::uint32_t>(bit), 1));
}

BodyTranslator::ValueId BodyTranslator::assertions_are_on() {
    constexpr std::uint32_t unique_or_priority = 32 | 64 | 128;
    const Scoped control(control_, control_ ? control_ : add_control(unique_or_priority, 7));
    if (control_) return is_allowed(ControlBit::off);
    return out.invert(out.load(out.variable(module.assertions_off()), 1));
}

/// Logic would take two stand-ins for one variable for two variables, so the route is made as short as it can be.
std::uint32_t ModuleTranslator::reach(process::Route route, std::uint32_t target, std::uint32_t width) {
    std::vector<const ModuleTranslator*> ancestors{this};
    while (ancestors.size() <= route.up) ancestors.push_back(ancestors.back()->parent_);
    for (; route.up > 0 && !route.down.empty() &&
           ancestors[route.up]->module.children[route.down[0]].module == ancestors[route.up - 1]->index;
         --route.up)
        route.down.erase(route.down.begin());
    if (route.up == 0 && route.down.empty()) return target;
    const auto [entry, is_new] =
        reached_.try_emplace({route.up, route.down, target}, static_cast<std::uint32_t>(module.variables.size()));
    if (is_new) module.variables.push_back({.shape = {.element_width = width}, .elsewhere = route, .target = target});
    return entry->second;
}

void ModuleTranslator::for_each_assertion(const process::Route& route, std::string_view scope, std::int64_t levels,
                                          const std::function<void(const Assertion&, const process::Route&)>& visit) {
    const auto is_within = [&](std::string_view name) {
        return scope.empty() || name == scope || (name.starts_with(scope) && name[scope.size()] == '.');
    };
    for (const Assertion& assertion : assertions)
        if (is_within(assertion.scope)) visit(assertion, route);
    for (std::uint32_t index = 0; index < module.children.size() && levels != 1; ++index) {
        if (!is_within(module.children[index].name)) continue;
        process::Route further = route;
        further.down.push_back(index);
        children_.at(module.children[index].name).second->for_each_assertion(further, {}, levels - 1, visit);
    }
}

void BodyTranslator::assertion_control(const ast::CallExpression& call) {
    static const std::map<std::string_view, ControlType> short_forms{
        {"$asserton", ControlType::on},
        {"$assertoff", ControlType::off},
        {"$assertkill", ControlType::kill},
        {"$assertpasson", ControlType::pass_on},
        {"$assertpassoff", ControlType::pass_off},
        {"$assertfailon", ControlType::fail_on},
        {"$assertfailoff", ControlType::fail_off},
        {"$assertnonvacuouson", ControlType::nonvacuous_on},
        {"$assertvacuousoff", ControlType::vacuous_off}};
    const std::string_view name = call.getSubroutineName();
    const slang::SourceLocation location = call.sourceRange.start();
    auto arguments = call.arguments();
    if (!design.parsed.controls_single_assertions()) {
        if (!arguments.empty() || (name != "$assertoff" && name != "$asserton"))
            throw Untranslatable{location, std::format("write this {} on a line of its own, without macros", name)};
        return out.store(out.variable(module.assertions_off()), out.constant(1, name == "$assertoff" ? 1 : 0));
    }
    const auto take = [&](std::uint32_t otherwise) {
        const ast::Expression* given = arguments.empty() ? nullptr : std::exchange(arguments, arguments.subspan(1))[0];
        const bool is_given = given != nullptr && given->kind != ast::ExpressionKind::EmptyArgument;
        return is_given ? out.resize(value(*given), word_bits) : small(otherwise);
    };
    const auto known = short_forms.find(name);
    // The control type, and the kinds of assertion and of directive that it is for.
    const std::vector control = known != short_forms.end() ? std::vector{small(known->second), small(255), small(7)}
                                                           : std::vector{take(0), take(255), take(7)};
    const process::Constant* type = out.constant_value(control[0]);
    const bool may_kill = type == nullptr || type->value.low64() == static_cast<std::uint64_t>(ControlType::kill);
    const process::Constant* depth = out.constant_value(take(0));
    if (depth == nullptr) throw Untranslatable{location, std::format("the levels of {} must be a constant", name)};
    const auto levels = static_cast<std::int64_t>(depth->value.low64());

    std::vector<const ast::Symbol*> targets;
    for (const ast::Expression* each : arguments) targets.push_back(each->getSymbolReference());
    if (targets.empty()) targets.assign(design.parsed.roots().begin(), design.parsed.roots().end());
    for (const ast::Symbol* target : targets) {
        const auto* instance = target == nullptr ? nullptr : target->as_if<ast::InstanceSymbol>();
        if (target == nullptr || (instance == nullptr && !target->isScope()))
            throw Untranslatable{location, std::format("{} can name instances, blocks and assertions", name)};
        const ast::Scope& scope = instance != nullptr ? instance->body : target->as<ast::Scope>();
        // What it reaches is known only when all modules have been translated.
        const std::uint32_t function = module.add_function({});
        const auto fill = [&module = module, may_kill, levels, function, here = scope_, origin = out.origin,
                           within = design.local_name(scope.asSymbol())](const process::Route& route,
                                                                         ModuleTranslator& owner) {
            BodyTranslator body(module, *here);
            body.out.origin = origin;
            const auto argument = [&](std::uint32_t index) {
                return body.out.add(process::Code::argument, word_bits, {}, index);
            };
            const std::array given{argument(0), argument(1), argument(2)};
            const auto has = [&](ValueId set, std::uint32_t member) {
                return body.out.truth(body.out.both(set, body.small(member)));
            };
            owner.for_each_assertion(route, within, levels, [&](const auto& assertion, const auto& way) {
                body.out.when(body.out.both(has(given[1], assertion.kind), has(given[2], assertion.directive)),
                              [&] { apply_control(body, given[0], may_kill, assertion, way); });
            });
            body.out.add(process::Code::give, 0);
            module.module.functions[function] = std::move(body).finish(process::Exit::Kind::stop);
        };
        module.find_route(scope, [&design = design, fill](const process::Route& route, ModuleTranslator& owner) {
            design.at_end([fill, route, &owner] { fill(route, owner); });
        });
        out.function.calls.push_back({.function = function});
        out.add(process::Code::call, 0, control, static_cast<std::uint32_t>(out.function.calls.size() - 1));
    }
}

} // namespace replay
