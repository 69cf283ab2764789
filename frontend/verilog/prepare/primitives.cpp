// User-defined primitives (IEEE 1800, 29), in two states.
//
// Rows that need an x never apply. Where a table gives x, a combinational primitive gives 0 and a sequential one keeps
// its state. A table with no edge that changes the state is a latch, and one with a single such edge is a flop with
// asynchronous controls. Both are logic. Any other is run by the machine.
#include "frontend/verilog/prepare/body_translator.hpp"

#include <algorithm>

namespace replay {
namespace {

/// An input, and the level that it goes to.
using Transition = std::pair<std::size_t, bool>;

struct TableRow {
    std::string levels; ///< For each input and then the state: 0, 1 or ?.
    std::set<Transition> edges;
    bool is_level = true;
    char output = '-';

    bool changes_state() const { return output != '-' && output != levels.back(); }
};

bool admits(char symbol, bool level) { return symbol == '?' || symbol == 'b' || symbol == (level ? '1' : '0'); }

/// Nothing if it has an x.
std::optional<TableRow> two_state_row(const ast::PrimitiveSymbol::TableEntry& entry) {
    static const std::map<char, std::string_view> shorthands{
        {'r', "01"}, {'p', "01"}, {'f', "10"}, {'n', "10"}, {'*', "??"}};
    TableRow row{.output = entry.output};
    const std::string symbols = std::string(entry.inputs) + (entry.state == 0 ? '?' : entry.state);
    for (std::size_t at = 0; at < symbols.size(); ++at) {
        const char symbol = symbols[at];
        if (symbol == 'x') return {};
        if (symbol == '(' || shorthands.contains(symbol)) {
            const std::string edge(symbol == '(' ? symbols.substr(at + 1, 2) : shorthands.at(symbol));
            if (symbol == '(') at += 3;
            for (const bool level : {false, true})
                if (admits(edge[0], !level) && admits(edge[1], level)) row.edges.emplace(row.levels.size(), level);
            row.is_level = false;
        }
        row.levels += symbol == '0' || symbol == '1' ? symbol : '?';
    }
    return row.output == 'x' ? std::nullopt : std::optional(row);
}

class PrimitiveTable {
public:
    using ValueId = process::ValueId;
    using Values = std::span<const ValueId>; ///< The inputs, and then the state if that is to count.

    explicit PrimitiveTable(const ast::PrimitiveSymbol& primitive) {
        for (const auto& entry : primitive.table)
            if (const std::optional<TableRow> row = two_state_row(entry)) rows_.push_back(*row);
    }

    std::set<Transition> active_edges() const {
        std::set<Transition> all;
        for (const TableRow& row : rows_)
            if (row.changes_state()) all.insert(row.edges.begin(), row.edges.end());
        return all;
    }

    bool sets_by_level(char output) const {
        return std::ranges::any_of(rows_, [&](const TableRow& row) { return is_setting(row, output); });
    }

    /// Whether the same levels could both set and clear it, each in its own state.
    bool toggles_by_level() const {
        const auto meet = [](char a, char b) { return a == b || a == '?' || b == '?'; };
        for (const TableRow& set : rows_)
            for (const TableRow& clear : rows_)
                if (is_setting(set, '1') && is_setting(clear, '0') &&
                    std::equal(set.levels.begin(), set.levels.end() - 1, clear.levels.begin(), meet))
                    return true;
        return false;
    }

    /// Whether the levels of the inputs give that output.
    ValueId sets(process::Writer& out, Values inputs, char output) const {
        return any_row(out, inputs, [&](const TableRow& row) { return is_setting(row, output); });
    }

    /// Rows of levels win over those of edges.
    ValueId next_state(process::Writer& out, Values values, std::optional<Transition> edge) const {
        ValueId next = values.back();
        for (const bool is_level : {false, true}) {
            for (const char output : {'-', '0', '1'}) {
                const ValueId applies = any_row(out, values, [&](const TableRow& row) {
                    return row.output == output && (is_level ? row.is_level : edge && row.edges.contains(*edge));
                });
                next =
                    out.choose(applies, output == '-' ? values.back() : out.constant(1, output == '1' ? 1 : 0), next);
            }
        }
        return next;
    }

private:
    static bool is_setting(const TableRow& row, char output) {
        return row.is_level && row.output == output && row.changes_state();
    }

    ValueId any_row(process::Writer& out, Values values, const std::function<bool(const TableRow&)>& counts) const {
        ValueId any = out.constant(1, 0);
        for (const TableRow& row : rows_) {
            if (!counts(row)) continue;
            ValueId all = out.constant(1, 1);
            for (std::size_t index = 0; index < values.size(); ++index)
                if (row.levels[index] != '?')
                    all = out.both(all, row.levels[index] == '1' ? values[index] : out.invert(values[index]));
            any = out.either(any, all);
        }
        return any;
    }

