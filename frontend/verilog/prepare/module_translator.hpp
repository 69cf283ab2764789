#pragma once

#include "frontend/verilog/prepare/design_translator.hpp"

#include <slang/ast/ASTVisitor.h>
#include <slang/ast/EvalContext.h>

namespace replay {

class BodyTranslator;

/// Translates one module body, or else what packages declare, as that comes to be used.
class ModuleTranslator {
public:
    ModuleTranslator(DesignTranslator& design, std::uint32_t index, const ast::InstanceBodySymbol* body,
                     ModuleTranslator* parent)
        : design(design), index(index), body_(body), parent_(parent) {}

    DesignTranslator& design;
    const std::uint32_t index;
    process::Module module;

    void translate();
    /// Whether all its names, and those of its instances, stay within it or lead to packages.
    bool is_closed() const { return reach_ == 0; }
    /// For code that is right for this instance alone.
    void keep_apart();
    /// As `%v` shows it, with `_` between bits. In switches.cpp.
    process::ValueId strength_text(BodyTranslator& reader, const ast::Expression& value);

    /// The index of a net or static variable, wherever it is declared. Throws Untranslatable.
    std::uint32_t variable(const ast::ValueSymbol& symbol, slang::SourceLocation use);
    /// Stands for the variable with that key in the instance that holds the scope.
    std::uint32_t stand_in(process::Variable like, const ast::Scope& scope, const std::string& key);
    /// A variable that the source does not declare. Its name is made unique.
    std::uint32_t add_hidden(std::string name, std::uint32_t width, const Origin& origin);
    std::uint32_t add_hidden_event(std::string name, const Origin& origin);
    void set_start(std::uint32_t variable, process::Constant value);
    void add_process(process::Process process, BodyTranslator&& body);
    /// The variable that stands for the event of a clocking block, which is then in use.
    std::uint32_t clocking_event(const ast::ClockingBlockSymbol& block);
    /// Once all modules have been translated.
    void add_used_clockings();
    /// From the number of each callback of properties.sv, in their order, to its function.
    std::vector<std::pair<std::uint32_t, std::uint32_t>> callbacks;
    /// Calls of the stub will go to those.
    void reserve_callbacks(const ast::SubroutineSymbol& stub);
    /// Makes this the nameless module above several roots.
    void add_roots(std::span<const ast::InstanceSymbol* const> roots);

    /// This, or if it is that nameless module, the first below it.
    ModuleTranslator& first_root();

    /// Calls `found`, now or at the end, with the way to the instance that holds a scope, and that instance's module.
    void find_route(const ast::Scope& scope, std::function<void(process::Route, ModuleTranslator&)> found);

    /// One that $assertcontrol can reach.
    struct Assertion {
        std::string scope;
        std::uint32_t kind = 0;
        std::uint32_t directive = 0;
        std::uint32_t flags = 0;            ///< A variable with its ControlBits,
        std::optional<std::uint32_t> check; ///< and one with its number in properties.sv.
    };
    std::vector<Assertion> assertions;
    /// Stands for a variable of the instance there.
    std::uint32_t reach(process::Route route, std::uint32_t target, std::uint32_t width);
    /// Of a scope, down so many levels of instances, or with 0 all. `route` leads here.
    void for_each_assertion(const process::Route& route, std::string_view scope, std::int64_t levels,
                            const std::function<void(const Assertion&, const process::Route&)>& visit);

    struct Demands {
        bool can_be_disabled = false; ///< A thread may be in them when a `disable` runs.
        bool needs_machine = false;
        bool needs_logic = false; ///< They have registers of the past.
    };
    /// Of some blocks, with all that they call. They may include the one that is being written.
    Demands demands(const process::Function& function, process::BlockId first, std::size_t end);

    /// The one-bit variable that $assertoff sets.
    std::uint32_t assertions_off() { return global("$assertoff", 1); }
    /// A hidden variable that all modules share. It starts at 0.
    std::uint32_t global(const std::string& name, std::uint32_t width);
    /// The index of its function.
    std::uint32_t function(const ast::SubroutineSymbol& subroutine);
    std::uint32_t add_function(process::Function function, bool has_refusal = false);
    /// Whether a function, or one that it calls, has a construct that logic cannot run.
    bool has_refusal(std::uint32_t function) const { return refusing_.contains(function); }
    /// Returns its index.
    std::uint32_t add_message(process::Message message, const ast::Scope& scope);
    /// For every declaration. It keeps the lines that give constants their values, so that `bisect` sees them edited.
    void look_at(const ast::Symbol& symbol);
    /// Whether it lasts from one run of its block to the next.
    static bool is_static(const ast::ValueSymbol& symbol);
    /// The value that a variable of this type starts with.
    process::Constant default_value(const ast::Type& type) const;

private:
    using Spans = std::vector<process::Span>; ///< The least significant first.
    using Strengths = std::pair<std::optional<ast::DriveStrength>, std::optional<ast::DriveStrength>>;
    using Fill = std::function<void(BodyTranslator&)>;
    using Source = std::function<process::ValueId(BodyTranslator&)>;
    using Sink = std::function<void(BodyTranslator&, process::ValueId)>;

