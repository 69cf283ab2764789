// Yosys takes one asynchronous control at most, and only in a few shapes of `if`. So it is shown the process with its
// clock alone, between two markers, and the importer works out what each control does.
#include "frontend/verilog/prepare/processes.hpp"

#include <slang/ast/TimingControl.h>
#include <slang/ast/expressions/AssignmentExpressions.h>
#include <slang/ast/statements/ConditionalStatements.h>
#include <slang/ast/types/Type.h>

namespace replay {
namespace {

using Edges = std::vector<const ast::SignalEventControl*>;

Edges edges_of(const ast::TimingControl& timing) {
    Edges edges;
    if (const auto* list = timing.as_if<ast::EventListControl>())
        for (const ast::TimingControl* event : list->events)
            std::ranges::copy(edges_of(*event), std::back_inserter(edges));
    if (const auto* event = timing.as_if<ast::SignalEventControl>()) edges.push_back(event);
    return edges;
}

/// Removes from `edges` the controls, in the order in which `root` first reads them, as long as one is left.
template <typename Node>
Edges take_controls(Edges& edges, const Node& root) {
    Edges controls;
    Walk{.expression = [&](const ast::Expression& expression) {
        const auto edge =
            std::ranges::find_if(edges, [&](const auto* event) { return event->expr.isEquivalentTo(expression); });
        if (edge != edges.end() && edges.size() > 1) {
            controls.push_back(*edge);
            edges.erase(edge);
        }
        return true;
    }}(root);
    return controls;
}

/// The arrays that a control loads. A memory has no such input, so a use of the whole array keeps Yosys from making
/// one.
std::vector<Code> reset_arrays(const Edges& controls, const ast::Statement& body) {
    std::vector<Code> uses;
    std::set<const ast::Symbol*> seen;
    const Walk find_arrays{.expression = [&](const ast::Expression& expression) {
        const auto* assignment = expression.as_if<ast::AssignmentExpression>();
        for (const ast::Symbol* symbol :
             assignment == nullptr ? std::vector<const ast::Symbol*>() : written_symbols(assignment->left()))
            if (symbol->getDeclaredType()->getType().isUnpackedArray() &&
                !symbol->getParentScope()->isProceduralContext() &&
                assignment->left().syntax->getFirstToken().valueText() == symbol->name && seen.insert(symbol).second)
                uses.emplace_back(std::format("$bits(\\{} )", symbol->name));
        return false;
    }};
    Walk{.statement = [&](const ast::Statement& statement) {
        const auto* branch = statement.as_if<ast::ConditionalStatement>();
        if (branch == nullptr) return true;
        Edges unread = controls;
        unread.push_back(controls.front());
        if (!take_controls(unread, *branch->conditions[0].expr).empty()) find_arrays(branch->ifTrue);
        return true;
    }}(body);
    return uses;
}

/// The importer knows the first marker's flops by their sharing its line.
Code on_same_line(const ast::Expression& signal) {
    return Code(Code::Piece{.node = as_written(signal).syntax, .same_line = true});
}

void rewrite_controls(Rewrite& rewrite, const ast::ProceduralBlockSymbol& process, const ast::TimedStatement& body,
                      Edges edges) {
    const Edges controls = take_controls(edges, body.stmt);
    if (edges.size() > 1)
        rewrite.refuse(process.location,
                       "this process has two clocks; give it one, and test each asynchronous control with `if`");
    std::vector<Code> levels;
    for (const ast::SignalEventControl* control : controls)
        levels.push_back({control->edge == ast::EdgeKind::PosEdge ? "1'(" : "~1'(", on_same_line(control->expr), ")"});
    const ast::Scope& scope = *process.getParentScope();
    rewrite.replacements[process.getSyntax()] = {
        edges[0]->edge == ast::EdgeKind::PosEdge ? "always @(posedge" : "always @(negedge",
        on_same_line(edges[0]->expr),
        ") begin",
        rewrite.marker({.kind = SiteKind::process_begin}, scope, levels),
        *body.syntax->as<syntax::TimingControlStatementSyntax>().statement,
        rewrite.marker({.kind = SiteKind::process_end}, scope, reset_arrays(controls, body.stmt)),
        "end"};
}

} // namespace

void rewrite_process(Rewrite& rewrite, const ast::ProceduralBlockSymbol& process, const ast::TimedStatement& body) {
    const Edges edges = edges_of(body.timing);
    const auto count = [&](ast::EdgeKind kind) {
        return std::ranges::count(edges, kind, &ast::SignalEventControl::edge);
    };
    if (count(ast::EdgeKind::None) == std::ssize(edges)) return;
    if (count(ast::EdgeKind::None) != 0)
        rewrite.refuse(process.location,
                       "this process waits for both edges and levels; give each signal posedge or negedge");
    for (const ast::SignalEventControl* edge : edges) {
        const auto same_signal = [&](const auto* other) {
            return other->edge != edge->edge && other->expr.isEquivalentTo(edge->expr);
        };
        if (edge->edge == ast::EdgeKind::BothEdges || std::ranges::any_of(edges, same_signal))
            rewrite.refuse(
                process.location,
                "this process runs on both edges of a signal; give each edge a process and variables of its own");
        if (edge->iffCondition != nullptr && edges.size() > 1)
            rewrite.refuse(process.location,
                           "`iff` cannot be used with an asynchronous control; test the condition with `if`");
    }
    if (edges.size() > 1) rewrite_controls(rewrite, process, body, edges);
}

} // namespace replay
