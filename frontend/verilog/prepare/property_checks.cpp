// The threads that check properties in the machine, and the hidden variables that give them the past.
#include "frontend/verilog/prepare/properties.hpp"

#include "design/passes/limits.hpp"
#include <slang/syntax/AllSyntax.h>

#include <algorithm>

namespace replay {
namespace {

constexpr std::uint32_t tally_bits = 64;

/// Writes the steps of a thread that follows the attempts of one property.
class PropertyCheck {
public:
    using ValueId = process::ValueId;
    using Kind = process::Process::Kind;
    using Tally = BodyTranslator::Tally;

    PropertyCheck(BodyTranslator& host, PropertyGraph& graph) : host_(host), graph_(graph) {
        if (graph.clocks.size() == 1) return;
        for (const PropertyGraph::Clock& clock : graph.clocks) {
            add_loop([&](BodyTranslator& body) {
                if (clock.event != nullptr)
                    body.wait_for_clock(*clock.event);
                else
                    body.wait_for_change([&] { return std::vector{body.condition(*clock.abort)}; },
                                         process::Edge::falling);
                body.out.store(body.out.variable(*clock.flag), body.out.constant(1, 1));
            });
        }
    }

    void add_process(Kind kind, const std::function<void(BodyTranslator&)>& fill) const {
        BodyTranslator body = host_.helper();
        body.in_machine = true;
        fill(body);
        host_.module.add_process({.kind = kind, .origin = host_.out.origin}, std::move(body));
    }

    void add_loop(const std::function<void(BodyTranslator&)>& turn) const {
        add_process(Kind::initial, [&](BodyTranslator& body) { body.out.forever([&](auto) { turn(body); }); });
    }

    void wait_for_clock(BodyTranslator& body) const {
        if (graph_.clocks.size() == 1) return body.wait_for_clock(*graph_.clocks[0].event);
        body.wait_until([&] {
            ValueId any = body.out.constant(1, 0);
            for (const auto& clock : graph_.clocks)
                any = body.out.either(any, body.out.load(body.out.variable(*clock.flag), 1));
            return any;
        });
    }

    /// The sequences whose ends it tests take their turns first.
    void observe(BodyTranslator& body) const {
        for (std::uint32_t turn = 0; turn <= graph_.depth; ++turn) body.yield(machine::Region::observed);
    }

    ValueId is_leading_tick(BodyTranslator& body) const {
        const auto leading =
            std::ranges::find_if(graph_.clocks, [](const auto& each) { return each.event != nullptr; });
        return leading->flag ? body.out.load(body.out.variable(*leading->flag), 1) : body.out.constant(1, 1);
    }

    void forget_ticks(BodyTranslator& body) const {
        for (const auto& clock : graph_.clocks)
            if (clock.flag) body.out.store(body.out.variable(*clock.flag), body.out.constant(1, 0));
    }

    ValueId is_disabled(BodyTranslator& body) const {
        if (graph_.disable == nullptr) return body.out.constant(1, 0);
        const Scoped clock(body.clock, graph_.clocks[0].event);
        return body.condition(*graph_.disable);
    }

    /// Whether attempts are left, and what has come of the others.
    std::pair<ValueId, Tally> tick(BodyTranslator& body, ValueId check, ValueId variables, ValueId fresh) const {
        const std::vector results = call_follower(body, "tick", {check, body.small(graph_.root), variables, fresh},
                                                  {1, tally_bits, tally_bits, tally_bits});
        return {results[0], {results[1], results[2], results[3]}};
    }

