// The processes of a module: initial values, and procedural blocks.
#include "frontend/verilog/prepare/body_translator.hpp"

#include <slang/syntax/AllSyntax.h>

namespace replay {
namespace {

using ProcessKind = process::Process::Kind;

/// Whether the body of a loop has a `break` or a `continue` of that loop. Under a harness, `$finish` is a `break`.
bool leaves_turn(const ast::Statement& body, bool has_harness) {
    struct Finder : ast::ASTVisitor<Finder, ast::VisitFlags::Statements> {
        bool found = false;
        bool finishes = false;

        void handle(const ast::ExpressionStatement& statement) {
            const auto* call = statement.expr.as_if<ast::CallExpression>();
            finishes |= call != nullptr && call->getSubroutineName() == "$finish";
        }
        void handle(const ast::BreakStatement& /*statement*/) { found = true; }
        void handle(const ast::ContinueStatement& /*statement*/) { found = true; }
        void handle(const ast::ForLoopStatement& /*inner*/) {}
        void handle(const ast::ForeachLoopStatement& /*inner*/) {}
        void handle(const ast::WhileLoopStatement& /*inner*/) {}
        void handle(const ast::DoWhileLoopStatement& /*inner*/) {}
        void handle(const ast::RepeatLoopStatement& /*inner*/) {}
        void handle(const ast::ForeverLoopStatement& /*inner*/) {}
    } finder;
    body.visit(finder);
    return finder.found || (has_harness && finder.finishes);
}

/// Whether a block starts with `@*`, and names more variables than its translation does. Parameters rule out branches.
bool lists_more(const ast::Statement& statement, const process::Function& function) {
    const auto* timed = unwrapped(statement).as_if<ast::TimedStatement>();
    if (timed == nullptr || timed->timing.kind != ast::TimingControlKind::ImplicitEvent) return false;
    std::set<const ast::Symbol*> named;
    timed->stmt.visit(
        ast::makeVisitor([&](auto& /*visitor*/, const std::derived_from<ast::ValueExpressionBase> auto& name) {
            const ast::ValueSymbol& symbol = name.symbol;
            if (symbol.kind == ast::SymbolKind::Net || symbol.kind == ast::SymbolKind::ModportPort ||
                (symbol.kind == ast::SymbolKind::Variable && ModuleTranslator::is_static(symbol)))
                named.insert(&symbol);
        }));
    std::set<std::uint32_t> kept;
    for (const process::Instruction& each : function.instructions)
        if (each.code >= process::Code::load && each.code <= process::Code::defer &&
            function.places[each.index].root == process::Place::Root::variable)
            kept.insert(function.places[each.index].index);
    return named.size() > kept.size();
}

} // namespace

void ModuleTranslator::add_initializer(const ast::ValueSymbol& variable, const ast::Expression* value) {
    if (value == nullptr && variable.kind == ast::SymbolKind::Variable && starts_with_handles(variable.getType()))
        return add_process({.kind = ProcessKind::initializer}, variable, [&](BodyTranslator& body) {
            body.assign(variable, body.initial_value(variable.getType()));
        });
    if (value == nullptr || (!design.needs_storage(variable) && design.constant(*value))) return;
    if (variable.getType().isEvent()) {
        const auto* other = value->as_if<ast::ValueExpressionBase>();
        if (other == nullptr) throw Untranslatable{variable.location, std::string(event_refusal)};
        return module.aliases.push_back(
            {{this->variable(variable, variable.location)}, {this->variable(other->symbol, variable.location)}});
    }
    const ProcessKind kind = variable.kind == ast::SymbolKind::Net ? ProcessKind::continuous : ProcessKind::initializer;
    add_process({.kind = kind}, variable, [&](BodyTranslator& body) {
        if (!body.fill_memory(variable, *value)) body.assign(variable, body.value(*value));
    });
}

void ModuleTranslator::add_block(const ast::ProceduralBlockSymbol& block) {
    const ast::Statement* statement = &block.getBody();
    ProcessKind kind = ProcessKind::always;
    switch (block.procedureKind) {
    case ast::ProceduralBlockKind::Initial: kind = ProcessKind::initial; break;
    case ast::ProceduralBlockKind::Final:
        kind = ProcessKind::final;
        design.has_final_blocks = true;
        break;
    case ast::ProceduralBlockKind::AlwaysComb:
    case ast::ProceduralBlockKind::AlwaysLatch: kind = ProcessKind::combinational; break;
    default: break;
    }
    if (block.getSyntax() != nullptr && block.getSyntax()->kind == syntax::SyntaxKind::ImmediateAssertionMember)
        kind = ProcessKind::combinational;
    const bool in_program = body_->getDefinition().definitionKind == ast::DefinitionKind::Program;
    // `initial forever` is another way to write `always`.
    const ast::Statement* only = statement;
    while (only->kind == ast::StatementKind::Block && only->as<ast::BlockStatement>().blockSymbol == nullptr &&
           only->as<ast::BlockStatement>().blockKind == ast::StatementBlockKind::Sequential)
        only = &only->as<ast::BlockStatement>().body;
    if (const auto* loop = only->as_if<ast::ForeverLoopStatement>();
        loop != nullptr && kind <= ProcessKind::always && !in_program &&
        !leaves_turn(loop->body, process::has_harness(design.design))) {
        statement = &loop->body;
        kind = ProcessKind::always;
    }
    for (const bool in_machine : {false, true}) {
        BodyTranslator body(*this, *block.getParentScope());
        const Origin origin = body.out.origin = design.origin(block.location);
        body.procedure = kind == ProcessKind::always ? statement : nullptr;
        body.is_combinational = kind == ProcessKind::combinational;
        body.in_machine = in_machine || in_program || kind != ProcessKind::always;
        body.statement(*statement);
        if (body.is_idle) return;
        // What it has kept of the past in the way of logic must be kept in the other way.
        const Demands needs = demands(body.out.function, 1, body.out.function.blocks.size() + 1);
        if (!in_machine && needs.needs_logic && needs.needs_machine) continue;
        if (body.procedure != nullptr) body.summarise_first_wait(*statement);
        const bool has_more = lists_more(*statement, body.out.function);
        return add_process({.kind = kind, .origin = origin, .in_program = in_program, .lists_more = has_more},
                           std::move(body));
    }
}

void ModuleTranslator::add_process(process::Process process, const ast::Symbol& where, const Fill& fill) {
    BodyTranslator body(*this, *where.getParentScope());
    body.out.origin = process.origin = design.origin(where.location);
    body.attempt([&] { fill(body); });
    add_process(std::move(process), std::move(body));
}

void ModuleTranslator::add_process(process::Process process, BodyTranslator&& body) {
    process.reset_arrays = std::move(body.reset_arrays);
    const bool repeats = process.kind > ProcessKind::initial && process.kind != ProcessKind::final;
    process.function =
        add_function(std::move(body).finish(repeats ? process::Exit::Kind::again : process::Exit::Kind::stop));
    module.processes.push_back(std::move(process));
}

} // namespace replay
