#include "models/rtl/explain/miscompilation.hpp"

#include "design/netlist/builder.hpp"
#include "models/rtl/design_backends.hpp"

#include <algorithm>
#include <format>
#include <set>

namespace replay::explain {
namespace {

/// In the order of Op.
constexpr std::array<std::string_view, 30> operation_names{"constant",
                                                           "register read",
                                                           "cycle number",
                                                           "seed",
                                                           "instance number",
                                                           "time",
                                                           "memory read",
                                                           "input entry",
                                                           "slice",
                                                           "concatenation",
                                                           "sign extension",
                                                           "not",
                                                           "and",
                                                           "or",
                                                           "xor",
                                                           "addition",
                                                           "subtraction",
                                                           "multiplication",
                                                           "division",
                                                           "remainder",
                                                           "signed division",
                                                           "signed remainder",
                                                           "left shift",
                                                           "right shift",
                                                           "signed right shift",
                                                           "equality",
                                                           "comparison",
                                                           "signed comparison",
                                                           "parity",
                                                           "selection"};
static_assert(operation_names.size() == static_cast<std::size_t>(Op::wire));

/// Nets that something reads at an edge.
struct Reading {
    Trigger trigger;
    std::vector<NetId> nets;
};

/// For what no edge reads: an output, a latch or an input.
std::vector<Reading> at_both_edges(Netlist& netlist, const std::vector<NetId>& nets) {
    const NetId clock = Builder(netlist).state(netlist.clocks[0].reg);
    return {{.trigger = {clock, true}, .nets = nets}, {.trigger = {clock, false}, .nets = nets}};
}

std::vector<Reading> readings_of(Netlist& netlist, const Spot& spot) {
    if (spot.kind == Spot::Kind::net) return at_both_edges(netlist, {NetId{spot.index}});
    std::vector<Reading> readings;
    if (spot.kind == Spot::Kind::memory) {
        for (const WritePort& port : netlist.memories[spot.index].writes)
            readings.push_back({.trigger = port.trigger, .nets = {port.mask, port.entry, port.data}});
        return readings;
    }
    std::vector<NetId> levels;
    for (const Flop& flop : netlist.flops) {
        if (flop.target.reg != spot.index) continue;
        readings.push_back({.trigger = flop.trigger, .nets = {flop.data}});
        if (netlist.cell(flop.trigger.net).op != Op::state) levels.push_back(flop.trigger.net);
        for (const AsyncLoad& load : flop.loads) levels.insert(levels.end(), {load.active, load.value});
    }
    for (const Latch& latch : netlist.latches) {
        if (latch.target.reg == spot.index) levels.insert(levels.end(), {latch.enable, latch.data});
    }
    for (const Input& input : netlist.inputs) {
        if (input.reg == spot.index) levels.push_back(input.value);
    }
    if (!levels.empty()) std::ranges::copy(at_both_edges(netlist, levels), std::back_inserter(readings));
    return readings;
}

std::vector<Reading> readings_of(Netlist& netlist, const Explainer::Effect& effect) {
    if (effect.kind == Explainer::Effect::Kind::outputs_digest) {
        std::vector<NetId> nets;
        nets.reserve(netlist.outputs.size());
        for (const std::uint32_t output : netlist.outputs) nets.push_back(netlist.signals[output].net);
        return at_both_edges(netlist, nets);
    }
    std::vector<Reading> readings;
    for (const Emit& emit : netlist.emits) {
        if (effect.kind == Explainer::Effect::Kind::ending ? emit.ending != Ending::none
                                                           : netlist.rings[emit.ring].name == effect.difference.name)
            readings.push_back({.trigger = emit.trigger, .nets = {emit.enable, emit.payload.value_or(emit.enable)}});
    }
    return readings;
}

/// The design with a flop on each net behind some readings, after one cycle on each engine and on the interpreter.
class Shadows {
public:
    Shadows(Netlist netlist, const std::vector<Reading>& readings) {
        for (const Reading& reading : readings) add_flops(netlist, reading);
        design_ = std::make_shared<const PlacedDesign>(std::move(netlist));
    }

    void run(const Layout& layout, const Explainer::Start& start, const EngineOptions& options) {
        Images images(design_->map.layout, 1);
        std::ranges::copy(start.image.first(layout.state_offset()), images.words().begin());
        std::ranges::copy(start.image.memories(), images.memories().begin());
        for (const Element& element : layout.elements())
            std::ranges::copy(start.image.subspan(element.offset, element.words()),
                              images[0].subspan(images.layout().find(element.name)->offset).begin());
        const std::unique_ptr<Engine> engine = DesignBackends(design_).make_engine(
            {.backend = options.backend, .lanes = options.lanes, .keep_entries = false});
        engine->feed(start.live);
        engine->load(images);
        std::vector<Cycle> stops(options.lanes);
        stops[0] = cycle_of(start.image) + 1;
        engine->set_stops(stops);
        RingEntries entries;
        engine->advance(1, entries);
        results_.push_back(engine->capture({}, 1));
    }

