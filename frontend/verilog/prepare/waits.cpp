// Delays, event controls, `wait` and named events.
//
// A named event is a count of its triggers, and above that the time of the last plus one.
#include "frontend/verilog/prepare/body_translator.hpp"
#include "frontend/verilog/prepare/virtual_interfaces.hpp"

#include <algorithm>
#include <cmath>
#include <slang/syntax/AllSyntax.h>

namespace replay {
namespace {

constexpr std::uint32_t time_bits = 64;

std::uint64_t saturated_product(std::uint64_t count, std::uint64_t unit) {
    return count > UINT64_MAX / unit ? UINT64_MAX : count * unit;
}

/// The unit and the precision of a scope, as delays count them.
std::pair<std::uint64_t, std::uint64_t> time_units(const ast::Scope& scope, std::uint64_t delay_unit) {
    const slang::TimeScale scale = scope.getTimeScale().value_or(slang::TimeScale());
    return {process::power_of_ten(exponent_of(scale.base)) / delay_unit,
            process::power_of_ten(exponent_of(scale.precision)) / delay_unit};
}

bool is_one_edge(const ast::TimingControl& timing) {
    const auto* signal = timing.as_if<ast::SignalEventControl>();
    return signal != nullptr && (signal->edge == ast::EdgeKind::PosEdge || signal->edge == ast::EdgeKind::NegEdge);
}

} // namespace

const ast::Statement& unwrapped(const ast::Statement& statement) {
    if (const auto* block = statement.as_if<ast::BlockStatement>();
        block != nullptr && block->blockKind == ast::StatementBlockKind::Sequential)
        return unwrapped(block->body);
    const auto* list = statement.as_if<ast::StatementList>();
    return list != nullptr && list->list.size() == 1 ? unwrapped(*list->list[0]) : statement;
}

/// IEEE 1800, 9.4.1: one with x or z is none, and a negative one is taken as unsigned.
std::optional<std::uint64_t> BodyTranslator::constant_delay(const ast::Expression& amount) {
    if (!design.has_delays) return 0;
    const auto [unit, precision] = time_units(*scope_, design.delay_unit);
    design.design.precision =
        std::min(design.design.precision, exponent_of(scope_->getTimeScale().value_or(slang::TimeScale()).precision));
    // slang cuts a number with no size to 32 bits, and the peers do not. In picoseconds that is only 4 ms.
    if (amount.syntax != nullptr && amount.syntax->kind == syntax::SyntaxKind::IntegerLiteralExpression) {
        std::string digits(amount.syntax->getFirstToken().rawText());
        std::erase(digits, '_');
        return saturated_product(std::strtoull(digits.c_str(), nullptr, 10), unit);
    }
    const slang::ConstantValue given = known(amount);
    if (given.isInteger())
        return given.hasUnknown() ? 0
                                  : saturated_product(given.integer().as<std::uint64_t>().value_or(UINT64_MAX), unit);
    const slang::ConstantValue real = given.convertToReal();
    if (!real) return {};
    const std::uint64_t steps_in_unit = unit / precision;
    const double steps = std::round(real.real() * static_cast<double>(steps_in_unit));
    return steps >= 0 && steps < 0x1p63 ? saturated_product(static_cast<std::uint64_t>(steps), precision) : UINT64_MAX;
}

BodyTranslator::ValueId BodyTranslator::delay(const ast::Expression& amount) {
    if (const std::optional<std::uint64_t> constant = constant_delay(amount)) return out.constant(time_bits, *constant);
    auto [unit, precision] = time_units(*scope_, design.delay_unit);
    ValueId given = 0;
    if (amount.type->isFloating()) {
        const std::uint64_t steps_in_unit = std::exchange(unit, precision) / precision;
        const ValueId scale = real_constant(static_cast<double>(steps_in_unit));
        given = rounded(builtin(machine::Builtin::real_multiply, real_bits, {value(amount), scale}), time_bits);
    } else {
        given = value(amount);
    }
    // A short negative count wraps round to nearly the end of time, which is where it belongs.
    ValueId count = out.resize(given, time_bits, amount.type->isSigned());
    if (unit == 1) return count;
    if (const std::uint64_t most = UINT64_MAX / unit; out.width(given) >= std::uint32_t(std::bit_width(most))) {
        const ValueId limit = out.constant(time_bits, most);
        count = out.choose(out.operate(Op::less, limit, count), limit, count);
    }
    return out.operate(Op::multiply, count, out.constant(time_bits, unit));
}

BodyTranslator::ValueId BodyTranslator::repetitions(const ast::Expression& count) {
    if (const slang::ConstantValue given = known(count).convertToInt(); given.isInteger()) {
        const slang::SVInt& number = given.integer();
        const bool is_none = number.hasUnknown() || (number.isSigned() && number.isNegative());
        return out.constant(time_bits, is_none ? 0 : number.as<std::uint64_t>().value_or(UINT64_MAX));
    }
    const bool is_real = count.type->isFloating();
    const ValueId given = is_real ? rounded(value(count), time_bits) : value(count);
    const ValueId wide = out.resize(given, time_bits);
    if (!is_real && !count.type->isSigned()) return wide;
    return out.choose(out.slice(given, out.width(given) - 1, 1), out.constant(time_bits, 0), wide);
}

void BodyTranslator::add_events(const ast::TimingControl& timing, std::vector<process::Event>& events, bool is_clock) {
    if (timing.bad()) throw Untranslatable{timing.sourceRange.start()};
    if (timing.kind == ast::TimingControlKind::ImplicitEvent) return;
    if (const auto* list = timing.as_if<ast::EventListControl>()) {
        for (const ast::TimingControl* each : list->events) add_events(*each, events, is_clock);
        return;
    }
    const auto* signal = timing.as_if<ast::SignalEventControl>();
    if (signal == nullptr) throw Untranslatable{timing.sourceRange.start(), "only an event control can stand here"};
    if (const auto* call = signal->expr.as_if<ast::CallExpression>();
        call != nullptr && call->getSubroutineName() == "$global_clock")
        return add_events(global_clock(call->sourceRange.start()), events, true);
    const Scoped procedural(is_procedural, false);
    if (const auto access = signal->expr.type->isVoid() ? VirtualAccess::of(*this, signal->expr) : std::nullopt) {
        events.push_back({access->clocking_event()});
        if (signal->iffCondition != nullptr) events.back().enable = condition(*signal->iffCondition);
        return;
    }
    const ast::ClockingBlockSymbol* block = clocking_block(timing);
    if (block != nullptr && is_clock) return add_events(block->getEvent(), events, true);
    process::Event event{.value = block != nullptr ? out.load(out.variable(module.clocking_event(*block)), event_bits)
                                  : signal->expr.type->isSequenceType() ? sequence_event(signal->expr)
                                                                        : value(signal->expr)};
    if (signal->iffCondition != nullptr) event.enable = condition(*signal->iffCondition);
    if (signal->edge == ast::EdgeKind::None) return events.push_back(event);
    edges_.push_back(signal);
    event.value = out.resize(event.value, 1);
    if (signal->edge != ast::EdgeKind::NegEdge) events.push_back({event.value, process::Edge::rising, event.enable});
    if (signal->edge != ast::EdgeKind::PosEdge) events.push_back({event.value, process::Edge::falling, event.enable});
}

void BodyTranslator::wait_for(const ast::TimingControl& timing, std::optional<ValueId> times,
                              const Computation& matters) {
    const auto pause = [&](ValueId time) { out.suspend({.kind = process::Exit::Kind::delay, .operands = {time}}); };
    if (const auto* given = timing.as_if<ast::DelayControl>())
        return design.has_delays ? pause(delay(given->expr)) : void();
    if (timing.kind == ast::TimingControlKind::OneStepDelay)
        return pause(out.constant(time_bits, time_units(*scope_, design.delay_unit).second));
    if (const auto* repeated = timing.as_if<ast::RepeatedEventControl>())
        return wait_for(repeated->event, repetitions(repeated->expr));
    const auto* cycles = timing.as_if<ast::CycleDelayControl>();
    if (cycles == nullptr) return wait_for_events(timing, times, matters, false);
    const ast::Symbol* found = design.parsed.compilation().getDefaultClocking(*scope_);
    if (found == nullptr) throw Untranslatable{timing.sourceRange.start(), "## needs a default clocking block"};
    const auto& block = found->as<ast::ClockingBlockSymbol>();
    const ValueId count = repetitions(cycles->expr);
    out.when(out.truth(count), [&] { wait_for_clocking(block, count); }, [&] { align_with(block); });
}

void BodyTranslator::wait_for_clock(const ast::TimingControl& clock) { wait_for_events(clock, {}, {}, true); }

void BodyTranslator::wait_for_events(const ast::TimingControl& timing, std::optional<ValueId> times,
                                     const Computation& matters, bool is_clock) {
    process::Exit wait{.kind = process::Exit::Kind::wait, .first = out.start_block()};
    if (times) wait.operands = {*times};
    add_events(timing, wait.events, is_clock);
    if (procedure == nullptr || wait.first != 0U) wait.summary = edge_summary(timing, matters);
    out.suspend(std::move(wait));
}

void BodyTranslator::wait_for_change(const std::function<std::vector<ValueId>()>& values, process::Edge edge,
                                     std::optional<ValueId> times) {
    process::Exit wait{.kind = process::Exit::Kind::wait, .first = out.start_block()};
    if (times) wait.operands = {*times};
    for (const ValueId each : values()) wait.events.push_back({each, edge});
    out.suspend(std::move(wait));
}

void BodyTranslator::wait_until(const std::function<ValueId()>& holds, std::optional<std::uint32_t> summary) {
    const process::BlockId first = out.start_block();
    out.suspend({.kind = process::Exit::Kind::until, .operands = {holds()}, .first = first, .summary = summary});
}

void BodyTranslator::yield(machine::Region region) {
    out.suspend({.kind = process::Exit::Kind::yield, .number = static_cast<std::uint32_t>(region)});
}

std::optional<std::uint32_t> BodyTranslator::summary(const Computation& condition) {
    BodyTranslator probe(module, *scope_);
    probe.out.origin = out.origin;
    probe.own_ = own_;
    probe.subroutine_ = subroutine_;
    ValueId result = 0;
    probe.attempt([&] { result = condition(probe); });
    const process::Function& code = probe.out.function;
    const auto is_logic = [&](const process::Instruction& instruction) {
        if (instruction.code != process::Code::load)
            return instruction.code == process::Code::constant ||
                   (instruction.code >= process::Code::select && instruction.code <= process::Code::is_unknown);
        const process::Place& read = code.places[instruction.index];
        if (read.root != process::Place::Root::variable) return false;
        const process::Variable& variable = module.module.variables[read.index];
        return !variable.has_handles && !variable.is_event;
    };
    if (!code.blocks.empty() || !std::ranges::all_of(code.instructions, is_logic)) return {};
    const std::uint32_t variable = module.add_hidden("$wait", 1, out.origin);
    probe.out.store(probe.out.variable(variable), result);
    module.add_process({.kind = process::Process::Kind::continuous, .origin = out.origin}, std::move(probe));
    return variable;
}

std::optional<std::uint32_t> BodyTranslator::edge_summary(const ast::TimingControl& timing,
                                                          const Computation& matters) {
    if (!is_one_edge(timing)) return {};
    const ast::Expression* enable = timing.as<ast::SignalEventControl>().iffCondition;
    if (enable == nullptr) return matters ? summary(matters) : std::nullopt;
    return summary([&](BodyTranslator& body) {
        const ValueId enabled = body.condition(*enable);
        return matters ? body.out.both(enabled, matters(body)) : enabled;
    });
}

void BodyTranslator::summarise_first_wait(const ast::Statement& statement) {
    const auto* timed = unwrapped(statement).as_if<ast::TimedStatement>();
    if (timed == nullptr || !is_one_edge(timed->timing) || out.function.blocks.empty() ||
        out.function.blocks[0].exit.kind != process::Exit::Kind::wait ||
        !module.demands(out.function, 1, out.function.blocks.size() + 1).needs_machine)
        return;
    Computation matters;
    if (const auto* choice = unwrapped(timed->stmt).as_if<ast::ConditionalStatement>();
        choice != nullptr && choice->ifFalse == nullptr && choice->check == ast::UniquePriorityCheck::None &&
        choice->conditions.size() == 1 && choice->conditions[0].pattern == nullptr)
        matters = [&, choice](BodyTranslator& body) { return body.condition(*choice->conditions[0].expr); };
    out.function.blocks[0].exit.summary = edge_summary(timed->timing, matters);
}

const ast::TimingControl* BodyTranslator::bare_wait(const ast::Statement& statement) {
    const ast::Statement* only = &statement;
    // A named block could be disabled.
    for (const ast::BlockStatement* block = nullptr; (block = only->as_if<ast::BlockStatement>()) != nullptr &&
                                                     block->blockSymbol == nullptr &&
                                                     block->blockKind == ast::StatementBlockKind::Sequential;)
        only = &block->body;
    const auto* timed = only->as_if<ast::TimedStatement>();
    if (timed == nullptr || timed->stmt.kind != ast::StatementKind::Empty) return nullptr;
    const ast::TimingControlKind kind = timed->timing.kind;
    return kind == ast::TimingControlKind::SignalEvent || kind == ast::TimingControlKind::EventList ? &timed->timing
                                                                                                    : nullptr;
}

void BodyTranslator::loop_body(const ast::Statement& body, const ast::Expression& goes_on) {
    const ast::TimingControl* event = bare_wait(body);
    if (event == nullptr) return statement(body);
    wait_for(*event, {}, [&](BodyTranslator& other) { return other.out.invert(other.condition(goes_on)); });
}

void BodyTranslator::wait_statement(const ast::WaitStatement& statement) {
    const auto holds = [&](BodyTranslator& body) { return body.condition(statement.cond); };
    const slang::ConstantValue constant = known(statement.cond);
    if (!constant.isTrue()) wait_until([&] { return holds(*this); }, constant ? std::nullopt : summary(holds));
    this->statement(statement.stmt);
}

/// IEEE 1800, 15.5.4: an event that has had its turn may come again, and only the first may have come already.
void BodyTranslator::wait_order(const ast::WaitOrderStatement& statement) {
    const Label failed = out.label();
    const Label end = out.label();
    for (auto rest = statement.events; !rest.empty(); rest = rest.subspan(1)) {
        const auto values = [&] {
            std::vector<ValueId> all;
            for (const ast::Expression* event : rest) all.push_back(value(*event));
            return all;
        };
        const auto wait = [&] {
            const ValueId before = value(*rest[0]);
            wait_for_change(values);
            out.skip_unless(out.invert(out.operate(Op::equal, before, value(*rest[0]))), failed);
        };
        rest.size() == statement.events.size() ? out.when(out.invert(is_triggered(value(*rest[0]))), wait) : wait();
    }
    if (statement.ifTrue != nullptr) this->statement(*statement.ifTrue);
    out.jump(end);
    out.place(failed);
    if (statement.ifFalse != nullptr)
        this->statement(*statement.ifFalse);
    else
        out.add(process::Code::print, 0, {},
                module.add_message({.ending = Ending::failure, .reason = "wait_order"}, *scope_));
    out.place(end);
}

void BodyTranslator::trigger(std::uint32_t event_place, bool is_nonblocking) {
    // A nonblocking trigger must make a change even if blocking ones come before it takes effect.
    const ValueId step = out.constant(word_bits, is_nonblocking ? 1U << 16 : 1);
    const ValueId count = out.operate(Op::add, out.resize(out.load(event_place, event_bits), word_bits), step);
    const ValueId now = out.add(process::Code::time, time_bits, {}, process::at_precision);
    const ValueId next = out.concat({count, out.operate(Op::add, now, out.constant(time_bits, 1))});
    out.add(is_nonblocking ? process::Code::defer : process::Code::store, 0, {next}, event_place);
}

BodyTranslator::ValueId BodyTranslator::is_triggered(ValueId event) {
    const ValueId now = out.add(process::Code::time, time_bits, {}, process::at_precision);
    const ValueId stamp = out.operate(Op::add, now, out.constant(time_bits, 1));
    return out.operate(Op::equal, out.slice(event, word_bits, time_bits), stamp);
}

void BodyTranslator::trigger_statement(const ast::EventTriggerStatement& statement) {
    if (statement.timing == nullptr) return trigger(target(statement.target)[0].first, statement.isNonBlocking);
    const auto* given = statement.timing->as_if<ast::DelayControl>();
    const auto* repeated = statement.timing->as_if<ast::RepeatedEventControl>();
    std::vector<ValueId> arguments;
    if (given != nullptr) arguments = {delay(given->expr)};
    if (repeated != nullptr) arguments = {repetitions(repeated->expr)};
    spawn(Kinship::detached, arguments, [&](BodyTranslator& body, std::span<const ValueId> passed) {
        if (given != nullptr)
            body.out.suspend({.kind = process::Exit::Kind::delay, .operands = {passed[0]}});
        else if (repeated != nullptr)
            body.wait_for(repeated->event, passed[0]);
        else
            body.wait_for(*statement.timing);
        body.trigger(body.target(statement.target)[0].first, true);
    });
}

} // namespace replay
