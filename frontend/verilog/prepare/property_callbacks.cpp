// What joins properties.sv to a design: its table of nodes, calls into it, and the callbacks that it makes.
#include "frontend/verilog/prepare/properties.hpp"

#include <algorithm>

namespace replay {
namespace {

const ast::Symbol& follower_member(const DesignTranslator& design, std::string_view name) {
    return *design.parsed.compilation().getPackage(property_package)->find(name);
}

std::uint32_t words_in(const ast::ValueSymbol& variable) {
    return (width_of(variable.getType(), variable.location) + word_bits - 1) / word_bits;
}

process::ValueId callback_argument(BodyTranslator& body, std::uint32_t index) {
    return body.out.add(process::Code::argument, word_bits, {}, index);
}

} // namespace

std::vector<process::ValueId> call_follower(BodyTranslator& body, std::string_view name,
                                            std::vector<process::ValueId> arguments,
                                            std::initializer_list<std::uint32_t> widths) {
    body.module.reserve_callbacks(follower_member(body.design, "callback").as<ast::SubroutineSymbol>());
    const std::uint32_t function = body.module.function(follower_member(body.design, name).as<ast::SubroutineSymbol>());
    return call_function(body.out, function, std::move(arguments), widths);
}

void ModuleTranslator::reserve_callbacks(const ast::SubroutineSymbol& stub) {
    if (!dispatcher_) dispatcher_ = functions_[&stub] = add_function({});
}

/// A binary search for the callback's number.
void ModuleTranslator::dispatch_callbacks() {
    if (!dispatcher_) return;
    BodyTranslator body(*this, *body_);
    process::Writer& out = body.out;
    const std::vector arguments{callback_argument(body, 0), callback_argument(body, 1), callback_argument(body, 2)};
    const std::uint32_t result = out.local(word_bits);
    const auto search = [&](std::span<const std::pair<std::uint32_t, std::uint32_t>> some, const auto& within) -> void {
        if (some.empty()) return out.store(result, body.small(0));
        if (some.size() == 1)
            return out.store(result, call_function(out, some[0].second, {arguments[1], arguments[2]}, {word_bits})[0]);
        const std::size_t half = some.size() / 2;
        out.when(
            out.operate(Op::less, arguments[0], body.small(some[half].first)),
            [&] { within(some.first(half), within); }, [&] { within(some.subspan(half), within); });
    };
    search(callbacks, search);
    out.add(process::Code::give, 0, {out.load(result, word_bits)});
    module.functions[*dispatcher_] = std::move(body).finish(process::Exit::Kind::stop);
}

void DesignTranslator::define_property_nodes() {
    if (property_nodes.size() == 1) return;
    BodyTranslator body(packages(), *parsed.compilation().getPackage(property_package));
    process::Writer& out = body.out;
    for (const PropertyNode& node : property_nodes) {
        // As node_t, from its last member.
        const process::ValueId bits = out.concat({body.small(node.high), body.small(node.low), body.small(node.b),
                                                  body.small(node.a), out.constant(1, node.admits_empty ? 1 : 0),
                                                  out.constant(1, node.flag ? 1 : 0), out.constant(8, node.kind)});
        call_function(out, packages().function(follower_member(*this, "define").as<ast::SubroutineSymbol>()), {bits},
                      {});
    }
    packages().add_process({.kind = process::Process::Kind::initializer}, std::move(body));
}

PropertyGraph::PropertyGraph(BodyTranslator& host, const ast::TimingControl* clock, slang::SourceLocation location)
    : host_(host), module_(host.module), nodes_(host.design.property_nodes), location_(location), clock_(clock) {}

void PropertyGraph::build(const ast::AssertionExpr& written, bool counts_matches) {
    disable = host_.design.parsed.compilation().getDefaultDisable(host_.scope());
    const ast::AssertionExpr* rest = &written;
    while (counts_matches) {
        if (const auto* clocked = rest->as_if<ast::ClockingAssertionExpr>()) {
            clock_ = &clocked->clocking;
            rest = &clocked->expr;
        } else if (const auto* guarded = rest->as_if<ast::DisableIffAssertionExpr>()) {
            disable = &guarded->condition;
            rest = &guarded->expr;
        } else {
            return finish(add("EVERY_MATCH", {.a = sequence(*rest)}));
        }
    }
    finish(property(written));
}

void PropertyGraph::build(const ast::AssertionInstanceExpression& named) {
    finish(add("EVERY_MATCH", {.a = instance(named, false)}));
}

void PropertyGraph::finish(Node whole) {
    root = whole;
    if (clocks.size() == 1) return;
    std::vector<std::uint32_t> tests;
    for (Clock& clock : clocks)
        tests.push_back(
            callback({}, [&](BodyTranslator& body) { return body.out.load(body.out.variable(flag_of(clock)), 1); }));
    for (const auto& [node, clock] : booleans_) nodes_[node].b = tests[clock];
}

void PropertyGraph::refuse(std::string text) const { throw Untranslatable{location_, std::move(text)}; }

PropertyGraph::Node PropertyGraph::add(std::string_view kind, PropertyNode node) {
    constexpr std::size_t most = 1U << 24;
    if (nodes_.size() == most) refuse(std::format("the assertions of a design can have {} operators at most", most));
    node.kind = *follower_member(host_.design, kind).as<ast::EnumValueSymbol>().getValue().integer().as<std::uint8_t>();
    nodes_.push_back(node);
    return static_cast<Node>(nodes_.size() - 1);
}

std::uint32_t PropertyGraph::clock_number() {
    if (clock_ == nullptr) refuse("this has no clock; name one, or declare a default clocking block");
    const ast::ClockingBlockSymbol* block = clocking_block(*clock_);
    const ast::TimingControl& event = block != nullptr ? block->getEvent() : *clock_;
    const auto known = std::ranges::find_if(
        clocks, [&](const Clock& each) { return each.event != nullptr && each.event->isEquivalentTo(event); });
    if (known != clocks.end()) return static_cast<std::uint32_t>(known - clocks.begin());
    clocks.push_back({.event = &event});
    return static_cast<std::uint32_t>(clocks.size() - 1);
}

std::uint32_t PropertyGraph::flag_of(Clock& clock) {
    if (!clock.flag) {
        clock.flag = module_.add_hidden("$tick", 1, host_.out.origin);
        module_.set_start(*clock.flag, {.value = Bits(1)});
    }
    return *clock.flag;
}

std::uint32_t PropertyGraph::first_word(const ast::ValueSymbol& variable) {
    if (has_handles(variable.getType())) refuse("a variable of an attempt cannot be a string or a container");
    const auto [entry, is_new] = first_words_.try_emplace(&variable, words_);
    if (is_new) words_ += words_in(variable);
    return entry->second;
}

BodyTranslator::Target PropertyGraph::use_variable(BodyTranslator& body, const ast::ValueSymbol& variable) {
    if (std::ranges::count(in_use_, &variable) != 0) return body.target(variable);
    in_use_.push_back(&variable);
    body.own_[&variable] = body.out.function.places[body.out.local(shape_of(variable.getType()))];
    std::vector<ValueId> words;
    for (std::uint32_t word = 0; word < words_in(variable); ++word)
        words.push_back(
            call_follower(body, "get_word", {variables_, body.small(first_word(variable) + word)}, {word_bits})[0]);
    body.assign(variable, body.out.concat(std::move(words)));
    return body.target(variable);
}

PropertyGraph::ValueId PropertyGraph::put_variable(BodyTranslator& body, ValueId variables,
                                                   const ast::ValueSymbol& variable) {
    const ValueId all = body.out.resize(body.load(body.target(variable)), words_in(variable) * word_bits);
    for (std::uint32_t word = 0; word < words_in(variable); ++word) {
        const ValueId part = body.out.slice(all, word * word_bits, word_bits);
        variables =
            call_follower(body, "set_word", {variables, body.small(first_word(variable) + word), part}, {word_bits})[0];
    }
    return variables;
}

std::uint32_t PropertyGraph::callback(const Expressions& uses, const Work& work) {
    BodyTranslator body(module_, host_.scope());
    body.out.origin = host_.out.origin;
    body.subroutine_ = host_.subroutine_;
    body.assertion_ = host_.assertion_;
    body.is_sampling = true;
    body.in_machine = true;
    body.clock = clock_;
    variables_ = callback_argument(body, 0);
    in_use_.clear();
    const auto note = [&](auto& /*visitor*/, const ast::ValueExpressionBase& name) {
        const auto own = host_.own_.find(&name.symbol);
        const bool is_captured = own != host_.own_.end() && own->second.root != process::Place::Root::variable;
        if (is_captured && std::ranges::count(captured, &name.symbol) == 0) captured.push_back(&name.symbol);
        if (is_captured || name.symbol.kind == ast::SymbolKind::LocalAssertionVar) use_variable(body, name.symbol);
    };
    for (const ast::Expression* each : uses) each->visit(ast::makeVisitor(note));
    std::optional<ValueId> result = work(body);
    if (!result) {
        result = variables_;
        for (const ast::ValueSymbol* variable : in_use_) result = put_variable(body, *result, *variable);
    }
    depth = std::max(depth, body.sequence_depth_);
    return add_callback(std::move(body), *result);
}

std::uint32_t PropertyGraph::joining(std::span<const ast::ValueSymbol* const> from_right) {
    BodyTranslator body(module_, host_.scope());
    body.out.origin = host_.out.origin;
    ValueId joined = callback_argument(body, 0);
    variables_ = callback_argument(body, 1);
    in_use_.clear();
    for (const ast::ValueSymbol* variable : from_right) {
        use_variable(body, *variable);
        joined = put_variable(body, joined, *variable);
    }
    return add_callback(std::move(body), joined);
}

std::uint32_t PropertyGraph::add_callback(BodyTranslator&& body, ValueId result) {
    body.out.add(process::Code::give, 0, {body.out.resize(result, word_bits)});
    const std::uint32_t function = module_.add_function(std::move(body).finish(process::Exit::Kind::stop));
    module_.callbacks.emplace_back(++host_.design.property_callbacks, function);
    return host_.design.property_callbacks;
}

PropertyGraph::ValueId PropertyGraph::may_start(BodyTranslator& body, bool may_fail) const {
    const auto is = [&](Node node, std::initializer_list<std::string_view> kinds) {
        return std::ranges::any_of(kinds, [&](std::string_view kind) {
            return follower_member(body.design, kind)
                       .as<ast::EnumValueSymbol>()
                       .getValue()
                       .integer()
                       .as<std::uint8_t>() == nodes_[node].kind;
        });
    };
    Node first = root;
    if (is(root, {"IMPLY", "EVERY_MATCH"}) || (!may_fail && is(root, {"SEQUENCE"}))) first = nodes_[root].a;
    while (is(first, {"CONCAT", "FUSE", "ACTION", "REPEAT", "FIRST_MATCH"}) && !nodes_[nodes_[first].a].admits_empty)
        first = nodes_[first].a;
    if (!is(first, {"BOOLEAN"}) || nodes_[first].a == 0 || !captured.empty()) return body.out.constant(1, 1);
    const auto test = std::ranges::lower_bound(module_.callbacks, std::pair(nodes_[first].a, 0U));
    return body.out.truth(call_function(body.out, test->second, {body.small(0), body.small(0)}, {word_bits})[0]);
}

PropertyGraph::ValueId PropertyGraph::first_variables(BodyTranslator& body) {
    ValueId variables = body.small(0);
    for (const ast::ValueSymbol* variable : captured) variables = put_variable(body, variables, *variable);
    // Each attempt must make its own calls, so its time keeps it apart from the others.
    if (!has_calls_) return variables;
    const ValueId now = body.out.add(process::Code::time, 64, {}, process::at_precision);
    for (const std::uint32_t word : {0, 1})
        variables = call_follower(
            body, "set_word", {variables, body.small(words_ + word), body.out.slice(now, word * word_bits, word_bits)},
            {word_bits})[0];
    return variables;
}

} // namespace replay