    std::vector<TableRow> rows_;
};

std::vector<process::ValueId> primitive_inputs(BodyTranslator& body, const ast::PrimitiveInstanceSymbol& gate) {
    std::vector<process::ValueId> inputs;
    for (const ast::Expression* terminal : gate.getPortConnections().subspan(1))
        inputs.push_back(body.out.add(process::Code::buffer, 1, {body.out.resize(body.value(*terminal), 1)}));
    return inputs;
}

/// Inputs that change together are taken one after another.
void run_any_table(BodyTranslator& body, const ast::PrimitiveInstanceSymbol& gate, const PrimitiveTable& table,
                   std::uint32_t state) {
    process::Writer& out = body.out;
    std::vector<std::uint32_t> seen;
    for (const process::ValueId input : primitive_inputs(body, gate)) out.store(seen.emplace_back(out.local(1)), input);
    const std::uint32_t own = out.local(1);
    out.store(own, out.load(out.variable(state), 1));
    const auto step = [&](std::optional<Transition> edge) {
        std::vector<process::ValueId> values;
        for (const std::uint32_t place : seen) values.push_back(out.load(place, 1));
        values.push_back(out.load(own, 1));
        out.store(own, table.next_state(out, values, edge));
    };
    step({});
    out.forever([&](auto) {
        out.add(process::Code::defer, 0, {out.load(own, 1)}, out.variable(state));
        body.wait_for_change([&] { return primitive_inputs(body, gate); });
        for (std::size_t index = 0; const process::ValueId input : primitive_inputs(body, gate)) {
            out.when(out.operate(Op::bit_xor, input, out.load(seen[index], 1)), [&] {
                out.store(seen[index], input);
                out.when(input, [&] { step(Transition(index, true)); }, [&] { step(Transition(index, false)); });
            });
            ++index;
        }
    });
}

} // namespace

ModuleTranslator::Source ModuleTranslator::add_primitive(const ast::PrimitiveInstanceSymbol& gate) {
    using Kind = process::Process::Kind;
    const ast::PrimitiveSymbol& primitive = gate.primitiveType;
    if (gate.getPortConnections().size() != primitive.ports.size()) throw Untranslatable{gate.location};
    const PrimitiveTable table(primitive);
    if (!primitive.isSequential)
        return [table, &gate](BodyTranslator& body) { return table.sets(body.out, primitive_inputs(body, gate), '1'); };

    const Origin origin = design.origin(gate.location);
    const std::string name = gate.getArrayName().empty() ? "$udp" : design.local_name(gate);
    const std::uint32_t state = add_hidden(process::join_path(name, primitive.ports[0]->name), 1, origin);
    if (primitive.initVal != nullptr && !primitive.initVal->hasUnknown())
        set_start(state, {.value = Bits(1, primitive.initVal->isTrue() ? 1 : 0)});
    const std::set<Transition> edges = table.active_edges();
    if (edges.size() > 1 || table.toggles_by_level()) {
        add_process({.kind = Kind::initial, .is_primitive = true}, gate,
                    [&](BodyTranslator& body) { run_any_table(body, gate, table, state); });
    } else if (edges.empty()) {
        add_process({.kind = Kind::combinational}, gate, [&](BodyTranslator& body) {
            const std::vector inputs = primitive_inputs(body, gate);
            const process::ValueId set = table.sets(body.out, inputs, '1');
            body.out.when(body.out.either(set, table.sets(body.out, inputs, '0')),
                          [&] { body.out.store(body.out.variable(state), set); });
        });
    } else {
        std::vector<std::pair<std::uint32_t, char>> controls;
        for (const char output : {'0', '1'}) {
            if (!table.sets_by_level(output)) continue;
            controls.emplace_back(add_hidden(output == '0' ? "$clear" : "$preset", 1, origin), output);
            add_driver(gate, {}, [&](BodyTranslator& body) {
                const process::ValueId is_active = table.sets(body.out, primitive_inputs(body, gate), output);
                body.out.store(body.out.variable(controls.back().first), is_active);
            });
        }
        add_process({.kind = Kind::always, .is_primitive = true}, gate, [&](BodyTranslator& body) {
            process::Writer& out = body.out;
            const auto [clock, level] = *edges.begin();
            process::Exit wait{.kind = process::Exit::Kind::wait, .first = 0};
            wait.events.push_back({out.resize(body.value(*gate.getPortConnections()[clock + 1]), 1),
                                   level ? process::Edge::rising : process::Edge::falling});
            for (const auto& [control, output] : controls)
                wait.events.push_back({out.load(out.variable(control), 1), process::Edge::rising});
            out.suspend(std::move(wait));
            const auto end = out.label();
            const auto assign = [&](process::ValueId next) {
                out.add(process::Code::defer, 0, {next}, out.variable(state));
                out.jump(end);
            };
            for (const auto& [control, output] : controls)
                out.when(out.load(out.variable(control), 1), [&] { assign(out.constant(1, output == '1' ? 1 : 0)); });
            std::vector<process::ValueId> values;
            for (const ast::Expression* terminal : gate.getPortConnections().subspan(1))
                values.push_back(values.size() == clock ? out.constant(1, level ? 1 : 0)
                                                        : out.resize(body.value(*terminal), 1));
            values.push_back(out.load(out.variable(state), 1));
            assign(table.next_state(out, values, *edges.begin()));
            out.place(end);
        });
    }
    return [state](BodyTranslator& body) { return body.out.load(body.out.variable(state), 1); };
}

} // namespace replay
