// `fork` and `disable`.
#include "frontend/verilog/prepare/body_translator.hpp"

#include <algorithm>

namespace replay {
namespace {

struct ConcurrencyFinder : ast::ASTVisitor<ConcurrencyFinder, ast::VisitFlags::Statements | ast::VisitFlags::Bad> {
    Concurrency found;
    std::set<const ast::SubroutineSymbol*> seen;

    void handle(const ast::BlockStatement& block) {
        found.forks |= block.blockKind != ast::StatementBlockKind::Sequential;
        visitDefault(block);
    }
    void handle(const ast::InvalidStatement& statement) {
        if (statement.child != nullptr) statement.child->visit(*this);
    }
    void handle(const ast::ExpressionStatement& statement) {
        if (const auto* assignment = statement.expr.as_if<ast::AssignmentExpression>())
            found.waits |= assignment->timingControl != nullptr && assignment->isBlocking();
        const auto* call = statement.expr.as_if<ast::CallExpression>();
        if (call == nullptr || call->isSystemCall()) return;
        if (const ast::SubroutineSymbol* callee = std::get<0>(call->subroutine); seen.insert(callee).second)
            callee->getBody().visit(*this);
    }
    void handle(const ast::ProceduralAssignStatement& /*statement*/) { found.forces = true; }
    template <std::derived_from<ast::Statement> Statement>
    void handle(const Statement& statement) {
        using Kind = ast::StatementKind;
        const Kind kind = statement.kind;
        found.waits |= kind == Kind::Timed || kind == Kind::Wait || kind == Kind::WaitFork || kind == Kind::WaitOrder;
        if constexpr (std::same_as<Statement, ast::ConcurrentAssertionStatement>)
            found.waits |= statement.assertionKind == ast::AssertionKind::Expect;
        visitDefault(statement);
    }
};

} // namespace

Concurrency concurrency_of(const ast::Statement& statement) {
    ConcurrencyFinder finder;
    statement.visit(finder);
    return finder.found;
}

ModuleTranslator::Demands ModuleTranslator::demands(const process::Function& function, process::BlockId first,
                                                    std::size_t end) {
    using process::Code;
    Demands all;
    for (std::size_t block = first; block < std::min(end, function.blocks.size()); ++block) {
        const process::Exit::Kind kind = function.blocks[block].exit.kind;
        all.can_be_disabled |= kind != process::Exit::Kind::branch && kind < process::Exit::Kind::again;
    }
    const auto start_of = [&](std::size_t block) -> std::size_t {
        return block == 0                       ? 0
               : block > function.blocks.size() ? function.instructions.size()
                                                : function.blocks[block - 1].end;
    };
    for (std::size_t id = start_of(first); id < start_of(end); ++id) {
        const process::Instruction& instruction = function.instructions[id];
        const Code code = instruction.code;
        all.can_be_disabled |= code == Code::fork || code == Code::disable;
        all.needs_machine |=
            code > Code::builtin || (code == Code::builtin && !instruction.is_signed) || code == Code::format;
        if (code >= Code::past && code <= Code::after_edge) {
            all.needs_logic = true;
            all.needs_machine |= design.is_for_machine(instruction.origin);
        }
        if (code != Code::call) continue;
        const std::uint32_t index = function.calls[instruction.index].function;
        const process::Function& callee = module.functions[index];
        // A call of what is still being translated is recursive. It may turn out to wait.
        all.can_be_disabled |= callee.blocks.empty() && tasks_.contains(index);
        if (callee.blocks.empty()) continue;
        if (demands_.try_emplace(index).second) demands_[index] = demands(callee, 0, callee.blocks.size());
        all.can_be_disabled |= demands_[index].can_be_disabled;
        all.needs_machine |= demands_[index].needs_machine;
    }
    all.needs_machine |= all.can_be_disabled;
    return all;
}

void BodyTranslator::spawn(Kinship kinship, std::vector<ValueId> arguments,
                           const std::function<void(BodyTranslator&, std::span<const ValueId>)>& fill) {
    using Root = process::Place::Root;
    BodyTranslator child(module, *scope_);
    child.out.origin = out.origin;
    child.subroutine_ = subroutine_;
    child.edges_ = edges_;
    child.assertion_ = assertion_;
    child.control_ = control_;
    child.is_forked_ = true;
    child.in_machine = true;
    child.clock = clock;
    // All automatic variables are offered, and those that it uses are then numbered in that order.
    std::vector<process::Place> offered;
    for (const auto& [symbol, place] : own_) {
        const auto number = static_cast<std::uint32_t>(offered.size());
        child.own_[symbol] =
            place.root == Root::variable && place.steps.empty() ? place : process::Place{Root::reference, number};
        offered.push_back(place);
    }
    std::vector<ValueId> passed;
    for (const ValueId each : arguments)
        passed.push_back(
            child.out.add(process::Code::argument, out.width(each), {}, static_cast<std::uint32_t>(passed.size())));
    if (kinship != Kinship::detached) {
        child.forked_in_ = forked_in_;
        for (const auto& [symbol, end] : ends_) child.forked_in_.push_back(&symbol->as<ast::Scope>());
    }
    child.attempt([&] { fill(child, passed); });
    // Disabling one of those ends it, even if the thread that forked it has ended.
    const process::BlockId last = child.out.start_block();
    for (const ast::Scope* scope : child.forked_in_) child.add_scope(*scope, 0, last);
    has_refusal = true;

    process::Call site{.is_detached = kinship == Kinship::detached};
    std::map<std::uint32_t, std::uint32_t> numbers;
    for (process::Place& place : child.out.function.places) {
        if (place.root != Root::reference) continue;
        const auto [entry, is_new] = numbers.try_emplace(place.index, static_cast<std::uint32_t>(numbers.size()));
        if (is_new) site.references.push_back(out.place(offered[place.index]));
        place.index = entry->second;
    }
    site.function = module.add_function(std::move(child).finish(process::Exit::Kind::stop));
    out.function.calls.push_back(std::move(site));
    out.add({.code = process::Code::fork,
             .is_signed = kinship == Kinship::first_child,
             .index = static_cast<std::uint32_t>(out.function.calls.size() - 1),
             .operands = std::move(arguments)});
}

void BodyTranslator::fork_statement(const ast::BlockStatement& block) {
    const Scoped origin(out.origin, design.origin(block.sourceRange.start()));
    const ast::Statement* only = &block.body;
    const auto* list = only->as_if<ast::StatementList>();
    std::uint32_t threads = 0;
    for (const ast::Statement* branch : list != nullptr ? list->list : std::span(&only, 1)) {
        if (branch->kind == ast::StatementKind::VariableDeclaration)
            statement(*branch);
        else
            spawn(threads++ == 0 ? Kinship::first_child : Kinship::next_child, {},
                  [&](BodyTranslator& body, auto) { body.statement(*branch); });
    }
    if (threads == 0 || block.blockKind == ast::StatementBlockKind::JoinNone) return;
    out.suspend({.kind = process::Exit::Kind::join,
                 .number = block.blockKind == ast::StatementBlockKind::JoinAny ? 1 : threads});
}

void BodyTranslator::named_block(const ast::BlockStatement& block, const std::function<void()>& body) {
    const process::BlockId first = out.start_block();
    const Label end = out.label();
    ends_.emplace_back(block.blockSymbol, end);
    body();
    out.place(end);
    ends_.pop_back();
    add_scope(*block.blockSymbol, first, out.block_of(end));
}

void BodyTranslator::add_scope(const ast::Scope& scope, process::BlockId first, process::BlockId end) {
    if (module.demands(out.function, first, end).can_be_disabled)
        out.function.scopes.push_back({module.add_message({}, scope), first, end});
}

void BodyTranslator::disable(const ast::DisableStatement& statement) {
    const slang::SourceLocation location = statement.sourceRange.start();
    const ast::Symbol* target = statement.target.getSymbolReference();
    if (target == nullptr) throw Untranslatable{location};
    if (std::ranges::count(ends_, target, &std::pair<const ast::Symbol*, Label>::first) != 0) {
        const auto* block = target->as_if<ast::StatementBlockSymbol>();
        const ast::Statement* body = block != nullptr ? block->tryGetStatement() : &subroutine_->getBody();
        const Concurrency within = body != nullptr ? concurrency_of(*body) : Concurrency();
        const bool is_shared = within.waits && (subroutine_ != nullptr || is_forked_);
        if (!within.forks && !is_shared) return leave(target, location);
    }
    out.add(process::Code::disable, 0, {}, module.add_message({}, target->as<ast::Scope>()));
}

} // namespace replay
