#include "design/process/link/builtins.hpp"

#include "design/netlist/append.hpp"

#include <algorithm>
#include <format>
#include <sstream>

namespace replay::process {
namespace {

Span builtin_port(const Hierarchy& hierarchy, std::uint32_t instance, std::string_view name) {
    const std::vector<Variable>& variables = hierarchy.instances[instance].module->variables;
    const auto port = std::ranges::find(variables, name, &Variable::name);
    return {hierarchy.bound(instance, static_cast<std::uint32_t>(port - variables.begin())), 0, port->shape.width()};
}

class Builtin {
public:
    Builtin(const Hierarchy& hierarchy, std::uint32_t instance, State& state, Terms& terms, Diagnostics& diagnostics)
        : hierarchy_(hierarchy), index_(instance), instance_(hierarchy.instances[instance]), state_(state),
          terms_(terms), netlist_(terms.builder().netlist()), diagnostics_(diagnostics),
          origin_(Hierarchy::placed(instance, instance_.origin)) {}

    void identity() const {
        terms_.builder().set_origin(origin_);
        for (const Op op : {Op::cycle, Op::seed, Op::instance}) state_.from_outside.push_back({terms_.source(op, 64)});
    }

    void emit() const {
        Emit emit{.ring = ring_named(netlist_, ring_name()),
                  .trigger = {terms_.net(read("clk")), true},
                  .enable = terms_.net(read("enable")),
                  .payload = terms_.net(read("payload")),
                  .fields = fields(),
                  .origin = origin_};
        for (const Field& field : emit.fields)
            emit.format += field.name + (&field == &emit.fields.back() ? "=%h\n" : "=%h ");
        netlist_.emits.push_back(std::move(emit));
    }

    void receive() const {
        auto& rings = netlist_.input_rings;
        const auto ring =
            static_cast<std::uint32_t>(std::ranges::find(rings, ring_name(), &InputRing::name) - rings.begin());
        if (ring == rings.size()) rings.push_back({.name = ring_name(), .width = width()});
        if (rings[ring].width != width())
            diagnostics_.error(
                origin_, std::format("the ring '{}' is {} bits wide, not {}", ring_name(), rings[ring].width, width()));
        const Term cursor =
            state_.events.hidden_register(join_path("$cursor", instance_.path) + ".0", Bits(word_bits), origin_);
        const Term entry = terms_.source(Op::receive, width() + 1, ring, cursor);
        const Term valid = terms_.slice(entry, width(), 1);
        state_.from_outside.insert(state_.from_outside.end(), {{valid}, {terms_.slice(entry, 0, width())}});
        state_.stamper.later([*this, cursor, valid] {
            const Trigger clock{terms_.net(read("clk")), true};
            const Term step = terms_.resize(terms_.both(read("take"), valid), word_bits);
            state_.events.clock(cursor, clock, terms_.binary(Op::add, cursor, step));
        });
    }

private:
    Term read(std::string_view port) const {
        const Term value = state_.stamper.read(builtin_port(hierarchy_, index_, port), Rail::bits);
        terms_.builder().set_origin(origin_);
        return value;
    }
    std::uint32_t width() const {
        return static_cast<std::uint32_t>(builtin_port(hierarchy_, index_, "payload").width);
    }

    std::string ring_name() const {
        std::string name = hierarchy_.qualified(instance_.module->settings.at("RING"));
        if (name.empty()) diagnostics_.error(origin_, instance_.module->name + " needs a name in its RING parameter");
        return name;
    }

    std::vector<Field> fields() const {
        const std::string& text = instance_.module->settings.at("FIELDS");
        if (text.empty()) return {{"value", width()}};
        std::vector<Field> all;
        std::istringstream stream(text);
        std::uint64_t total = 0;
        Field field;
        while (std::getline(stream >> std::ws, field.name, ':') && stream >> field.width && field.width > 0 &&
               field.name.find('%') == std::string::npos) {
            all.push_back(field);
            total += field.width;
            if (stream.get() != ',') break;
        }
        if (!stream.eof() || total != width())
            diagnostics_.error(
                origin_,
                std::format("FIELDS must look like \"addr:32,data:8\" and add up to the {} bits of WIDTH", width()));
        return all;
    }

    const Hierarchy& hierarchy_;
    std::uint32_t index_;
    const Instance& instance_;
    State& state_;
    Terms& terms_;
    Netlist& netlist_;
    Diagnostics& diagnostics_;
    Origin origin_;
};

} // namespace

std::vector<Span> builtin_outputs(const Hierarchy& hierarchy) {
    std::vector<Span> outputs;
    for (std::uint32_t instance = 0; instance < hierarchy.instances.size(); ++instance) {
        const std::string& module = hierarchy.instances[instance].module->name;
        const auto add = [&](std::initializer_list<std::string_view> ports) {
            for (const std::string_view port : ports) outputs.push_back(builtin_port(hierarchy, instance, port));
        };
        if (module == "replay_identity") add({"cycle", "seed", "instance_number"});
        if (module == "replay_receive") add({"valid", "payload"});
    }
    return outputs;
}

void add_builtins(const Hierarchy& hierarchy, State& state, Terms& terms, Diagnostics& diagnostics) {
    for (std::uint32_t instance = 0; instance < hierarchy.instances.size(); ++instance) {
        const std::string& module = hierarchy.instances[instance].module->name;
        const Builtin builtin(hierarchy, instance, state, terms, diagnostics);
        if (module == "replay_identity") builtin.identity();
        if (module == "replay_receive") builtin.receive();
        if (module == "replay_emit") state.stamper.later([builtin] { builtin.emit(); });
    }
}

} // namespace replay::process
