#pragma once

#include "design/machine/bytecode.hpp"
#include "design/process/writer.hpp"
#include "frontend/verilog/prepare/module_translator.hpp"
#include "frontend/verilog/prepare/tree_queries.hpp"

namespace replay {

inline constexpr std::string_view event_refusal =
    "an event can stand for another only as a port, an input or by its declaration";
inline constexpr std::string_view unseen_x = "this test for x can never find one, as values have two states";

/// Translates the statements and expressions of one process or subroutine. Its members throw Untranslatable.
class BodyTranslator {
public:
    using ValueId = process::ValueId;
    using Label = process::Writer::Label;
    enum class ControlBit : std::uint8_t { off, locked, no_pass_action, no_fail_action, no_vacuous_action };
    /// How many attempts of a property have ended in each way.
    struct Tally {
        ValueId passed;
        ValueId failed;
        ValueId vacuous;
    };
    /// The places that an assignment goes to, each with its width, the least significant first.
    using Target = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

    BodyTranslator(ModuleTranslator& module, const ast::Scope& scope)
        : module(module), design(module.design), out(module.module), scope_(&scope) {}

    ModuleTranslator& module;
    DesignTranslator& design;
    process::Writer out;
    std::vector<std::uint32_t> reset_arrays;
    /// Whether it has a construct that logic cannot run.
    bool has_refusal = false;
    /// Whether variables are read as they were before the process woke.
    bool is_sampling = false;
    /// Of an always block, whose first wait may be that of logic.
    const ast::Statement* procedure = nullptr;
    bool is_combinational = false;
    bool is_procedural = false; ///< It is in a statement, and not in an event control.
    bool is_idle = false;       ///< It has turned out to have nothing to do.
    /// Whether the machine is sure to run it, so that other processes must keep its past.
    bool in_machine = false;
    const ast::TimingControl* clock = nullptr; ///< Of the property that it is in.

    // statements.cpp
    /// If the work throws, a refusal takes the place of what it has written.
    void attempt(const std::function<void()>& work);
    void statement(const ast::Statement& statement);
    process::Function finish(process::Exit::Kind last) &&;

    // waits.cpp
    using Computation = std::function<ValueId(BodyTranslator&)>;
    /// In process::Module::delay_unit.
    ValueId delay(const ast::Expression& amount);
    std::optional<std::uint64_t> constant_delay(const ast::Expression& amount);
    /// While `matters`, if given, is false, the event has no effect on the thread.
    void wait_for(const ast::TimingControl& timing, std::optional<ValueId> times = {}, const Computation& matters = {});
    /// As `wait_for`, but a clocking block stands for its clock.
    void wait_for_clock(const ast::TimingControl& clock);
    void wait_for_change(const std::function<std::vector<ValueId>()>& values,
                         process::Edge edge = process::Edge::change, std::optional<ValueId> times = {});
    void wait_until(const std::function<ValueId()>& holds, std::optional<std::uint32_t> summary = {});
    void yield(machine::Region region);
    /// For the statement of an always block, once that has been translated.
    void summarise_first_wait(const ast::Statement& statement);
    void trigger(std::uint32_t event_place, bool is_nonblocking = false);
    ValueId is_triggered(ValueId event);

    // threads.cpp
    enum class Kinship : std::uint8_t { first_child, next_child, detached };
    /// Forks a thread that runs what `fill` writes. It gets the arguments, and shares the automatic variables.
    void spawn(Kinship kinship, std::vector<ValueId> arguments,
               const std::function<void(BodyTranslator&, std::span<const ValueId>)>& fill);

    // clocking.cpp
    /// The variable or net that a clocking block's output drives.
    process::Place driven_by(const ast::ClockVarSymbol& output);
    const ast::TimingControl& global_clock(slang::SourceLocation use);
    void wait_for_clocking(const ast::ClockingBlockSymbol& block, std::optional<ValueId> times = {});
    /// Until an event of the block, unless this time step has had one.
    void align_with(const ast::ClockingBlockSymbol& block);
    /// Waits for the skew's edge, if it has one. Gives its delay, unless that is none.
    std::optional<ValueId> skew(const ast::ClockingBlockSymbol& block, const ast::ClockingSkew& skew);

