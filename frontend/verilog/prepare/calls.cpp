// Subroutines, system functions and methods.
#include "frontend/verilog/prepare/body_translator.hpp"
#include "frontend/verilog/prepare/dpi.hpp"
#include "frontend/verilog/prepare/dpi_types.hpp"
#include "frontend/verilog/prepare/peer_functions.hpp"
#include <slang/syntax/AllSyntax.h>

namespace replay {
namespace {

using Passing = ast::ArgumentDirection;

[[noreturn]] void refuse_call(const ast::CallExpression& call) {
    const std::string_view name = call.getSubroutineName();
    const slang::SourceLocation location = call.sourceRange.start();
    if (name == "$system")
        throw Untranslatable{location, "$system is refused, as a run must not reach outside its files"};
    if (name == "randomize") throw Untranslatable{location, "constraints cannot be simulated; use $urandom_range"};
    if (!name.starts_with('$') && !call.arguments().empty()) width_of(*call.arguments()[0]->type, location);
    throw Untranslatable{location, std::format("{} cannot be simulated; leave it out with `ifdef", name)};
}

/// An event is no value that could be copied.
bool is_by_reference(const ast::FormalArgumentSymbol& formal) {
    return formal.direction == Passing::Ref || is_open_array(formal.getType()) ||
           (formal.getType().isEvent() && formal.direction != Passing::Out);
}

/// As `perform` in stochastic_queues.sv takes it. Nothing if it is another function.
std::optional<process::ValueId> queue_task(BodyTranslator& body, const ast::CallExpression& call) {
    constexpr std::array<std::string_view, 5> names{"$q_initialize", "$q_add", "$q_remove", "$q_full", "$q_exam"};
    const auto* const name = std::ranges::find(names, call.getSubroutineName());
    if (name == names.end()) return {};
    process::Writer& out = body.out;
    std::uint32_t finest = 0;
    while (process::power_of_ten(finest) < body.design.delay_unit) ++finest;
    std::vector given{body.small(name - names.begin()), out.add(process::Code::time, 64, {}, finest),
                      out.constant(64, process::power_of_ten(body.time_unit() - finest))};
    const auto arguments = call.arguments().first(call.arguments().size() - 1);
    for (const ast::Expression* argument : arguments)
        given.push_back(out.resize(body.value(assigned_side(*argument)), word_bits, true));
    given.resize(6, body.small(0));
    const ast::Symbol& perform = *body.design.parsed.compilation().getPackage(queue_package)->find("perform");
    const std::vector results = call_function(out, body.module.function(perform.as<ast::SubroutineSymbol>()),
                                              std::move(given), {word_bits, word_bits, word_bits});
    body.has_refusal = true;
    for (std::size_t index = 1; index < arguments.size(); ++index)
        if (*name == "$q_remove" || (*name == "$q_exam" && index == 2))
            body.pass_out(*arguments[index], results[index]);
    body.pass_out(*call.arguments().back(), results[0]);
    return results[1];
}

} // namespace

std::vector<process::ValueId> call_function(process::Writer& out, std::uint32_t function,
                                            std::vector<process::ValueId> arguments,
                                            std::initializer_list<std::uint32_t> widths) {
    out.function.calls.push_back({.function = function});
    out.add(process::Code::call, 0, std::move(arguments), static_cast<std::uint32_t>(out.function.calls.size() - 1));
    std::vector<process::ValueId> results;
    for (const std::uint32_t width : widths)
        results.push_back(out.add(process::Code::result, width, {}, static_cast<std::uint32_t>(results.size())));
    return results;
}

/// It is called with its inputs and inouts, and gives its result, if it has one, and then its outputs and inouts.
void BodyTranslator::subroutine(const ast::SubroutineSymbol& subroutine) {
    subroutine_ = &subroutine;
    out.origin = design.origin(subroutine.location);
    std::uint32_t inputs = 0;
    std::uint32_t references = 0;
    std::vector<const ast::ValueSymbol*> results;
    if (!subroutine.getReturnType().isVoid()) {
        width_of(subroutine.getReturnType(), subroutine.location);
        has_refusal |= !is_plain(subroutine.getReturnType());
        results.push_back(subroutine.returnValVar);
        declaration(*subroutine.returnValVar);
    }
    for (const ast::FormalArgumentSymbol* formal : subroutine.getArguments()) {
        const std::uint32_t width = width_of(formal->getType(), formal->location);
        has_refusal |= !is_plain(formal->getType());
        if (is_by_reference(*formal)) {
            own_[formal] = {.root = process::Place::Root::reference, .index = references++};
            if (formal->getMergedVariable() != nullptr) own_[formal->getMergedVariable()] = own_[formal];
            continue;
        }
        if (const ast::VariableSymbol* redeclared = formal->getMergedVariable())
            own_[redeclared] = place(*formal, formal->location);
        if (formal->direction != Passing::In) results.push_back(formal);
        if (formal->direction != Passing::Out)
            assign(*formal, out.add(process::Code::argument, width, {}, inputs++));
        else if (!ModuleTranslator::is_static(*formal))
            assign(*formal, initial_value(formal->getType()));
    }
    ends_.emplace_back(&subroutine, out.label());
    statement(subroutine.getBody());
    out.place(ends_.back().second);
    std::vector<ValueId> values;
    for (const ast::ValueSymbol* result : results) values.push_back(load(target(*result)));
    if (!subroutine.getReturnType().isVoid() && ModuleTranslator::is_static(*results[0]))
        values[0] = copied(subroutine.getReturnType(), values[0]);
    out.add(process::Code::give, 0, std::move(values));
}

std::pair<std::uint32_t, const ast::Type*> BodyTranslator::open_array(const ast::Expression& actual, bool is_written) {
    const ast::Expression* given = &assigned_side(actual);
    while (given->kind == ast::ExpressionKind::Conversion && is_open_array(*given->type))
        given = &given->as<ast::ConversionExpression>().operand();
    if (!is_written && !is_large_array(*given->type)) return {temporary(borrowed(*given)), given->type};
    const Target places = target(*given);
    if (places.size() != 1)
        throw Untranslatable{actual.sourceRange.start(),
                             "an open array cannot be written to a concatenation; pass a variable"};
    return {places[0].first, given->type};
}

BodyTranslator::ValueId BodyTranslator::call(const ast::CallExpression& call) {
    const ast::SubroutineSymbol& callee = *std::get<0>(call.subroutine);
    const slang::SourceLocation location = call.sourceRange.start();
    if (call.thisClass() != nullptr) width_of(*call.thisClass()->type, location);
    if (callee.flags.has(ast::MethodFlags::InterfaceExtern | ast::MethodFlags::ModportExport |
                         ast::MethodFlags::BuiltIn) ||
        callee.thisVar != nullptr)
        throw Untranslatable{location, "this method cannot be simulated; make it a plain function or task"};
    const auto formals = callee.getArguments();
    const bool has_result = !callee.getReturnType().isVoid();
    const std::uint32_t result_width = has_result ? width_of(callee.getReturnType(), location) : 0;

    process::Call site;
    std::vector<ValueId> inputs;
    std::vector<const ast::Type*> open_arrays;
    std::map<const ast::Expression*, Target> inouts; // Their indices are evaluated once.
    for (std::size_t index = 0; index < formals.size(); ++index) {
        const ast::Expression& actual = *call.arguments()[index];
        if (is_open_array(formals[index]->getType())) {
            const auto [place, type] = open_array(actual, formals[index]->direction != Passing::In);
            site.references.push_back(place);
            open_arrays.push_back(type);
            continue;
        }
        width_of(formals[index]->getType(), location);
        if (is_by_reference(*formals[index])) {
            site.references.push_back(target(actual)[0].first);
            continue;
        }
        if (formals[index]->direction == Passing::In) inputs.push_back(value(actual));
        if (formals[index]->direction == Passing::InOut) {
            const ast::Expression& variable = actual.as<ast::AssignmentExpression>().left();
            const ValueId given = has_effects(variable) ? load(inouts[&actual] = target(variable)) : value(variable);
            inputs.push_back(converted(given, *variable.type, formals[index]->getType()));
        }
    }
    site.function = open_arrays.empty() ? module.function(callee) : import_function(module, callee, open_arrays);
    has_refusal |= module.has_refusal(site.function);
    out.function.calls.push_back(std::move(site));
    ValueId result =
        out.add(process::Code::call, 0, std::move(inputs), static_cast<std::uint32_t>(out.function.calls.size() - 1));

    // All results are fetched first, as passing one out may call another function.
    std::uint32_t given = 0;
    if (has_result) result = out.add(process::Code::result, result_width, {}, given++);
    std::vector<std::pair<const ast::Expression*, ValueId>> outputs;
    for (std::size_t index = 0; index < formals.size(); ++index)
        if (formals[index]->direction != Passing::In && !is_by_reference(*formals[index]))
            outputs.emplace_back(
                call.arguments()[index],
                out.add(process::Code::result, width_of(formals[index]->getType(), location), {}, given++));
    for (const auto& [actual, output] : outputs) {
        const auto known = inouts.find(actual);
        if (known == inouts.end()) {
            pass_out(*actual, output);
            continue;
        }
        const Scoped passed(passed_, output);
        store(known->second, value(actual->as<ast::AssignmentExpression>().right()));
    }
    return result;
}

BodyTranslator::ValueId BodyTranslator::system_function(const ast::CallExpression& call, std::uint32_t width) {
    using process::Code;
    const std::string_view name = call.getSubroutineName();
    const auto arguments = call.arguments();
    // It lasts until time moves on, which a harness may never make it do.
    if (name == "triggered" && process::has_harness(design.design))
        throw Untranslatable{call.sourceRange.start(), "`triggered` is not supported under a harness; wait with @"};
    if (name == "triggered" || name == "matched") return has_triggered(call);
    if (!name.starts_with('$')) return method(call, width);
    if (name == "$signed" || name == "$unsigned") return value(*arguments[0]);
    if (name == "$time" || name == "$stime") return out.add(Code::time, 64, {}, time_unit());
    if (name == "$timeunit" || name == "$timeprecision") {
        const ast::Symbol* named = arguments.empty() ? &scope_->asSymbol() : arguments[0]->getSymbolReference();
        if (named->kind == ast::SymbolKind::Root) refuse_call(call);
        if (const auto* instance = named->as_if<ast::InstanceSymbol>()) named = &instance->body;
        const slang::TimeScale scale = named->as<ast::Scope>().getTimeScale().value_or(slang::TimeScale());
        return small(exponent_of(name == "$timeunit" ? scale.base : scale.precision) -
                     exponent_of({slang::TimeUnit::Seconds, slang::TimeScaleMagnitude::One}));
    }
    if (name == "$clog2") return out.add(Code::ceil_log2, width, {value(*arguments[0])});
    if (name == "$cast") return cast(call);
    if (name == "$sformatf" || name == "$psprintf") return formatted(call, 0, 0);
    if (name == "$bits") return builtin(machine::Builtin::size, word_bits, {packed(*arguments[0])});
    static const std::set<std::string_view> queries{"$size", "$left", "$right", "$low", "$high", "$increment"};
    if (queries.contains(name)) return dimension_query(call);
    for (const auto family :
         {&BodyTranslator::real_function, &BodyTranslator::random_function, &BodyTranslator::file_function})
        if (const std::optional<ValueId> result = (this->*family)(call)) return *result;
    for (const auto family : {peer_function, queue_task})
        if (const std::optional<ValueId> result = family(*this, call)) return *result;
    if (name == "$isunknown") {
        design.warn(call.sourceRange.start(), std::string(unseen_x));
        return out.add(Code::is_unknown, 1, {stream(*arguments[0])});
    }
    if (name == "$countones" || name == "$countbits" || name.starts_with("$onehot")) {
        const ValueId bits = stream(*arguments[0]);
        const ValueId ones = out.add(Code::count_ones, word_bits, {bits});
        if (name == "$onehot") return out.operate(Op::equal, ones, out.constant(word_bits, 1));
        if (name == "$onehot0") return out.operate(Op::less, ones, out.constant(word_bits, 2));
        if (name == "$countones") return ones;
        std::vector<ValueId> matches;
        std::vector<ValueId> wanted;
        for (const ast::Expression* level : arguments.subspan(1)) wanted.push_back(out.resize(value(*level), 1));
        for (std::uint32_t bit = 0; bit < out.width(bits); ++bit) {
            ValueId any = out.constant(1, 0);
            for (const ValueId level : wanted)
                any = out.either(any, out.add(Code::match, 1, {out.slice(bits, bit, 1), level},
                                              static_cast<std::uint32_t>(process::Match::identical)));
            matches.push_back(any);
        }
        return out.add(Code::count_ones, word_bits, {out.concat(std::move(matches))});
    }
    return sampled_function(call);
}

bool is_sampled_function(std::string_view name) {
    static const std::set<std::string_view> names{"$sampled", "$past", "$rose", "$fell", "$stable", "$changed"};
    return names.contains(name);
}

BodyTranslator::ValueId BodyTranslator::sampled_function(const ast::CallExpression& call) {
    std::string_view name = call.getSubroutineName();
    const bool is_global = name.ends_with("_gclk");
    if (is_global) name = name.substr(0, name.rfind('_'));
    if (!is_sampled_function(name)) refuse_call(call);
    const auto arguments = call.arguments();
    const auto given = [&](std::size_t index) {
        return index < arguments.size() && arguments[index]->kind != ast::ExpressionKind::EmptyArgument
                   ? arguments[index]
                   : nullptr;
    };
    const ast::Expression* named = given(name == "$past" ? 3 : 1);
    const auto* event = named == nullptr ? nullptr : named->as_if<ast::ClockingEventExpression>();
    const ast::TimingControl* own = is_global          ? &global_clock(call.sourceRange.start())
                                    : event != nullptr ? &event->timingControl
                                                       : nullptr;
    const bool is_in_logic =
        !in_machine && !edges_.empty() && (own == nullptr || (edges_.size() == 1 && own->isEquivalentTo(*edges_[0])));
    // A subroutine does not know the clock of its caller, which logic supplies.
    const bool has_no_clock = subroutine_ != nullptr && own == nullptr && inferred_clock() == nullptr;
    const Scoped sampling(is_sampling, true);
    const ValueId now = value(*arguments[0]);
    if (name == "$sampled") return now;
    const bool is_past = name == "$past";
    const ast::Expression* gate = is_past ? given(2) : nullptr;
    const ValueId enable = gate != nullptr ? condition(*gate) : out.constant(1, 1);
    const std::int64_t clocks = is_past && given(1) != nullptr ? design.integer(*given(1)).value_or(1) : 1;
    constexpr std::int64_t longest = 100'000;
    if (clocks > longest)
        throw Untranslatable{call.sourceRange.start(), std::format("$past can go back {} clocks at most", longest)};
    ValueId before = now;
    const bool is_kept = !is_in_logic && !has_no_clock;
    if (is_kept)
        before = kept_past([&](BodyTranslator& body) { return body.value(*arguments[0]); }, gate,
                           static_cast<std::uint32_t>(clocks), own != nullptr ? own : inferred_clock(), call);
    for (std::int64_t clock = 1; clock <= clocks && !is_kept; ++clock) {
        const std::string depth = clock == 1 ? "" : std::to_string(clock);
        const std::string rest =
            gate != nullptr ? std::format(",{},{}", depth, brief_text(gate->unwrapImplicitConversions().syntax))
                            : (clock == 1 ? "" : "," + depth);
        before = remember(process::Code::past, {before, enable},
                          brief_text(arguments[0]->unwrapImplicitConversions().syntax) + rest);
    }
    if (is_past) return before;
    if (name == "$stable") return out.operate(Op::equal, now, before);
    if (name == "$changed") return out.invert(out.operate(Op::equal, now, before));
    const ValueId high = out.resize(name == "$rose" ? now : before, 1);
    return out.both(high, out.invert(out.resize(name == "$rose" ? before : now, 1)));
}

BodyTranslator::ValueId BodyTranslator::method(const ast::CallExpression& call, std::uint32_t width) {
    const std::string_view name = call.getSubroutineName();
    if (call.arguments().empty()) refuse_call(call);
    const ast::Expression& subject = *call.arguments()[0];
    if (name == "index") return item_indices_.at(subject.getSymbolReference())();
    if (name == "name")
        return builtin(machine::Builtin::string_of, handle_bits, {enum_name(*subject.type, value(subject))});
    if (subject.type->isEnum() && (name == "next" || name == "prev")) {
        std::vector<ValueId> members;
        for (const ast::EnumValueSymbol& member : subject.type->getCanonicalType().as<ast::EnumType>().values())
            members.push_back(out.constant(to_constant(member.getValue(), *subject.type)));
        const ValueId now = value(subject);
        const ValueId count = out.constant(word_bits, members.size());
        ValueId steps = call.arguments().size() > 1 ? out.resize(value(*call.arguments()[1]), word_bits)
                                                    : out.constant(word_bits, 1);
        steps = out.operate(Op::remainder, steps, count);
        if (name == "prev") steps = out.operate(Op::subtract, count, steps);
        const ValueId table = out.concat(members);
        ValueId result = out.constant(module.default_value(*subject.type));
        for (std::size_t index = 0; index < members.size(); ++index) {
            const ValueId position =
                out.operate(Op::remainder, out.operate(Op::add, steps, out.constant(word_bits, index)), count);
            const process::Step pick{
                .index = position, .count = static_cast<std::uint32_t>(members.size()), .stride = width};
            const ValueId next =
                out.add(process::Code::select, width, {table}, out.place(process::Place{.steps = {pick}}));
            result = out.choose(out.operate(Op::equal, now, members[index]), next, result);
        }
        return result;
    }
    if (name == "randomize" || name.ends_with("_mode")) refuse_call(call);
    if (subject.type->isString()) return string_method(call);
    if (!subject.type->isUnpackedArray()) refuse_call(call);
    return array_method(call, width);
}

/// One bit: whether it has assigned.
BodyTranslator::ValueId BodyTranslator::cast(const ast::CallExpression& call) {
    const ast::Expression& to = call.arguments()[0]->as<ast::AssignmentExpression>().left();
    const ast::Expression& from = *call.arguments()[1];
    width_of(*to.type, to.sourceRange.start());
    if (!to.type->isCastCompatible(*from.type)) return out.constant(1, 0);
    ValueId given = value(from);
    if (!to.type->isIntegral() || !from.type->isIntegral()) given = converted(given, *from.type, *to.type);
    ValueId fits = out.constant(1, to.type->isEnum() ? 0 : 1);
    if (to.type->isEnum()) {
        const std::uint32_t width = std::max(out.width(given), to.type->getBitWidth());
        const bool is_signed = to.type->isSigned() && from.type->isSigned();
        for (const ast::EnumValueSymbol& member : to.type->getCanonicalType().as<ast::EnumType>().values()) {
            const ValueId own = out.resize(out.constant(to_constant(member.getValue(), *to.type)), width, is_signed);
            fits = out.either(fits, out.operate(Op::equal, out.resize(given, width, is_signed), own));
        }
    }
    const Label end = out.label();
    out.skip_unless(fits, end);
    store(target(to), given, from.type->isSigned());
    out.place(end);
    return fits;
}

} // namespace replay
