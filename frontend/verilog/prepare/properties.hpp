#pragma once

#include "frontend/verilog/prepare/body_translator.hpp"

namespace replay {

/// Builds the nodes that properties.sv follows, and the callbacks for their tests and match items.
class PropertyGraph {
public:
    using ValueId = process::ValueId;
    using Node = std::uint32_t;

    /// `host` is at the statement. `clock` holds until the property names another, and may be null.
    PropertyGraph(BodyTranslator& host, const ast::TimingControl* clock, slang::SourceLocation location);

    /// With `counts_matches`, it is a sequence, and an attempt passes at each of its matches.
    void build(const ast::AssertionExpr& written, bool counts_matches);
    /// The same for a named sequence.
    void build(const ast::AssertionInstanceExpression& named);

    /// Something that makes the attempts advance.
    struct Clock {
        const ast::TimingControl* event = nullptr;
        const ast::Expression* abort = nullptr; ///< Or else the end of this condition, which may lie between clocks.
        std::optional<std::uint32_t> flag;      ///< If there are several: a variable that says that it has come.
    };

    Node root = 0;
    std::vector<Clock> clocks; ///< The first starts the attempts.
    const ast::Expression* disable = nullptr;
    std::vector<const ast::ValueSymbol*> captured; ///< The host's automatic variables that it reads.
    bool is_strong = false;                        ///< Whether an attempt can fail for being unfinished.
    std::uint32_t depth = 0;                       ///< Of the `.triggered` that it needs to have been worked out.

    /// Whether an attempt that starts now could come to anything.
    ValueId may_start(BodyTranslator& body, bool may_fail) const;
    /// The local variables that an attempt starts with, which are the captured ones.
    ValueId first_variables(BodyTranslator& body);

private:
    using Operator = ast::BinaryAssertionOperator;
    using Expressions = std::vector<const ast::Expression*>;
    using Work = std::function<std::optional<ValueId>(BodyTranslator&)>;

    void finish(Node whole);
    [[noreturn]] void refuse(std::string text) const;

    Node add(std::string_view kind, PropertyNode node);
    /// A test if the work gives a value. Otherwise it may assign the local variables that the expressions name.
    std::uint32_t callback(const Expressions& uses, const Work& work);
    std::uint32_t add_callback(BodyTranslator&& body, ValueId result);
    std::uint32_t first_word(const ast::ValueSymbol& variable);
    ValueId put_variable(BodyTranslator& body, ValueId variables, const ast::ValueSymbol& variable);
    /// In the callback that is being written.
    BodyTranslator::Target use_variable(BodyTranslator& body, const ast::ValueSymbol& variable);
    /// A callback that takes those variables from its second operand.
    std::uint32_t joining(std::span<const ast::ValueSymbol* const> from_right);
    std::uint32_t clock_number();
    std::uint32_t flag_of(Clock& clock);

    Node boolean(std::uint32_t test);
    Node boolean(const ast::Expression& test, bool is_inverted = false);
    Node concat(Node first, Node second);
    Node either(Node left, Node right);
    Node repeat(Node each, ast::SequenceRange range);
    Node idle(ast::SequenceRange range) { return repeat(boolean(0), range); }
    Node with_items(Node matched, std::span<const ast::Expression* const> items);
    Node instance(const ast::AssertionInstanceExpression& named, bool is_property);
    Node simple(const ast::SimpleAssertionExpr& written);
    Node delayed(const ast::SequenceConcatExpr& written);
    Node paired(const ast::BinaryAssertionExpr& written);
    Node sequence(const ast::AssertionExpr& written);

    Node negated(Node property) { return add("NOT", {.a = property}); }
    Node implied(Node cause, Node effect, bool strong = false);
    Node temporal(const ast::UnaryAssertionExpr& written);
    Node until(const ast::BinaryAssertionExpr& written);
    Node binary(const ast::BinaryAssertionExpr& written);
    Node chosen(const ast::CaseAssertionExpr& written);
    Node aborted(const ast::AbortAssertionExpr& written);
    Node property(const ast::AssertionExpr& written);
    /// A clock that it names does not flow out of it.
    Node enclosed(const ast::AssertionExpr& written, bool is_property);

    BodyTranslator& host_;
    ModuleTranslator& module_;
    std::deque<PropertyNode>& nodes_;
    slang::SourceLocation location_;
    const ast::TimingControl* clock_;
    std::vector<std::pair<Node, std::uint32_t>> booleans_; ///< Each with the number of its clock.
    std::map<const ast::ValueSymbol*, std::uint32_t> first_words_;
    std::uint32_t words_ = 0;
    std::vector<const ast::ValueSymbol*> assigned_;
    std::map<const ast::Symbol*, Node> open_; ///< The named properties that it is within.
    ValueId variables_ = 0;                   ///< Of the callback that is being written, as are the next.
    std::vector<const ast::ValueSymbol*> in_use_;
    bool has_calls_ = false;
};

/// Calls a function of properties.sv. Returns its results, which must have these widths.
std::vector<process::ValueId> call_follower(BodyTranslator& body, std::string_view name,
                                            std::vector<process::ValueId> arguments,
                                            std::initializer_list<std::uint32_t> widths = {});

} // namespace replay
