#pragma once

#include "design/process/writer.hpp"
#include "frontend/verilog/prepare/module_translator.hpp"

namespace replay {

inline constexpr std::string_view ignored_delay = "this delay is ignored";
inline constexpr std::string_view unseen_x = "this test for x can never find one, as values have two states";

/// Translates the statements and expressions of one process or subroutine. Its members throw Untranslatable.
class BodyTranslator {
public:
    using ValueId = process::ValueId;
    using Label = process::Writer::Label;
    /// The places that an assignment goes to, each with its width, the least significant first.
    using Target = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

    BodyTranslator(ModuleTranslator& module, const ast::Scope& scope)
        : module(module), design(module.design), out(module.module), scope_(&scope) {}

    ModuleTranslator& module;
    DesignTranslator& design;
    process::Writer out;
    std::vector<std::uint32_t> reset_arrays;
    bool has_refusal = false;
    /// Whether variables are read as they were before the process woke.
    bool is_sampling = false;

    // statements.cpp
    /// If the work throws, a refusal takes the place of what it has written.
    void attempt(const std::function<void()>& work);
    void statement(const ast::Statement& statement);
    void wait_for(const ast::TimingControl& timing);

    // expressions.cpp
    ValueId value(const ast::Expression& expression);
    ValueId condition(const ast::Expression& expression);
    /// Bad unless it is a constant that has no side effects.
    slang::ConstantValue known(const ast::Expression& expression);
    /// For an expression whose value, if it has one, is not used.
    void perform(const ast::Expression& expression);

    // reals.cpp
    ValueId builtin(machine::Builtin builtin, std::uint32_t width, std::vector<ValueId> operands = {});
    /// For a small operand of a builtin: a number, a flag or an enumerator.
    template <typename Number>
    ValueId small(Number number) {
        return out.constant(word_bits, static_cast<std::uint32_t>(number));
    }
    ValueId real_constant(double number) { return out.constant(real_bits, std::bit_cast<std::uint64_t>(number)); }
    /// Of any numeric expression, as a double.
    ValueId real_value(const ast::Expression& expression);
    /// The nearest integer.
    ValueId rounded(ValueId real, std::uint32_t width);

    // places.cpp
    /// Nothing unless it is a variable, or selects of one. `root` is set to that.
    std::optional<process::Place> place(const ast::Expression& expression, const ast::ValueSymbol** root = nullptr);
    Target target(const ast::Expression& expression);
    Target target(const ast::ValueSymbol& variable);
    ValueId load(const Target& target);
    /// The value is resized to fit.
    void store(const Target& target, ValueId value, bool is_signed = false);
    void assign(const ast::ValueSymbol& variable, ValueId value) { store(target(variable), value); }
    /// Assigns to what is connected to an output port or argument.
    void pass_out(const ast::Expression& connection, ValueId value);

    // calls.cpp
    void subroutine(const ast::SubroutineSymbol& subroutine);

    // assertions.cpp
    /// A hidden register, named after an expression or a property.
    ValueId remember(process::Code code, std::vector<ValueId> operands, const std::string& name);

    /// Where the statement is, for %m and the time unit.
    const ast::Scope& scope() const { return *scope_; }

private:
    struct Loop {
        Label next;
        Label end;
    };

    // statements.cpp
    void any_statement(const ast::Statement& statement);
    void block(const ast::BlockStatement& block);
    void declaration(const ast::VariableSymbol& variable);
    void leave(const ast::Symbol* scope, slang::SourceLocation location);
    /// Runs `body` while `test` gives true, if there is one, and `step` after each turn.
    void loop(const std::function<ValueId()>& test, const std::function<void()>& body,
              const std::function<void()>& step);
    void for_loop(const ast::ForLoopStatement& statement);
    void repeat_loop(const ast::RepeatLoopStatement& statement);
    void foreach_loop(const ast::ForeachLoopStatement& statement, std::size_t dimension);
    void add_events(const ast::TimingControl& timing, std::vector<process::Event>& events);
    ValueId delay(const ast::Expression& amount);

    // timed_assignments.cpp
    static bool is_timed(const ast::AssignmentExpression& expression);
    ValueId timed_assignment(const ast::AssignmentExpression& expression);

    // clearing_loops.cpp. Each comes when the counter has its first value.
    void skip_clearing(const ast::ForLoopStatement& statement);
    /// For a loop that counts by ones as far as `last`.
    void skip_clearing(const ast::Statement& body, const ast::ValueSymbol& counter, std::int64_t last, bool rises);

