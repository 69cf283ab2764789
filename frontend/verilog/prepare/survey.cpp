#include "frontend/verilog/prepare/survey.hpp"

#include "frontend/verilog/prepare/assertions.hpp"
#include "frontend/verilog/prepare/assignments.hpp"
#include "frontend/verilog/prepare/declarations.hpp"
#include "frontend/verilog/prepare/functions.hpp"
#include "frontend/verilog/prepare/loops.hpp"
#include "frontend/verilog/prepare/memory_files.hpp"
#include "frontend/verilog/prepare/processes.hpp"

#include <slang/ast/TimingControl.h>
#include <slang/ast/expressions/AssignmentExpressions.h>
#include <slang/ast/expressions/MiscExpressions.h>
#include <slang/ast/expressions/OperatorExpressions.h>
#include <slang/ast/expressions/SelectExpressions.h>
#include <slang/ast/statements/ConditionalStatements.h>
#include <slang/ast/statements/LoopStatements.h>
#include <slang/ast/symbols/CompilationUnitSymbols.h>
#include <slang/ast/symbols/InstanceSymbols.h>
#include <slang/ast/symbols/MemberSymbols.h>
#include <slang/ast/symbols/SubroutineSymbols.h>
#include <slang/ast/symbols/VariableSymbols.h>
#include <slang/ast/types/Type.h>

namespace replay {
namespace {

using ast::StatementKind;
using ast::SymbolKind;

constexpr std::string_view timing_refusal =
    "delays and waits cannot be simulated; drive clocks and resets from sim.toml, and count cycles in a clocked block";

std::string_view statement_refusal(StatementKind kind) {
    switch (kind) {
    case StatementKind::Timed:
    case StatementKind::Wait:
    case StatementKind::WaitFork:
    case StatementKind::WaitOrder:
    case StatementKind::ForeverLoop: return timing_refusal;
    case StatementKind::EventTrigger:
        return "named events cannot be simulated; use a signal that a clocked block tests";
    case StatementKind::ProceduralAssign:
    case StatementKind::ProceduralDeassign:
        return "force, release and procedural assign cannot be simulated; use a multiplexer, or --inject to flip a bit";

    default: return {};
    }
}

std::string_view type_refusal(const ast::Type& type) {
    if (type.isFloating()) return "real numbers can be used only in constants; use fixed-point integers";
    if (type.isClass())
        return "classes cannot be simulated; write the testbench as a clocked module, or replay its VCD";
    if (type.isString() || type.isDynamicallySizedArray())
        return "strings, queues and dynamic arrays cannot be simulated; use a vector or a fixed array";
    return {};
}

class Survey {
public:
    explicit Survey(Rewrite& rewrite) : rewrite_(rewrite) {}

    void run() {
        walk_(rewrite_.design.top());
        declarations_.finish();
    }

private:
    bool on_symbol(const ast::Symbol& symbol) {
        if (symbol.isScope() && symbol.as<ast::Scope>().isUninstantiated()) return false;
        declarations_.add(symbol);
        if (has_delay(symbol)) warn_of_delay(symbol.location);
        if (const auto* body = symbol.as_if<ast::InstanceBodySymbol>();
            body != nullptr && body->getDefinition().unconnectedDrive == ast::UnconnectedDrive::Pull1)
            rewrite_.refuse(body->getDefinition().location,
                            "`unconnected_drive pull1 cannot be simulated; connect the inputs");
        switch (symbol.kind) {
        case SymbolKind::ProceduralBlock: on_process(symbol.as<ast::ProceduralBlockSymbol>()); return false;
        case SymbolKind::Variable:
            return type_refusal(symbol.as<ast::ValueSymbol>().getType()).empty() && !is_dropped(symbol);
        case SymbolKind::CheckerInstance:
            rewrite_.refuse(symbol.location, "a checker cannot be simulated; make it a module");
        case SymbolKind::CovergroupType:
            rewrite_.refuse(symbol.location, "covergroups cannot be simulated; use cover statements");
        case SymbolKind::Net:
        case SymbolKind::ContinuousAssign:
        case SymbolKind::Instance:
        case SymbolKind::InstanceArray:
        case SymbolKind::InstanceBody:
        case SymbolKind::PrimitiveInstance:
        case SymbolKind::GenerateBlock:
        case SymbolKind::GenerateBlockArray:
        case SymbolKind::StatementBlock: return true;
        default: return false;
        }
    }

