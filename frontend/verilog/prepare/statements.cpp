#include "frontend/verilog/prepare/body_translator.hpp"
#include "frontend/verilog/prepare/virtual_interfaces.hpp"

namespace replay {

using ast::StatementKind;

namespace {

/// Both peers can force a part of a variable, which the standard forbids. Whatever is round that is invalid too.
bool may_hold_partial_force(StatementKind kind) {
    using enum StatementKind;
    return std::ranges::count(std::array{ProceduralAssign, ProceduralDeassign, List, Block, Timed, Wait, Conditional,
                                         Case, ForLoop, RepeatLoop, ForeachLoop, WhileLoop, DoWhileLoop, ForeverLoop},
                              kind) != 0;
}

} // namespace

void BodyTranslator::attempt(const std::function<void()>& work) {
    const process::Writer::Mark mark = out.mark();
    const std::pair depths(loops_.size(), ends_.size());
    try {
        work();
    } catch (const Untranslatable& refusal) {
        out.rewind(mark);
        loops_.resize(depths.first);
        ends_.resize(depths.second);
        has_refusal = true;
        if (const Origin origin = design.origin(refusal.location); origin.line != 0) out.origin = origin;
        out.add(process::Code::refuse, 0, {}, out.text(refusal.text));
    }
}

void BodyTranslator::statement(const ast::Statement& statement) {
    const bool is_group = statement.kind == StatementKind::List || statement.kind == StatementKind::Block;
    const Origin here = is_group ? Origin() : design.origin(statement.sourceRange.start());
    const Scoped origin(out.origin, here.line != 0 ? here : out.origin);
    const Scoped procedural(is_procedural, true);
    attempt([&] { any_statement(statement); });
}

void BodyTranslator::any_statement(const ast::Statement& statement) {
    const slang::SourceLocation location = statement.sourceRange.start();
    switch (statement.kind) {
    case StatementKind::Empty: return;
    case StatementKind::Invalid: {
        // slang gives up on a statement that the standard forbids, although it only warns of it.
        const ast::Statement* attempted = statement.as<ast::InvalidStatement>().child;
        if (!design.parsed.errors().empty())
            return attempted != nullptr ? any_statement(*attempted) : throw Untranslatable{location};
        if (attempted != nullptr && may_hold_partial_force(attempted->kind)) return any_statement(*attempted);
        throw Untranslatable{attempted != nullptr ? attempted->sourceRange.start() : location,
                             "IEEE 1800 does not allow something in this statement, so it cannot be simulated"};
    }
    case StatementKind::List:
        for (const ast::Statement* each : statement.as<ast::StatementList>().list) this->statement(*each);
        return;
    case StatementKind::Block: return block(statement.as<ast::BlockStatement>());
    case StatementKind::ExpressionStatement: return perform(statement.as<ast::ExpressionStatement>().expr);
    case StatementKind::VariableDeclaration: return declaration(statement.as<ast::VariableDeclStatement>().symbol);
    case StatementKind::Return:
        if (const ast::Expression* result = statement.as<ast::ReturnStatement>().expr)
            production_ ? store(production_->value, value(*result))
                        : assign(*subroutine_->returnValVar, value(*result));
        return production_ ? out.jump(production_->end) : leave(subroutine_, location);
    case StatementKind::Continue:
    case StatementKind::Break:
        if (loops_.empty()) throw Untranslatable{location, "this is in no loop of its own thread"};
        return out.jump(statement.kind == StatementKind::Break ? loops_.back().end : loops_.back().next);
    case StatementKind::Disable: return disable(statement.as<ast::DisableStatement>());
    case StatementKind::DisableFork: return void(out.add(process::Code::disable_fork, 0));
    case StatementKind::Wait: return wait_statement(statement.as<ast::WaitStatement>());
    case StatementKind::WaitFork: return out.suspend({.kind = process::Exit::Kind::join});
    case StatementKind::WaitOrder: return wait_order(statement.as<ast::WaitOrderStatement>());
    case StatementKind::EventTrigger: {
        const auto& each = statement.as<ast::EventTriggerStatement>();
        const auto access = VirtualAccess::of(*this, each.target);
        if (!access) return trigger_statement(each);
        return access->run([&](const ast::Expression& own) {
            trigger_statement(ast::EventTriggerStatement(own, each.timing, each.isNonBlocking, each.sourceRange));
        });
    }
    case StatementKind::ProceduralAssign: return force(statement.as<ast::ProceduralAssignStatement>());
    case StatementKind::ProceduralDeassign: return release(statement.as<ast::ProceduralDeassignStatement>());
    case StatementKind::Conditional: return if_statement(statement.as<ast::ConditionalStatement>());
    case StatementKind::Case: return case_statement(statement.as<ast::CaseStatement>());
    case StatementKind::RandCase: return random_case(statement.as<ast::RandCaseStatement>());
    case StatementKind::ForLoop: return for_loop(statement.as<ast::ForLoopStatement>());
    case StatementKind::RepeatLoop: return repeat_loop(statement.as<ast::RepeatLoopStatement>());
    case StatementKind::ForeachLoop: return foreach_loop(statement.as<ast::ForeachLoopStatement>(), 0);
    case StatementKind::WhileLoop: {
        const auto& each = statement.as<ast::WhileLoopStatement>();
        return loop([&] { return condition(each.cond); }, [&] { loop_body(each.body, each.cond); }, {});
    }
    case StatementKind::DoWhileLoop: {
        const auto& each = statement.as<ast::DoWhileLoopStatement>();
        return loop(
            {}, [&] { loop_body(each.body, each.cond); },
            [&] { out.skip_unless(condition(each.cond), loops_.back().end); });
    }
    case StatementKind::ForeverLoop:
        return loop({}, [&] { this->statement(statement.as<ast::ForeverLoopStatement>().body); }, {});
    case StatementKind::Timed:
        attempt([&] { wait_for(statement.as<ast::TimedStatement>().timing); });
        return this->statement(statement.as<ast::TimedStatement>().stmt);
    case StatementKind::ImmediateAssertion:
        return design.has_assertions ? immediate_assertion(statement.as<ast::ImmediateAssertionStatement>()) : void();
    case StatementKind::ConcurrentAssertion:
        return concurrent_assertion(statement.as<ast::ConcurrentAssertionStatement>());
    case StatementKind::RandSequence: return random_sequence(statement.as<ast::RandSequenceStatement>());
    case StatementKind::ProceduralChecker: return; // Its instance has been refused.
    default: throw Untranslatable{location, "this statement cannot be simulated; write it with `if` or `case`"};
    }
}

void BodyTranslator::block(const ast::BlockStatement& block) {
    const auto body = [&] {
        block.blockKind == ast::StatementBlockKind::Sequential ? statement(block.body) : fork_statement(block);
    };
    if (block.blockSymbol == nullptr) return body();
    const Scoped scope(scope_, block.blockSymbol);
    block.blockSymbol->name.empty() ? body() : named_block(block, body);
}

void BodyTranslator::declaration(const ast::VariableSymbol& variable) {
    const ast::Expression* initial = variable.getInitializer();
    const bool is_static = ModuleTranslator::is_static(variable);
    // Older versions of Verilator assign it each time, and some testbenches rely on that.
    if (is_static && initial != nullptr &&
        !known(every_entry_of(*initial) != nullptr ? *every_entry_of(*initial) : *initial))
        design.warn(variable.location,
                    std::format("'{}' is static, so it gets this value once, at time zero; declare it `automatic` to "
                                "assign it each time",
                                variable.name),
                    "static initial values");
    if (is_static || variable.kind == ast::SymbolKind::Iterator) return;
    // Any use of it is refused.
    if (!design.needs_storage(variable) && (initial == nullptr || known(*initial))) return;
    if (initial != nullptr && variable.getType().isEvent())
        throw Untranslatable{variable.location, std::string(event_refusal)};
    out.add(process::Code::renew, 0, {}, target(variable)[0].first);
    assign(variable, initial != nullptr ? value(*initial) : initial_value(variable.getType()));
}

void BodyTranslator::leave(const ast::Symbol* scope, slang::SourceLocation location) {
    const auto end = std::ranges::find(ends_, scope, &std::pair<const ast::Symbol*, Label>::first);
    if (end == ends_.end()) throw Untranslatable{location, "a forked thread cannot return from its task"};
    out.jump(end->second);
}

void BodyTranslator::loop(const std::function<ValueId()>& test, const std::function<void()>& body,
                          const std::function<void()>& step) {
    const Label start = out.label();
    const Loop labels{out.label(), out.label()};
    out.place(start);
    if (test) out.skip_unless(test(), labels.end);
    loops_.push_back(labels);
    body();
    out.place(labels.next);
    if (step) step();
    loops_.pop_back();
    out.jump(start);
    out.place(labels.end);
}

void BodyTranslator::for_loop(const ast::ForLoopStatement& statement) {
    for (const ast::Expression* start : statement.initializers) {
        perform(*start);
        const auto* first = start->as_if<ast::AssignmentExpression>();
        const auto* counter = first == nullptr ? nullptr : first->left().as_if<ast::NamedValueExpression>();
        if (counter != nullptr && ModuleTranslator::is_static(counter->symbol))
            module.module.variables[module.variable(counter->symbol, start->sourceRange.start())].is_scratch = true;
    }
    skip_clearing(statement);
    const auto test = [&] {
        return statement.stopExpr != nullptr ? condition(*statement.stopExpr) : out.constant(1, 1);
    };
    loop(
        test, [&] { this->statement(statement.body); },
        [&] {
            for (const ast::Expression* step : statement.steps) perform(*step);
        });
}

/// It counts up, so that the counter stays constant when the count is a signal.
void BodyTranslator::repeat_loop(const ast::RepeatLoopStatement& statement) {
    if (const ast::TimingControl* event = bare_wait(statement.body))
        return wait_for(*event, repetitions(statement.count));
    const ValueId given = statement.count.type->isFloating() ? repetitions(statement.count) : value(statement.count);
    const std::uint32_t width = out.width(given) + 2;
    const ValueId count = out.resize(given, width, statement.count.type->isSigned());
    const std::uint32_t done = out.local(width);
    out.store(done, out.constant(width, 0));
    const auto step = [&] {
        const ValueId before = out.load(done, width);
        out.store(done, out.operate(Op::add, before, out.constant(width, 1)));
    };
    loop([&] { return out.operate(Op::signed_less, out.load(done, width), count); },
         [&] { this->statement(statement.body); }, step);
}

/// `break` leaves all of its dimensions.
void BodyTranslator::foreach_loop(const ast::ForeachLoopStatement& statement, std::size_t dimension) {
    const auto counts = [](const auto& each) { return each.loopVar != nullptr; };
    if (std::ranges::none_of(statement.loopDims, counts)) return;
    if (dimension == statement.loopDims.size()) return this->statement(statement.body);
    const auto& [range, counter] = statement.loopDims[dimension];
    if (counter == nullptr) return foreach_loop(statement, dimension + 1);
    if (!range) return foreach_container(statement, dimension);
    const Target index = target(*counter);
    const auto number = [&](std::int64_t value) { return out.constant(word_bits, static_cast<std::uint64_t>(value)); };
    const bool is_inner = std::ranges::any_of(statement.loopDims.first(dimension), counts);
    store(index, number(range->left));
    if (statement.loopDims.size() == 1)
        skip_clearing(statement.body, *counter, range->right, range->left < range->right);
    const auto body = [&] {
        const Label own_end = loops_.back().end;
        if (is_inner) loops_.back().end = loops_[loops_.size() - 2].end;
        foreach_loop(statement, dimension + 1);
        loops_.back().end = own_end;
    };
    loop({}, body, [&, &bounds = *range] {
        const ValueId now = load(index);
        out.skip_unless(out.invert(out.operate(Op::equal, now, number(bounds.right))), loops_.back().end);
        store(index, out.operate(Op::add, now, number(bounds.left < bounds.right ? 1 : -1)));
    });
}

process::Function BodyTranslator::finish(process::Exit::Kind last) && {
    if (!ends_.empty() && subroutine_->subroutineKind == ast::SubroutineKind::Task)
        add_scope(*subroutine_, 0, out.block_of(ends_[0].second));
    return std::move(out).finish(last);
}

} // namespace replay