    // expressions.cpp
    ValueId value(const ast::Expression& expression);
    /// The same, but its containers may be a variable's own, so it must not be stored.
    ValueId borrowed(const ast::Expression& expression);
    ValueId condition(const ast::Expression& expression);
    /// For an expression whose value, if it has one, is not used.
    void perform(const ast::Expression& expression);

    // folding.cpp
    /// Bad unless it is a constant that has no side effects.
    slang::ConstantValue known(const ast::Expression& expression);

    // streams.cpp
    /// As `value`, but it may be a streaming concatenation.
    ValueId stream(const ast::Expression& expression);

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

    // strings.cpp
    /// Of a string or a vector.
    ValueId string_value(const ast::Expression& expression);
    /// As a vector, which is 0 for a value that has no name.
    ValueId enum_name(const ast::Type& type, ValueId subject);

    // containers.cpp
    using ElementVisitor = std::function<void(ValueId index, ValueId element)>;
    /// A loop over an unpacked array or a string, from left to right.
    void each_element(const ast::Type& array, ValueId whole, const ElementVisitor& visit, bool backwards = false);
    /// The place of a new automatic variable that has the value.
    std::uint32_t temporary(ValueId value);

    // aggregates.cpp
    ValueId member(const ast::Type& owner, ValueId whole, const ast::FieldSymbol& field);
    /// Of a variable that has no initializer.
    ValueId initial_value(const ast::Type& type);

    // places.cpp
    /// Nothing unless it is a variable, or selects of one. `root` is set to that. A queue grows for an element
    /// that `is_written` just after its end.
    std::optional<process::Place> place(const ast::Expression& expression, const ast::ValueSymbol** root = nullptr,
                                        bool is_written = false);
    Target target(const ast::Expression& expression);
    Target target(const ast::ValueSymbol& variable);
    ValueId load(const Target& target);
    /// The value is resized to fit.
    void store(const Target& target, ValueId value, bool is_signed = false);
    void assign(const ast::ValueSymbol& variable, ValueId value);
    /// Assigns to what is connected to an output port or argument.
    void pass_out(const ast::Expression& connection, ValueId value);

    // clearing_loops.cpp
    /// Each is false, and writes nothing, unless the value gives every entry of a large memory the same.
    bool fill_memory(const ast::AssignmentExpression& assignment);
    bool fill_memory(const ast::ValueSymbol& variable, const ast::Expression& value);

    // calls.cpp
    void subroutine(const ast::SubroutineSymbol& subroutine);

    // assertions.cpp
    /// A hidden register, named after an expression or a property.
    ValueId remember(process::Code code, std::vector<ValueId> operands, const std::string& name);

    // property_checks.cpp
    /// For another process, at the same statement.
    BodyTranslator helper() const;

    /// Where the statement is, for %m and the time unit.
    const ast::Scope& scope() const { return *scope_; }
    /// As a power of ten of femtoseconds.
    std::uint32_t time_unit() const { return exponent_of(scope_->getTimeScale().value_or(slang::TimeScale()).base); }

private:
    friend class HostMessages;
    friend class Productions;
    friend class PropertyGraph;

    /// What `return` does in a production of `randsequence`.
    struct ProductionExit {
        Label end;
        Target value;
    };

    using Write = std::function<void(std::uint32_t place, ValueId part)>;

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

    // waits.cpp
    void add_events(const ast::TimingControl& timing, std::vector<process::Event>& events, bool is_clock);
    void wait_for_events(const ast::TimingControl& timing, std::optional<ValueId> times, const Computation& matters,
                         bool is_clock);
    /// A variable that follows the condition, if logic can work that out.
    std::optional<std::uint32_t> summary(const Computation& condition);
    std::optional<std::uint32_t> edge_summary(const ast::TimingControl& timing, const Computation& matters);
    /// 64 bits, and 0 if it is negative.
    ValueId repetitions(const ast::Expression& count);
    /// The event control that is all of a statement, if so.
    static const ast::TimingControl* bare_wait(const ast::Statement& statement);
    void loop_body(const ast::Statement& body, const ast::Expression& goes_on);
    void wait_statement(const ast::WaitStatement& statement);
    void wait_order(const ast::WaitOrderStatement& statement);
    void trigger_statement(const ast::EventTriggerStatement& statement);