    bool is_dropped(const ast::Symbol& variable) const {
        const auto* declarator =
            variable.getSyntax() == nullptr ? nullptr : variable.getSyntax()->as_if<syntax::DeclaratorSyntax>();
        return declarator != nullptr && rewrite_.replacements.contains(declarator->initializer);
    }

    static bool has_delay(const ast::Symbol& symbol) {
        if (const auto* assign = symbol.as_if<ast::ContinuousAssignSymbol>()) return assign->getDelay() != nullptr;
        if (const auto* net = symbol.as_if<ast::NetSymbol>()) return net->getDelay() != nullptr;
        if (const auto* gate = symbol.as_if<ast::PrimitiveInstanceSymbol>()) return gate->getDelay() != nullptr;
        return symbol.kind == SymbolKind::SpecifyBlock;
    }

    void warn_of_delay(slang::SourceLocation location) { rewrite_.warn(location, "this delay is ignored"); }

    void on_process(const ast::ProceduralBlockSymbol& process) {
        if (process.procedureKind == ast::ProceduralBlockKind::Final) {
            rewrite_.warn(process.location, "a final block never runs; print before $finish instead");
            rewrite_.replacements[process.getSyntax()] = ";";
            return;
        }
        process_ = &process;
        scope_ = process.getParentScope();
        called_.clear();
        const ast::Statement* body = &process.getBody();
        const auto* timed = body->as_if<ast::TimedStatement>();
        if (timed != nullptr && !in_initial() && timed->timing.kind != ast::TimingControlKind::Delay) {
            rewrite_process(rewrite_, process, *timed);
            body = &timed->stmt;
        }
        if (!in_initial() && !process.isFromAssertion) rewrite_assignments(rewrite_, *body);
        walk_(*body);
        process_ = nullptr;
    }

    bool in_initial() const {
        return process_ != nullptr && process_->procedureKind == ast::ProceduralBlockKind::Initial;
    }

    /// `#0` only lets the other initial blocks go first. Generated code is full of it.
    bool is_empty_delay(const ast::Statement& statement) const {
        const auto* timed = statement.as_if<ast::TimedStatement>();
        const auto* delay = timed == nullptr ? nullptr : timed->timing.as_if<ast::DelayControl>();
        return delay != nullptr && in_initial() && rewrite_.integer(delay->expr) == 0;
    }

    bool on_statement(const ast::Statement& statement) {
        if (is_empty_delay(statement)) return true;
        if (const std::string_view refusal = statement_refusal(statement.kind); !refusal.empty())
            rewrite_.refuse(statement.sourceRange.start(), refusal);
        switch (statement.kind) {
        case StatementKind::Block: on_block(statement.as<ast::BlockStatement>()); return false;
        case StatementKind::Conditional: return on_if(statement.as<ast::ConditionalStatement>());
        case StatementKind::Case: return on_case(statement.as<ast::CaseStatement>());
        case StatementKind::ExpressionStatement: return on_task(statement.as<ast::ExpressionStatement>());
        case StatementKind::ForLoop: return on_for(statement.as<ast::ForLoopStatement>());
        case StatementKind::Disable: rewrite_disable(rewrite_, statement.as<ast::DisableStatement>()); return false;
        case StatementKind::ImmediateAssertion:
        case StatementKind::ConcurrentAssertion: {
            const std::string outer = std::exchange(assertion_, assertion_name(statement));
            rewrite_assertion(rewrite_, walk_, *scope_, statement);
            assertion_ = outer;
            return false;
        }
        default: rewrite_loop(rewrite_, statement); return true;
        }
    }

    void on_block(const ast::BlockStatement& block) {
        if (block.blockKind != ast::StatementBlockKind::Sequential)
            rewrite_.refuse(block.sourceRange.start(),
                            "fork cannot be simulated; use one clocked block for each thread");
        const ast::Scope* outer = scope_;
        if (block.blockSymbol != nullptr) scope_ = block.blockSymbol;
        walk_(block.body);
        scope_ = outer;
    }

