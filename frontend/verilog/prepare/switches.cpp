// Switches, which pass strengths on from net to net, and `%v`, which shows them.
//
// Each is a continuous process that copies a bit, so that all can see what depends on what. Its process::Switch tells
// the linker to take the strengths as well. A switch that conducts both ways is two of them.
#include "frontend/verilog/prepare/body_translator.hpp"

namespace replay {
namespace {

using process::Span;
using process::Switch;
using process::ValueId;

std::vector<Span> single_bits(std::span<const Span> spans) {
    std::vector<Span> bits;
    for (const Span& span : spans)
        for (std::uint64_t bit = 0; bit < span.width; ++bit) bits.push_back({span.variable, span.offset + bit, 1});
    return bits;
}

std::uint32_t place_of(BodyTranslator& body, const Span& bit) {
    const auto count = static_cast<std::uint32_t>(body.module.module.variables[bit.variable].shape.width());
    return body.out.place(process::Place{.index = bit.variable,
                                         .steps = {{.bias = static_cast<std::int64_t>(bit.offset), .count = count}}});
}

/// Its place in an array of instances, from the right, and how many that has.
std::pair<std::size_t, std::size_t> position_of(const ast::PrimitiveInstanceSymbol& gate) {
    slang::SmallVector<slang::ConstantRange> dimensions;
    gate.getArrayDimensions(dimensions);
    std::pair<std::size_t, std::size_t> position(0, 1);
    for (std::size_t level = 0; const slang::ConstantRange& range : dimensions) {
        const std::uint32_t index = gate.arrayPath[level++];
        position = {position.first * range.width() + (range.isDescending() ? index : range.width() - 1 - index),
                    position.second * range.width()};
    }
    return position;
}

} // namespace

process::ValueId conducts(BodyTranslator& body, const ast::PrimitiveInstanceSymbol& gate) {
    const std::string_view type = gate.primitiveType.name;
    const auto control = [&](std::size_t index) {
        return body.out.resize(body.value(*gate.getPortConnections()[index]), 1);
    };
    if (type.ends_with("tran")) return body.out.constant(1, 1);
    const ValueId first = control(2);
    if (type.ends_with("cmos")) return body.out.either(first, body.out.invert(control(3)));
    return type.ends_with("nmos") || type.ends_with('1') ? first : body.out.invert(first);
}

std::optional<Span> ModuleTranslator::terminal_bit(const ast::PrimitiveInstanceSymbol& gate, std::size_t index) {
    const ast::Expression* terminal = &assigned_side(*gate.getPortConnections()[index]);
    auto [position, count] = position_of(gate);
    std::optional<Spans> spans = net_spans(*terminal);
    // slang has already given each of an array its share of a concatenation, but for a switch that conducts both ways.
    if (!spans && count > 1) {
        terminal = &terminal->unwrapImplicitConversions();
        if (const auto* part = terminal->as_if<ast::RangeSelectExpression>()) spans = net_spans(part->value());
        if (const auto* part = terminal->as_if<ast::ElementSelectExpression>()) spans = net_spans(part->value());
    }
    const std::vector<Span> bits = single_bits(spans.value_or(Spans()));
    if (bits.size() != 1 && bits.size() != count) return {};
    return bits[bits.size() == 1 ? 0 : position];
}

void ModuleTranslator::set_switch(const Switch& passes) {
    module.processes.back().passes = static_cast<std::uint32_t>(module.switches.size());
    module.switches.push_back(passes);
}

bool ModuleTranslator::add_switch(const ast::PrimitiveInstanceSymbol& gate) {
    const std::string_view type = gate.primitiveType.name;
    const bool is_two_way = type.find("tran") != std::string_view::npos;
    if (!is_two_way && (!type.ends_with("mos") || longest_delay(gate.getDelay(), gate) != 0U)) return false;
    const std::optional<Span> first = terminal_bit(gate, 0);
    const std::optional<Span> second = terminal_bit(gate, 1);
    if (!is_two_way && (!first || !second)) return false;
    if (!first || !second)
        throw Untranslatable{gate.location, std::format("each side of '{}' must be one bit of a net", type)};
    const auto holds_charge = [&](const Span& bit) {
        return module.variables[bit.variable].net == process::NetKind::trireg;
    };
    if (type == "tran" && (holds_charge(*first) || holds_charge(*second))) {
        add_aliases({*second}, {*first});
        return true;
    }
    for (const ast::Expression* terminal : gate.getPortConnections().first(is_two_way ? 2 : 0))
        terminal->visitSymbolReferences([&](const ast::Expression&, const ast::Symbol& symbol) {
            if (is_delayed_net(symbol)) throw Untranslatable{gate.location, "a net with a delay cannot join a switch"};
        });

    // Its delays are those of turning on and off.
    const std::uint32_t is_on = add_hidden("$conducts", 1, design.origin(gate.location));
    add_driver(
        gate, {}, gate.getDelay(), [&](BodyTranslator& body) { return conducts(body, gate); },
        [&](BodyTranslator& body, ValueId value) { body.out.store(body.out.variable(is_on), value); });
    const auto pass = [&](const Span& from, const Span& to) {
        add_driver(gate, {}, [&](BodyTranslator& body) {
            process::Writer& out = body.out;
            const ValueId given = out.load(place_of(body, from), 1);
            out.store(place_of(body, to), out.choose(out.load(out.variable(is_on), 1), given, out.floating(1)));
        });
        set_switch({is_two_way ? Switch::Kind::two_way : Switch::Kind::one_way, from, is_on, type.starts_with('r')});
    };
    pass(*second, *first);
    if (is_two_way) pass(*first, *second);
    return true;
}

ValueId ModuleTranslator::strength_text(BodyTranslator& reader, const ast::Expression& value) {
    process::Writer& out = reader.out;
    const std::optional<Spans> spans = net_spans(value);
    const ast::Symbol* root = value.getSymbolReference();
    if (!spans && root != nullptr && root->kind == ast::SymbolKind::Net)
        throw Untranslatable{value.sourceRange.start(), "%v can show only bits of a net that constants select"};
    const auto text = [&](std::string_view letters) { return out.constant(text_constant(letters)); };
    std::vector<ValueId> parts;
    const auto add = [&](ValueId shown) {
        if (!parts.empty()) parts.push_back(text("_"));
        parts.push_back(shown);
    };
    for (const Span& bit : single_bits(spans.value_or(Spans()))) {
        const std::uint32_t shown = add_hidden("$strength", Switch::text_bits, out.origin);
        BodyTranslator probe(*this, reader.scope());
        probe.out.origin = out.origin;
        probe.out.store(probe.out.variable(shown),
                        probe.out.resize(probe.out.load(place_of(probe, bit), 1), Switch::text_bits));
        add_process({.kind = process::Process::Kind::continuous, .origin = out.origin}, std::move(probe));
        set_switch({Switch::Kind::probe, bit});
        add(out.load(out.variable(shown), Switch::text_bits));
    }
    if (spans) return out.concat(std::move(parts));
    const ValueId whole = reader.value(value);
    for (std::uint32_t index = 0; index < out.width(whole); ++index) {
        const ValueId bit = out.slice(whole, index, 1);
        add(out.choose(out.identical(bit, out.floating(1)), text("HiZ"), out.choose(bit, text("St1"), text("St0"))));
    }
    return out.concat(std::move(parts));
}

} // namespace replay