    // threads.cpp
    void fork_statement(const ast::BlockStatement& block);
    void named_block(const ast::BlockStatement& block, const std::function<void()>& body);
    void add_scope(const ast::Scope& scope, process::BlockId first, process::BlockId end);
    void disable(const ast::DisableStatement& statement);

    // productions.cpp
    void random_sequence(const ast::RandSequenceStatement& statement);

    // overrides.cpp
    void force(const ast::ProceduralAssignStatement& statement);
    void release(const ast::ProceduralDeassignStatement& statement);
    Target overridden(const ast::Expression& left);

    // timed_assignments.cpp
    static bool is_timed(const ast::AssignmentExpression& expression);
    ValueId timed_assignment(const ast::AssignmentExpression& expression);
    /// Waits in another thread, which is given `count`. It may give a further delay.
    using Postponement = std::function<std::optional<ValueId>(BodyTranslator&, std::optional<ValueId> count)>;
    void assign_later(const ast::Expression& left, ValueId value, std::optional<ValueId> count,
                      const Postponement& wait);
    void drive(const ast::AssignmentExpression& expression, const ast::ClockVarSymbol& output, ValueId value);

    // clearing_loops.cpp. Each comes when the counter has its first value.
    void skip_clearing(const ast::ForLoopStatement& statement);
    /// For a loop that counts by ones as far as `last`.
    void skip_clearing(const ast::Statement& body, const ast::ValueSymbol& counter, std::int64_t last, bool rises);
    ValueId clear(std::uint32_t memory, bool is_nonblocking);
    bool fill_memory(const process::Place& memory, const ast::Expression& value, bool is_nonblocking);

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

    // folding.cpp
    bool looks_constant(const ast::Expression& expression);
    bool has_effects(const ast::Expression& expression) const;

    // expressions.cpp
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
    ValueId is_inside(ValueId value, const ast::Type& type, std::span<const ast::Expression* const> set);
    ValueId truth(ValueId value, const ast::Type& type);

    // reals.cpp
    /// Rounded to a float, if the type is shortreal.
    ValueId in_precision(ValueId real, const ast::Type& type);
    ValueId real_unary(const ast::UnaryExpression& expression);
    ValueId real_binary(const ast::BinaryExpression& expression);
    /// Nothing if it is another function, as for the other members of this form.
    std::optional<ValueId> real_function(const ast::CallExpression& call);

    // strings.cpp
    ValueId string_constant(std::string_view text);
    /// To a string or a vector.
    ValueId from_string(ValueId string, const ast::Type& type);
    ValueId joined_strings(std::span<const ast::Expression* const> parts);
    ValueId repeated_string(const ast::ReplicationExpression& expression);
    ValueId string_method(const ast::CallExpression& call);

    // containers.cpp. Each `array` is unpacked, and may be fixed.
    /// 64 bits, and signed.
    ValueId index_value(const ast::Expression& index);
    ValueId key_value(const ast::Type& array, const ast::Expression& key);
    process::Step element_step(const ast::Type& array, ValueId index);
    ValueId element(const ast::Type& array, ValueId whole, ValueId index);
    std::uint32_t within(std::uint32_t place, const process::Step& step);
    /// For a builtin that writes there.
    ValueId address(std::uint32_t place);
    ValueId size_of(const ast::Type& array, ValueId whole);
    void push(std::uint32_t list, ValueId element);
    /// Drops what lies beyond the bound of a queue that has one.
    void keep_bound(const ast::Type& array, std::uint32_t place);
    ValueId bounded(const ast::Type& queue, ValueId list);
    void count_up(ValueId first, ValueId end, const std::function<void(ValueId)>& body);
    /// A loop() in which `index` takes each index or key.
    void walk(const ast::Type& array, const std::function<ValueId()>& whole, const Target& index,
              const std::function<void()>& body, bool backwards = false);
    void foreach_container(const ast::ForeachLoopStatement& statement, std::size_t dimension);
    /// The first and the last index of a select of a list.
    std::pair<ValueId, ValueId> bounds(const ast::Expression& select);
    process::Step container_step(const ast::ElementSelectExpression& select);
    ValueId list_slice(const ast::RangeSelectExpression& select);
    void put_slice(const ast::RangeSelectExpression& select, ValueId value, const Write& write);
    ValueId dimension_query(const ast::CallExpression& call);