    // branches.cpp
    void if_statement(const ast::ConditionalStatement& statement);
    void checked_if(const ast::ConditionalStatement& statement);
    void case_statement(const ast::CaseStatement& statement);
    ValueId item_matches(const ast::CaseStatement& statement, ValueId selector,
                         const ast::CaseStatement::ItemGroup& item);
    /// The first of the arms whose condition holds, and otherwise `last`, which may be null.
    void first_of(std::span<const ValueId> conditions, std::span<const ast::Statement* const> arms,
                  const ast::Statement* last);
    void check_choice(ast::UniquePriorityCheck check, std::string_view keyword, std::span<const ValueId> conditions,
                      bool may_overlap, bool may_miss);

    // expressions.cpp
    bool looks_constant(const ast::Expression& expression);
    bool has_effects(const ast::Expression& expression) const;
    ValueId any_value(const ast::Expression& expression, std::uint32_t width);
    ValueId unary(const ast::UnaryExpression& expression);
    ValueId binary(const ast::BinaryExpression& expression);
    ValueId comparison(const ast::BinaryExpression& expression);
    ValueId logical(const ast::BinaryExpression& expression);
    /// Evaluates only the side that the condition picks.
    ValueId lazily(ValueId condition, std::uint32_t width, const std::function<ValueId()>& if_true,
                   const std::function<ValueId()>& if_false);
    ValueId conditional(const ast::ConditionalExpression& expression, std::uint32_t width);
    ValueId conversion(const ast::ConversionExpression& expression, std::uint32_t width);
    ValueId joined(std::span<const ast::Expression* const> parts);
    ValueId stream(const ast::Expression& expression);
    ValueId is_inside(ValueId value, const ast::Type& type, std::span<const ast::Expression* const> set);

    // places.cpp
    process::Place place(const ast::ValueSymbol& variable, slang::SourceLocation use);
    process::Step step(const ast::Expression& select);
    ValueId selected(const ast::Expression& expression, std::uint32_t width);
    ValueId assignment(const ast::AssignmentExpression& expression);
    void put(const ast::Expression& left, ValueId value, const std::function<void(std::uint32_t, ValueId)>& write);
    void put(const Target& target, ValueId value, const std::function<void(std::uint32_t, ValueId)>& write);

    // calls.cpp
    ValueId call(const ast::CallExpression& call);
    ValueId system_function(const ast::CallExpression& call, std::uint32_t width);
    ValueId sampled_function(const ast::CallExpression& call);
    ValueId method(const ast::CallExpression& call, std::uint32_t width);
    ValueId cast(const ast::CallExpression& call);

    // system_tasks.cpp
    /// False if it is a function.
    bool system_task(const ast::CallExpression& call);
    bool print(const ast::CallExpression& call);
    ValueId formatted(const ast::CallExpression& call, std::size_t first, std::uint32_t width);
    void load_file(const ast::CallExpression& call);
    void set_time_format(const ast::CallExpression& call);

    // assertions.cpp
    void immediate_assertion(const ast::ImmediateAssertionStatement& statement);
    void concurrent_assertion(const ast::ConcurrentAssertionStatement& statement);
    void on_pass(const ast::Statement& assertion, const ast::Statement* action, bool is_cover);
    void on_failure(const ast::Statement& assertion, const ast::Statement* action);
    ValueId assertions_are_on();

    const ast::Scope* scope_;
    const ast::SubroutineSymbol* subroutine_ = nullptr;
    std::unordered_map<const ast::Symbol*, process::Place> own_; ///< Automatic variables and `ref` arguments.
    std::vector<Loop> loops_;
    std::vector<std::pair<const ast::Symbol*, Label>> ends_; ///< Of the blocks and the subroutine that it is in.
    const Target* assigned_ = nullptr;                       ///< The left side of the `+=` that it is in.
    std::optional<ValueId> passed_;                          ///< What an output is passing out.
    std::vector<const ast::SignalEventControl*> edges_;      ///< That the process waits for.
    std::string assertion_;                                  ///< The one whose action it is in.
    bool is_pure_ = false;                                   ///< It is within an expression that has no side effects.
    bool is_resetting_ = false;
};

/// Sets a variable for as long as it lives.
template <typename Value>
class Scoped {
public:
    Scoped(Value& variable, std::type_identity_t<Value> value)
        : variable_(variable), outer_(std::exchange(variable, std::move(value))) {}
    Scoped(const Scoped&) = delete;
    Scoped& operator=(const Scoped&) = delete;
    ~Scoped() { variable_ = std::move(outer_); }

private:
    Value& variable_;
    Value outer_;
};

bool is_sampled_function(std::string_view name);

/// Its tokens with nothing between them, or a digest of those if they are many.
std::string brief_text(const syntax::SyntaxNode* node);

} // namespace replay