    /// For all time. `fresh` says how many attempts start at a tick, and `report` gets those that pass and fail there.
    /// Returns the variable with the check's number.
    std::uint32_t follow_all(const BodyTranslator::Computation& fresh,
                             const std::function<void(BodyTranslator&, const Tally&)>& report) {
        check_ = host_.module.add_hidden("$check", word_bits, host_.out.origin);
        host_.module.set_start(check_, {.value = Bits(word_bits)});
        add_process(Kind::initial, [&](BodyTranslator& body) {
            process::Writer& out = body.out;
            const std::uint32_t is_live = out.local(1);
            const std::uint32_t started = out.local(word_bits);
            out.store(is_live, out.constant(1, 0));
            out.store(out.variable(check_), call_follower(body, "open_check", {}, {word_bits})[0]);
            out.forever([&](auto) {
                wait_for_clock(body);
                observe(body);
                out.store(started, body.small(0));
                out.when(is_leading_tick(body), [&] { out.store(started, out.resize(fresh(body), word_bits)); });
                const auto advance = [&] {
                    const auto [goes_on, tally] =
                        tick(body, check(body), graph_.first_variables(body), out.load(started, word_bits));
                    out.store(is_live, goes_on);
                    report(body, tally);
                };
                const auto drop = [&] {
                    call_follower(body, "drop_attempts", {check(body)});
                    out.store(is_live, out.constant(1, 0));
                };
                out.when(out.either(out.load(is_live, 1), out.truth(out.load(started, word_bits))),
                         [&] { out.when(is_disabled(body), drop, advance); });
                forget_ticks(body);
            });
        });
        if (graph_.disable == nullptr) return check_;
        add_loop([&](BodyTranslator& body) {
            body.wait_for_change([&] { return std::vector{is_disabled(body)}; }, process::Edge::rising);
            call_follower(body, "drop_attempts", {check(body)});
        });
        return check_;
    }

    ValueId check(BodyTranslator& body) const { return body.out.load(body.out.variable(check_), word_bits); }