    std::optional<bool> truth(const ast::Expression& condition) const {
        if (const auto* call = condition.as_if<ast::CallExpression>();
            call != nullptr && call->getSubroutineName().ends_with("$plusargs"))
            return false;
        if (const auto* unary = condition.as_if<ast::UnaryExpression>();
            unary != nullptr && unary->op == ast::UnaryOperator::LogicalNot) {
            const auto operand = truth(unary->operand());
            return operand ? std::optional(!*operand) : operand;
        }
        const slang::ConstantValue value = rewrite_.constant(condition);
        return value ? std::optional(value.isTrue()) : std::nullopt;
    }

    /// Yosys does not look at a branch that can never be taken either.
    bool on_if(const ast::ConditionalStatement& statement) {
        const auto taken = truth(*statement.conditions[0].expr);
        if (!taken) return true;
        walk_(*statement.conditions[0].expr);
        if (const ast::Statement* branch = *taken ? &statement.ifTrue : statement.ifFalse) walk_(*branch);
        return false;
    }

    /// Nor at an arm whose only label is a constant that cannot match.
    bool on_case(const ast::CaseStatement& statement) {
        const slang::ConstantValue value = rewrite_.constant(statement.expr);
        if (!value.isInteger() || value.hasUnknown()) return true;
        for (const auto& item : statement.items) {
            const slang::ConstantValue label =
                item.expressions.size() == 1 ? rewrite_.constant(*item.expressions[0]) : nullptr;
            const bool is_plain = statement.condition != ast::CaseStatementCondition::Inside;
            if (is_plain && label.isInteger() && !label.hasUnknown() && label != value) continue;
            for (const ast::Expression* expression : item.expressions) walk_(*expression);
            walk_(*item.stmt);
        }
        if (statement.defaultCase != nullptr) walk_(*statement.defaultCase);
        return false;
    }

    bool on_for(const ast::ForLoopStatement& loop) {
        for (const ast::Expression* start : loop.initializers)
            if (const auto* assignment = start->as_if<ast::AssignmentExpression>())
                for (const ast::Symbol* variable : written_symbols(assignment->left()))
                    declarations_.add_loop_variable(*variable);
        return !in_initial() || !loads_.rewrite_fill(loop, *scope_);
    }

    /// Yosys can step a variable, but not a part of one at a variable index.
    void on_step(const ast::UnaryExpression& step) {
        const bool is_up = step.op == ast::UnaryOperator::Preincrement || step.op == ast::UnaryOperator::Postincrement;
        const bool is_down =
            step.op == ast::UnaryOperator::Predecrement || step.op == ast::UnaryOperator::Postdecrement;
        if (is_up || is_down) rewrite_.replacements[step.syntax] = {step.operand(), is_up ? "+= 1" : "-= 1"};
    }

    bool on_task(const ast::ExpressionStatement& statement) {
        if (const auto* step = statement.expr.as_if<ast::UnaryExpression>()) on_step(*step);
        const auto* call = as_written(statement.expr).as_if<ast::CallExpression>();
        if (call == nullptr || !call->isSystemCall()) return true;
        const std::string_view name = call->getSubroutineName();
        const slang::SourceLocation location = call->sourceRange.start();
        if (printing_.rewrite(*call, *statement.syntax, assertion_)) return false;
        if (name == "$readmemh" || name == "$readmemb") {
            memory_files_.rewrite(*call, *statement.syntax, file_name(as_written(*call->arguments()[0])), in_initial());
            return false;
        }
        if (!name.starts_with('$')) return true; // A method, whose subject is refused.
        if (name.starts_with("$monitor"))
            rewrite_.refuse(location, "$monitor cannot be simulated; use `always @* $display(...)`");
        if (name.starts_with("$dump"))
            rewrite_.warn(location, "waveform tasks are ignored; use `replay wave`");
        else if (name.ends_with("$plusargs"))
            rewrite_system_function(rewrite_, *call);
        else if (name != "$timeformat" && name != "$fflush")
            rewrite_.refuse(location, std::format("{} cannot be simulated; leave it out with `ifdef", name));
        rewrite_.replacements[statement.syntax] = ";";
        return false;
    }

    /// A constant, or a variable that was last given one.
    std::string file_name(const ast::Expression& name) const {
        const ast::Expression* value = &name;
        if (const auto* variable = name.as_if<ast::NamedValueExpression>();
            variable != nullptr && variable->symbol.kind == SymbolKind::Variable) {
            const auto last = last_values_.find(&variable->symbol);
            value = last == last_values_.end() ? variable->symbol.getInitializer() : last->second;
        }
        const slang::ConstantValue text = value == nullptr ? nullptr : rewrite_.constant(*value);
        if (!text)
            rewrite_.refuse(name.sourceRange.start(),
                            "the name of a memory file must be constant; make it a parameter");
        return text.convertToStr().str();
    }

