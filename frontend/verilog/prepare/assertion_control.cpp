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

constexpr std::uint32_t control_bits = 4;

struct ControlCall {
    ControlType type = ControlType::on;
    std::int64_t kinds = 255;
    std::int64_t directives = 7;
    std::int64_t levels = 0;
};

void apply_control(BodyTranslator& body, ControlType type, const ModuleTranslator::Assertion& assertion,
                   const process::Route& route) {
    using Bit = BodyTranslator::ControlBit;
    process::Writer& out = body.out;
    const auto reach = [&](std::uint32_t target, std::uint32_t width) {
        return out.variable(body.module.reach(route, target, width));
    };
    const std::uint32_t flags = reach(assertion.flags, control_bits);
    const process::ValueId before = out.load(flags, control_bits);
    const auto set = [&](Bit bit, bool level) {
        const process::ValueId mask = out.constant(control_bits, 1U << static_cast<std::uint32_t>(bit));
        out.store(flags, level ? out.either(before, mask) : out.both(before, out.invert(mask)));
    };
    if (type <= ControlType::unlock) return set(Bit::locked, type == ControlType::lock);
    out.when(out.invert(out.slice(before, static_cast<std::uint32_t>(Bit::locked), 1)), [&] {
        if (type <= ControlType::kill) set(Bit::off, type != ControlType::on);
        if (type == ControlType::pass_on || type == ControlType::pass_off || type == ControlType::nonvacuous_on)
            set(Bit::no_pass_action, type == ControlType::pass_off);
        if (type == ControlType::fail_on || type == ControlType::fail_off)
            set(Bit::no_fail_action, type == ControlType::fail_off);
        if (type == ControlType::kill && assertion.check)
            call_follower(body, "drop_attempts", {out.load(reach(*assertion.check, word_bits), word_bits)});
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
    const auto take = [&](std::int64_t otherwise) {
        if (arguments.empty()) return otherwise;
        const ast::Expression& given = *std::exchange(arguments, arguments.subspan(1))[0];
        if (given.kind == ast::ExpressionKind::EmptyArgument) return otherwise;
        if (const std::optional<std::int64_t> number = design.integer(given)) return *number;
        throw Untranslatable{location, std::format("the numbers that {} takes must be constants", name)};
    };
    ControlCall control;
    if (const auto known = short_forms.find(name); known != short_forms.end()) {
        control.type = known->second;
    } else {
        const std::int64_t type = take(0);
        if (type < 1 || type > static_cast<std::int64_t>(ControlType::vacuous_off))
            throw Untranslatable{location, std::format("$assertcontrol has no control type {}", type)};
        control.type = static_cast<ControlType>(type);
        control.kinds = take(control.kinds);
        control.directives = take(control.directives);
    }
    control.levels = take(0);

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
        const auto fill = [&module = module, control, function, here = scope_, origin = out.origin,
                           within = design.local_name(scope.asSymbol())](const process::Route& route,
                                                                         ModuleTranslator& owner) {
            BodyTranslator body(module, *here);
            body.out.origin = origin;
            owner.for_each_assertion(route, within, control.levels, [&](const auto& assertion, const auto& way) {
                if ((assertion.kind & control.kinds) != 0 && (assertion.directive & control.directives) != 0)
                    apply_control(body, control.type, assertion, way);
            });
            body.out.add(process::Code::give, 0);
            module.module.functions[function] = std::move(body).finish(process::Exit::Kind::stop);
        };
        module.find_route(scope, [&design = design, fill](const process::Route& route, ModuleTranslator& owner) {
            design.at_end([fill, route, &owner] { fill(route, owner); });
        });
        out.function.calls.push_back({.function = function});
        out.add(process::Code::call, 0, {}, static_cast<std::uint32_t>(out.function.calls.size() - 1));
    }
}

} // namespace replay