    // aggregates.cpp
    /// A struct, a fixed array or a list of the parts, from left to right.
    ValueId aggregate(const ast::Type& type, std::vector<ValueId> parts);
    ValueId constant_of(const slang::ConstantValue& constant, const ast::Type& type);
    ValueId pattern(const ast::Expression& expression, std::span<const ast::Expression* const> elements);
    ValueId joined_arrays(const ast::ConcatenationExpression& expression);
    ValueId new_array(const ast::NewArrayExpression& expression);
    /// With containers of its own, at every depth.
    ValueId copied(const ast::Type& type, ValueId original);
    ValueId as_list(ValueId array, const ast::Type& type, const ast::Type& element);
    /// To a list or a fixed array.
    ValueId from_list(ValueId list, const ast::Type& type);
    /// As by an assignment.
    ValueId converted(ValueId given, const ast::Type& from, const ast::Type& to);
    ValueId is_less(const ast::Type& type, ValueId a, ValueId b);
    ValueId are_equal(const ast::Type& type, ValueId a, ValueId b);
    ValueId data_comparison(const ast::BinaryExpression& expression);
    /// Whether it equals the set, or if that is an array, one of its elements.
    ValueId is_among(ValueId value, const ast::Type& type, ValueId set, const ast::Type& set_type);

    // array_methods.cpp
    /// The call's `with` clause for an element, or else that element.
    ValueId term(const ast::CallExpression& call, const std::function<ValueId()>& index, ValueId element);
    ValueId reduction(const ast::CallExpression& call, Op op, std::uint32_t width);
    ValueId locator(const ast::CallExpression& call);
    ValueId mapped(const ast::CallExpression& call, std::uint32_t width);
    void reorder(const ast::CallExpression& call);
    ValueId traversal(const ast::CallExpression& call);
    ValueId container_change(const ast::CallExpression& call);
    ValueId array_method(const ast::CallExpression& call, std::uint32_t width);

    // streams.cpp
    struct Unpacking {
        ValueId bits;
        std::uint32_t position; ///< A place, as is the next.
        std::uint32_t spare;    ///< The bits that parts of fixed size do not need.
    };
    void pack(std::uint32_t bits, const ast::Type& type, ValueId value);
    ValueId packed(const ast::Expression& expression);
    Unpacking start_unpacking(ValueId bits, std::uint64_t fixed);
    ValueId unpack(const Unpacking& from, const ast::Type& type);
    void unpack(const Unpacking& from, const ast::Expression& left, const Write& write);
    ValueId stream_as(const ast::Expression& source, const ast::Type& type);
    void stream_into(const ast::Expression& left, const ast::Expression& source, const Write& write);

    // random.cpp
    std::optional<ValueId> random_function(const ast::CallExpression& call);
    void random_case(const ast::RandCaseStatement& statement);

    // file_tasks.cpp
    /// A blocking assignment.
    void set(const ast::Expression& left, ValueId value);
    ValueId open_file(std::vector<ValueId> operands);
    ValueId scan(const ast::CallExpression& call);
    ValueId read_binary(const ast::CallExpression& call);
    std::optional<ValueId> file_function(const ast::CallExpression& call);
    /// The lowest and the highest.
    std::pair<ValueId, ValueId> address_range(const ast::Type& array, std::uint32_t place);
    void load_file(const ast::CallExpression& call);
    void save_file(const ast::CallExpression& call);

    // places.cpp
    process::Place place(const ast::ValueSymbol& variable, slang::SourceLocation use);
    process::Step step(const ast::Expression& select);
    ValueId selected(const ast::Expression& expression, std::uint32_t width);
    ValueId assignment(const ast::AssignmentExpression& expression);
    void put(const ast::Expression& left, ValueId value, const Write& write);
    void put(const Target& target, ValueId value, const Write& write);

    // calls.cpp
    ValueId call(const ast::CallExpression& call);
    /// Its place, and its type.
    std::pair<std::uint32_t, const ast::Type*> open_array(const ast::Expression& actual, bool is_written);
    ValueId system_function(const ast::CallExpression& call, std::uint32_t width);
    ValueId sampled_function(const ast::CallExpression& call);
    ValueId method(const ast::CallExpression& call, std::uint32_t width);
    ValueId cast(const ast::CallExpression& call);