    bool on_expression(const ast::Expression& expression) {
        const auto* call = expression.as_if<ast::CallExpression>();
        const std::string_view refusal = type_refusal(*expression.type);
        if (call != nullptr && !call->isSystemCall() && reported_.insert(std::get<0>(call->subroutine)).second)
            report_kept_variables(rewrite_, *std::get<0>(call->subroutine));
        const bool is_value_call = call != nullptr && !call->type->isVoid();
        if ((is_value_call || !refusal.empty()) && rewrite_.constant(expression)) return false;
        if (!refusal.empty()) rewrite_.refuse(expression.sourceRange.start(), refusal);
        if (call != nullptr) return call->isSystemCall() ? rewrite_system_function(rewrite_, *call) : on_call(*call);
        if (const auto* assignment = expression.as_if<ast::AssignmentExpression>()) on_assignment(*assignment);
        if (const auto* select = expression.as_if<ast::ElementSelectExpression>()) on_select(*select);
        return true;
    }

    bool on_call(const ast::CallExpression& call) {
        const ast::SubroutineSymbol& callee = *std::get<0>(call.subroutine);
        if (callee.flags.has(ast::MethodFlags::DPIImport))
            rewrite_.refuse(call.sourceRange.start(), "DPI cannot be simulated; write the function in SystemVerilog");
        if (callee.getParentScope()->asSymbol().kind == SymbolKind::ClassType)
            rewrite_.refuse(call.sourceRange.start(),
                            type_refusal(callee.getParentScope()->asSymbol().as<ast::Type>()));
        if (!called_.insert(&callee).second) return true;
        const ast::Scope* outer = std::exchange(scope_, &callee);
        walk_(callee.getBody());
        scope_ = outer;
        make_automatic(rewrite_, callee);
        return true;
    }

    void on_assignment(const ast::AssignmentExpression& assignment) {
        if (assignment.timingControl != nullptr) {
            if (assignment.timingControl->kind != ast::TimingControlKind::Delay || in_initial())
                rewrite_.refuse(assignment.sourceRange.start(), timing_refusal);
            warn_of_delay(assignment.sourceRange.start());
        }
        if (process_ == nullptr) return;
        if (!in_initial()) {
            for (const ast::Symbol* variable : written_symbols(assignment.left()))
                declarations_.add_write(*variable, process_, !assignment.isNonBlocking());
            return;
        }
        last_values_[assignment.left().getSymbolReference()] = &assignment.right();
        if (!assignment.isNonBlocking()) return;
        const auto& source = assignment.syntax->as<syntax::BinaryExpressionSyntax>();
        rewrite_.replacements[&source] = {*source.left, "=", *source.right};
    }

    /// Yosys forgets that a memory's address is signed.
    void on_select(const ast::ElementSelectExpression& select) {
        const ast::Type& index = *select.selector().type;
        if (select.value().type->isUnpackedArray() && index.isSigned() && index.getBitWidth() < word_bits)
            rewrite_.wrap(*as_written(select.selector()).syntax, "int'($signed(", "))");
    }

    Rewrite& rewrite_;
    Walk walk_{[this](const ast::Symbol& node) { return on_symbol(node); },
               [this](const ast::Statement& node) { return on_statement(node); },
               [this](const ast::Expression& node) { return on_expression(node); }};
    Declarations declarations_{rewrite_};
    PrintingTasks printing_{rewrite_, walk_};
    BulkLoads loads_{rewrite_};
    MemoryFiles memory_files_{rewrite_, loads_};
    const ast::ProceduralBlockSymbol* process_ = nullptr;
    const ast::Scope* scope_ = nullptr;
    std::string assertion_;
    std::set<const ast::SubroutineSymbol*> called_;
    std::set<const ast::SubroutineSymbol*> reported_;
    std::unordered_map<const ast::Symbol*, const ast::Expression*> last_values_;
};

} // namespace

void survey_design(Rewrite& rewrite) { Survey(rewrite).run(); }

} // namespace replay