    struct Clocking {
        std::vector<process::Process> processes;
        bool is_used = false;
    };

    // module_translator.cpp
    void declare_all(const ast::Scope& scope);
    std::uint32_t declare(const ast::ValueSymbol& symbol);
    std::string key_of(const ast::Symbol& symbol);
    std::uint32_t with_key(const std::string& key) const;
    void add_members(const ast::Scope& scope);
    void add_member(const ast::Symbol& member);

    // procedures.cpp
    void add_initializer(const ast::ValueSymbol& variable, const ast::Expression* value);
    void add_block(const ast::ProceduralBlockSymbol& block);
    void add_process(process::Process process, const ast::Symbol& where, const Fill& fill);

    // connections.cpp
    void add_driver(const ast::Symbol& where, const Strengths& strengths, const Fill& fill);
    void add_net(const ast::NetSymbol& net);
    void add_child(const ast::InstanceSymbol& instance);
    void add_instance(const ast::InstanceSymbol& instance);
    void connect(const ast::InstanceSymbol& instance, const ast::Symbol& port, const ast::Expression* outer);
    void leave_open(const ast::InstanceSymbol& instance, const ast::PortSymbol& port);
    void add_checker(const ast::CheckerInstanceSymbol& checker);
    void add_gate(const ast::PrimitiveInstanceSymbol& gate);
    void add_specify_block(const ast::SpecifyBlockSymbol& block);
    /// Nothing unless it is a constant choice of whole bits of nets.
    std::optional<Spans> net_spans(const ast::Expression& expression);
    std::optional<Spans> net_spans(const ast::Symbol& port);
    void add_aliases(Spans inner, Spans outer);

    // switches.cpp
    /// False unless it is a switch between nets, which has no delay on its way.
    bool add_switch(const ast::PrimitiveInstanceSymbol& gate);
    std::optional<process::Span> terminal_bit(const ast::PrimitiveInstanceSymbol& gate, std::size_t index);
    /// Of the last process.
    void set_switch(const process::Switch& passes);

    // delayed_drivers.cpp
    /// Nothing unless all are constant.
    std::optional<std::uint64_t> longest_delay(const ast::TimingControl* timing, const ast::Symbol& where);
    void add_driver(const ast::Symbol& where, const Strengths& strengths, const ast::TimingControl* timing,
                    const Source& source, const Sink& sink);
    bool is_delayed_net(const ast::Symbol& symbol);
    void delay_nets();

    // primitives.cpp
    /// Adds its state, if it has one, and gives its output.
    Source add_primitive(const ast::PrimitiveInstanceSymbol& gate);

    // property_callbacks.cpp
    void dispatch_callbacks();

    // clocking.cpp
    void declare_clocking(const ast::ClockingBlockSymbol& block);
    void add_clocking(const ast::ClockingBlockSymbol& block);

    const ast::InstanceBodySymbol* body_;
    ModuleTranslator* parent_;
    std::uint32_t reach_ = 0; ///< How many levels above it a name leads.
    std::unordered_map<const ast::Symbol*, std::uint32_t> variables_;
    // For other modules, which look variables up by their keys. Nearly all keys are names, and need no copy.
    std::vector<std::uint32_t> in_name_order_;
    std::unordered_map<std::string, std::uint32_t> other_keys_;
    std::unordered_map<std::string, std::uint32_t> name_uses_;
    std::unordered_map<std::string, std::pair<std::uint32_t, ModuleTranslator*>> children_;
    std::unordered_map<const ast::SubroutineSymbol*, std::uint32_t> functions_;
    std::set<std::uint32_t> refusing_;
    std::set<std::uint32_t> tasks_;
    std::map<std::tuple<std::uint32_t, std::vector<std::uint32_t>, std::uint32_t>, std::uint32_t> reached_;
    std::optional<std::uint32_t> dispatcher_;
    std::map<std::uint32_t, Demands> demands_; ///< By function.
    std::vector<const ast::NetSymbol*> delayed_nets_;
    std::map<std::string, Clocking> clockings_;
    std::map<std::string, std::uint32_t> globals_;
};

} // namespace replay