    /// Until its verdict. With `is_due`, its first tick is that of this time step.
    void follow_one(BodyTranslator& body, bool is_due, const std::function<void(const Tally&)>& report) const {
        process::Writer& out = body.out;
        const ValueId own = call_follower(body, "open_check", {}, {word_bits})[0];
        const ValueId variables = graph_.first_variables(body);
        const std::uint32_t fresh = out.local(word_bits);
        out.store(fresh, body.small(1));
        if (!is_due) forget_ticks(body);
        if (!is_due) wait_for_clock(body);
        out.forever([&](auto end) {
            observe(body);
            out.when(is_disabled(body), [&] {
                call_follower(body, "drop_attempts", {own});
                out.jump(end);
            });
            const auto [goes_on, tally] = tick(body, own, variables, out.load(fresh, word_bits));
            out.store(fresh, body.small(0));
            // Other threads may have yet to see the same ticks.
            if (graph_.clocks.size() > 1) observe(body);
            forget_ticks(body);
            report(tally);
            out.skip_unless(goes_on, end);
            wait_for_clock(body);
        });
    }

private:
    BodyTranslator& host_;
    PropertyGraph& graph_;
    std::uint32_t check_ = 0;
};

} // namespace

BodyTranslator BodyTranslator::helper() const {
    BodyTranslator other(module, *scope_);
    other.out.origin = out.origin;
    other.assertion_ = assertion_;
    other.control_ = control_;
    return other;
}

/// IEEE 1800, 16.14.6: of a procedure's edges, its clock is the one whose signal it has no other use for.
const ast::TimingControl* BodyTranslator::inferred_clock() const {
    if (clock != nullptr) return clock;
    const auto* timed = procedure == nullptr ? nullptr : unwrapped(*procedure).as_if<ast::TimedStatement>();
    if (timed == nullptr && !edges_.empty()) return edges_.back();
    if (timed != nullptr && clocking_block(timed->timing) != nullptr) return &timed->timing;
    if (const auto* list = timed == nullptr ? nullptr : timed->timing.as_if<ast::EventListControl>()) {
        std::set<const ast::Symbol*> used;
        timed->stmt.visit(
            ast::makeVisitor([&](auto&, const ast::ValueExpressionBase& name) { used.insert(&name.symbol); },
                             [](auto&, const ast::ConcurrentAssertionStatement&) {}));
        for (const ast::SignalEventControl* edge : edges_)
            if (std::ranges::count(list->events, edge) != 0 && !used.contains(edge->expr.getSymbolReference()))
                return edge;
    }
    if (!edges_.empty()) return edges_[0];
    const ast::Symbol* block = design.parsed.compilation().getDefaultClocking(*scope_);
    return block == nullptr ? nullptr : &block->as<ast::ClockingBlockSymbol>().getEvent();
}

void BodyTranslator::report(const ast::ConcurrentAssertionStatement& statement, const Tally& tally) {
    const bool covers = is_cover(statement.assertionKind);
    const auto run = [&](const ast::Statement* action, const std::function<void(BodyTranslator&)>& write) {
        // The check must not miss a clock meanwhile.
        if (action == nullptr || !concurrency_of(*action).waits ||
            statement.assertionKind == ast::AssertionKind::Expect)
            return write(*this);
        spawn(Kinship::detached, {}, [&](BodyTranslator& body, auto) { write(body); });
    };
    ValueId passed = tally.passed;
    if (has_pass_action(statement)) {
        const ValueId counts = control_ ? is_allowed(ControlBit::no_vacuous_action) : out.constant(1, 1);
        passed = out.choose(counts, out.operate(Op::add, passed, tally.vacuous), passed);
    }
    if (covers || has_pass_action(statement))
        out.repeat(passed, [&] {
            run(statement.ifTrue, [&](BodyTranslator& body) { body.on_pass(statement, statement.ifTrue, covers); });
        });
    if (!covers)
        out.repeat(tally.failed, [&] {
            run(statement.ifFalse, [&](BodyTranslator& body) { body.on_failure(statement, statement.ifFalse); });
        });
}

void BodyTranslator::check_in_machine(const ast::ConcurrentAssertionStatement& statement, bool stands_alone) {
    const ast::TimingControl* inferred = inferred_clock();
    PropertyGraph graph(*this, inferred, statement.sourceRange.start());
    graph.build(statement.propertySpec, statement.assertionKind == ast::AssertionKind::CoverSequence);
    PropertyCheck check(*this, graph);
    const auto report_in = [&](BodyTranslator& body, const Tally& tally) {
        const Scoped own(body.clock, graph.clocks[0].event);
        const Scoped machine(body.in_machine, true);
        body.report(statement, tally);
    };
    if (statement.assertionKind == ast::AssertionKind::Expect) {
        graph.disable = nullptr;
        return check.follow_one(*this, false, std::bind_front(report_in, std::ref(*this)));
    }

    // Attempts that have automatic variables, or that no clock starts, each get a thread with copies of those.
    std::vector<const ast::ValueSymbol*> copied;
    statement.visit(ast::makeVisitor([&](auto&, const ast::ValueExpressionBase& name) {
        const auto own = own_.find(&name.symbol);
        if (own != own_.end() && own->second.root != process::Place::Root::variable &&
            std::ranges::count(copied, &name.symbol) == 0)
            copied.push_back(&name.symbol);
    }));
    if (!stands_alone && (!copied.empty() || is_combinational)) {
        const bool is_due = !edges_.empty() && inferred->isEquivalentTo(*graph.clocks[0].event);
        std::vector<ValueId> values;
        for (const ast::ValueSymbol* variable : copied) values.push_back(load(target(*variable)));
        return out.when(assertions_are_on(), [&] {
            spawn(Kinship::detached, values, [&](BodyTranslator& body, std::span<const ValueId> given) {
                for (std::size_t index = 0; index < copied.size(); ++index) {
                    body.own_.erase(copied[index]);
                    body.assign(*copied[index], given[index]);
                }
                check.follow_one(body, is_due, std::bind_front(report_in, std::ref(body)));
            });
        });
    }

    Computation fresh = [&](BodyTranslator& body) {
        if (has_pass_action(statement)) return body.assertions_are_on();
        return body.out.both(body.assertions_are_on(), graph.may_start(body, !is_cover(statement.assertionKind)));
    };
    if (!stands_alone) {
        // The procedure only counts how often it has come here, so it can stay logic.
        const std::uint32_t asked = module.add_hidden("$asked", word_bits, out.origin);
        const std::uint32_t begun = module.add_hidden("$begun", word_bits, out.origin);
        for (const std::uint32_t counter : {asked, begun}) module.set_start(counter, {.value = Bits(word_bits)});
        const ValueId more = out.resize(assertions_are_on(), word_bits);
        out.store(out.variable(asked), out.operate(Op::add, out.load(out.variable(asked), word_bits), more));
        fresh = [asked, begun](BodyTranslator& body) {
            const ValueId now = body.out.load(body.out.variable(asked), word_bits);
            const ValueId count =
                body.out.operate(Op::subtract, now, body.out.load(body.out.variable(begun), word_bits));
            body.out.store(body.out.variable(begun), now);
            return count;
        };
    }
    const std::uint32_t number = check.follow_all(fresh, report_in);
    if (control_) module.assertions[*control_].check = number;
    if (graph.is_strong && !is_cover(statement.assertionKind))
        check.add_process(process::Process::Kind::final, [&](BodyTranslator& body) {
            const ValueId unmet = call_follower(body, "unmet_at_end", {check.check(body)}, {tally_bits})[0];
            const ValueId none = body.out.constant(tally_bits, 0);
            report_in(body, {none, unmet, none});
        });
    // All the work is in other processes.
    if (stands_alone) is_idle = true;
}

BodyTranslator::ValueId BodyTranslator::sequence_event(const ast::Expression& sequence) {
    const slang::SourceLocation location = sequence.sourceRange.start();
    const auto* named = sequence.as_if<ast::AssertionInstanceExpression>();
    // A property in logic could not wait for it.
    if (named == nullptr || (is_sampling && !in_machine))
        throw Untranslatable{location, "the end of this sequence cannot be tested here"};
    BodyTranslator host = helper();
    PropertyGraph graph(host, inferred_clock(), location);
    graph.build(*named);
    const std::uint32_t event = module.add_hidden_event("$matched", out.origin);
    PropertyCheck(host, graph)
        .follow_all([&](BodyTranslator& body) { return graph.may_start(body, false); },
                    [&](BodyTranslator& body, const Tally& tally) {
                        body.out.when(body.out.truth(tally.passed), [&] { body.trigger(body.out.variable(event)); });
                    });
    sequence_depth_ = std::max(sequence_depth_, graph.depth + 1);
    return out.load(out.variable(event), event_bits);
}

BodyTranslator::ValueId BodyTranslator::has_triggered(const ast::CallExpression& call) {
    const ast::Expression& subject = *call.arguments()[0];
    if (subject.type->isEvent()) {
        const Scoped current(is_sampling, false);
        return is_triggered(value(subject));
    }
    const ValueId event = sequence_event(subject);
    if (call.getSubroutineName() == "triggered") return is_triggered(event);
    // `matched` holds until the first tick of this clock after the one that ended the sequence.
    const std::uint32_t place = out.function.instructions[event].index;
    const std::uint32_t variable = out.function.places[place].index;
    const auto count = [variable](BodyTranslator& body) {
        const process::Code code = body.is_sampling ? process::Code::sample : process::Code::load;
        return body.out.resize(body.out.add(code, event_bits, {}, body.out.variable(variable)), word_bits);
    };
    const ValueId before = kept_past(count, nullptr, 1, inferred_clock(), call);
    return out.invert(out.operate(Op::equal, count(*this), before));
}

/// A shift register under a clocked process of its own, which is logic if it can be.
BodyTranslator::ValueId BodyTranslator::kept_past(const Computation& now, const ast::Expression* gate,
                                                  std::uint32_t ticks, const ast::TimingControl* event,
                                                  const ast::CallExpression& call) {
    const slang::SourceLocation location = call.sourceRange.start();
    if (event == nullptr) throw Untranslatable{location, std::string(process::no_past_in_machine)};
    BodyTranslator first = helper();
    first.in_machine = true;
    first.clock = event;
    const ValueId initial = now(first);
    const std::uint32_t width = first.out.width(initial);
    if (!first.own_.empty() || std::uint64_t{width} * ticks > max_net_width)
        throw Untranslatable{location, first.own_.empty() ? "this keeps too many bits of the past; use a queue"
                                                          : "an automatic variable has no past"};
    const std::uint32_t all = width * ticks;
    const std::uint32_t history = module.add_hidden("$past", all, out.origin);
    module.module.variables[history].has_handles = has_handles(*call.arguments()[0]->type);
    first.out.store(first.out.variable(history), first.out.add(process::Code::replicate, all, {initial}));
    module.add_process({.kind = process::Process::Kind::initial, .origin = out.origin}, std::move(first));

    BodyTranslator body = helper();
    body.in_machine = true;
    body.clock = event;
    body.wait_for_clock(*event);
    body.is_sampling = true;
    body.out.when(gate != nullptr ? body.condition(*gate) : body.out.constant(1, 1), [&] {
        const ValueId latest = now(body);
        const ValueId shifted = body.out.concat({latest, body.out.load(body.out.variable(history), all)});
        body.out.add(process::Code::defer, 0, {body.out.resize(shifted, all)}, body.out.variable(history));
    });
    module.add_process({.kind = process::Process::Kind::always, .origin = out.origin}, std::move(body));
    return out.slice(out.add(process::Code::sample, all, {}, out.variable(history)), all - width, width);
}

} // namespace replay