    /// In the order of the calls to run().
    Bits value(std::size_t engine, const Trigger& trigger, NetId net) const {
        return value_of(results_[engine][0], *design_->map.registers[flops_.at({trigger.net, trigger.rising, net})]);
    }
    bool differs(const Trigger& trigger, NetId net) const { return value(0, trigger, net) != value(1, trigger, net); }

private:
    void add_flops(Netlist& netlist, const Reading& reading) {
        Builder build(netlist);
        for (std::vector<NetId> pending = reading.nets; !pending.empty();) {
            const NetId net = pending.back();
            pending.pop_back();
            const auto [flop, added] = flops_.try_emplace({reading.trigger.net, reading.trigger.rising, net});
            if (!added) continue;
            flop->second = build.add_register(std::format("$shadow.{}", flops_.size()), Bits(netlist.width(net)));
            netlist.flops.push_back({.target = {.reg = flop->second}, .trigger = reading.trigger, .data = net});
            std::ranges::copy(netlist.cell(net).args, std::back_inserter(pending));
        }
    }

    std::shared_ptr<const PlacedDesign> design_;
    std::map<std::tuple<NetId, bool, NetId>, std::uint32_t> flops_;
    std::vector<Images> results_;
};

class Hunt {
public:
    Hunt(const PlacedDesign& design, const Explainer::Start& start, const std::array<EngineOptions, 2>& engines)
        : design_(design), netlist_(design.netlist), start_(start), engines_(engines) {}

    std::optional<Cause> from(const Explainer::Effect& effect, std::optional<Spot> stored) {
        if (stored) cause_.chain = {effect.difference};
        // A register that an earlier edge of the cycle got wrong takes one more build.
        for (std::set<std::uint32_t> tried;;) {
            Netlist netlist = netlist_;
            const std::vector<Reading> readings = stored ? readings_of(netlist, *stored) : readings_of(netlist, effect);
            Shadows shadows(std::move(netlist), readings);
            for (const EngineOptions& engine : {engines_[0], engines_[1], EngineOptions{.backend = "interp"}})
                shadows.run(*design_.map.layout, start_, engine);
            const std::optional<std::pair<Trigger, NetId>> found = descend(shadows, readings);
            if (!found) return std::nullopt;
            const Cell& cell = netlist_.cell(found->second);
            if (cell.op != Op::state || !tried.insert(cell.index).second) {
                describe(shadows, found->first, found->second);
                return std::move(cause_);
            }
            stored = {.kind = Spot::Kind::reg, .index = cell.index};
        }
    }

private:
    std::optional<std::pair<Trigger, NetId>> descend(const Shadows& shadows, const std::vector<Reading>& readings) {
        for (const auto& [trigger, roots] : readings) {
            std::optional<NetId> found;
            const auto differs = [&](NetId net) { return shadows.differs(trigger, net); };
            for (std::vector<NetId> nets = roots; std::ranges::any_of(nets, differs);) {
                const NetId net = *std::ranges::find_if(nets, differs);
                add_link(shadows, trigger, net, false);
                const Cell& cell = netlist_.cell(net);
                nets = cell.args;
                if (cell.op == Op::mux) nets = {nets[0], nets[shadows.value(0, trigger, nets[0]).bit(0) ? 2 : 1]};
                found = net;
            }
            if (found) return std::pair(trigger, *found);
        }
        return std::nullopt;
    }

    /// Only for a net with a name, unless it is the operation itself.
    void add_link(const Shadows& shadows, const Trigger& trigger, NetId net, bool is_operation) {
        const auto signal = std::ranges::find(netlist_.signals, net, &Signal::net);
        const bool is_named = signal != netlist_.signals.end();
        if (is_named == is_operation) return;
        const Cell& cell = netlist_.cell(net);
        const SourceLine source = netlist_.source(is_named ? signal->origin : cell.origin);
        cause_.chain.push_back(
            {.name =
                 is_named ? signal->name : std::format("the {}", operation_names.at(static_cast<std::size_t>(cell.op))),
             .a = shadows.value(0, trigger, net),
             .b = shadows.value(1, trigger, net),
             .source = source,
             .source_b = source,
             .numbering = is_named ? signal->numbering : BitNumbering()});
    }

    void describe(const Shadows& shadows, const Trigger& trigger, NetId net) {
        add_link(shadows, trigger, net, true);
        std::ranges::reverse(cause_.chain);
        const Cell& cell = netlist_.cell(net);
        cause_.source = cause_.source_b = netlist_.source(cell.origin);
        std::string operands;
        for (const NetId argument : cell.args)
            operands += (operands.empty() ? " of " : " and ") + shadows.value(0, trigger, argument).hex();
        const Bits right = shadows.value(2, trigger, net);
        cause_.detail =
            std::format("the {}{} is {}", operation_names.at(static_cast<std::size_t>(cell.op)), operands, right.hex());
        for (const std::size_t side : {0, 1}) {
            if (const Bits value = shadows.value(side, trigger, net); value != right)
                cause_.detail += std::format(", but {} gives {}", engines_.at(side).backend, value.hex());
        }
    }

    const PlacedDesign& design_;
    const Netlist& netlist_;
    const Explainer::Start& start_;
    const std::array<EngineOptions, 2>& engines_;
    Cause cause_{.kind = Cause::Kind::operation};
};

} // namespace

std::optional<Cause> find_miscompilation(const PlacedDesign& design, const Explainer::Start& start,
                                         const std::array<EngineOptions, 2>& engines, const Explainer::Effect& effect,
                                         const std::optional<Spot>& stored) {
    return Hunt(design, start, engines).from(effect, stored);
}

} // namespace replay::explain