    // system_tasks.cpp
    /// False if it is a function.
    bool system_task(const ast::CallExpression& call);
    bool print(const ast::CallExpression& call);
    ValueId formatted(const ast::CallExpression& call, std::size_t first, std::uint32_t width);
    void monitor(const ast::CallExpression& call, bool to_file,
                 const std::function<void(BodyTranslator&, std::optional<ValueId> file)>& write);
    void print_time_scale(const ast::CallExpression& call);
    void advise_on_waves(const ast::CallExpression& call);
    void set_time_format(const ast::CallExpression& call);

    // assertions.cpp
    void immediate_assertion(const ast::ImmediateAssertionStatement& statement);
    void concurrent_assertion(const ast::ConcurrentAssertionStatement& statement);
    void check_in_logic(const ast::ConcurrentAssertionStatement& statement, bool stands_alone);
    void on_pass(const ast::Statement& assertion, const ast::Statement* action, bool is_cover);
    void on_failure(const ast::Statement& assertion, const ast::Statement* action);

    // assertion_control.cpp
    /// Its index among the module's assertions, if they have flags of their own. The numbers are $assertcontrol's.
    std::optional<std::uint32_t> add_control(std::uint32_t kind, std::uint32_t directive);
    /// For the assertion that it is in, which must have flags.
    ValueId is_allowed(ControlBit bit);
    ValueId assertions_are_on();
    void assertion_control(const ast::CallExpression& call);

    // property_checks.cpp
    /// Null if there is none.
    const ast::TimingControl* inferred_clock() const;
    void check_in_machine(const ast::ConcurrentAssertionStatement& statement, bool stands_alone);
    /// Runs the action blocks so many times.
    void report(const ast::ConcurrentAssertionStatement& statement, const Tally& tally);
    /// The value of an event that each match of the sequence triggers.
    ValueId sequence_event(const ast::Expression& sequence);
    /// `.triggered` or `.matched`.
    ValueId has_triggered(const ast::CallExpression& call);
    ValueId kept_past(const Computation& now, const ast::Expression* gate, std::uint32_t ticks,
                      const ast::TimingControl* event, const ast::CallExpression& call);

    const ast::Scope* scope_;
    const ast::SubroutineSymbol* subroutine_ = nullptr;
    std::unordered_map<const ast::Symbol*, process::Place> own_; ///< Automatic variables and `ref` arguments.
    std::vector<Loop> loops_;
    std::vector<std::pair<const ast::Symbol*, Label>> ends_; ///< Of the blocks and the subroutine that it is in.
    const Target* assigned_ = nullptr;                       ///< The left side of the `+=` that it is in.
    const ast::Expression* indexed_queue_ = nullptr;         ///< Whose last index `$` is.
    std::unordered_map<const ast::Symbol*, std::function<ValueId()>> item_indices_; ///< For `with` clauses.
    std::optional<ValueId> passed_;                                                 ///< What an output is passing out.
    std::vector<const ast::SignalEventControl*> edges_;                             ///< That the process waits for.
    std::string assertion_;                                                         ///< The one whose action it is in.
    bool is_pure_ = false; ///< It is within an expression that has no side effects.
    bool is_resetting_ = false;
    bool is_forked_ = false;
    std::vector<const ast::Scope*> forked_in_; ///< The named blocks and the task round the forks that led to it.
    std::optional<ProductionExit> production_;
    std::optional<std::uint32_t> control_; ///< Of the assertion that it is in.
    std::uint32_t sequence_depth_ = 0;     ///< How deep the sequences lie whose ends it tests.
};

/// calls.cpp: gives the results, which have these widths.
std::vector<process::ValueId> call_function(process::Writer& out, std::uint32_t function,
                                            std::vector<process::ValueId> arguments,
                                            std::initializer_list<std::uint32_t> widths);
/// switches.cpp: whether a MOS switch or a `tran` is on.
process::ValueId conducts(BodyTranslator& body, const ast::PrimitiveInstanceSymbol& gate);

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

} // namespace replay
