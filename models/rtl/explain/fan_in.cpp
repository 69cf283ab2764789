#include "models/rtl/explain/fan_in.hpp"

#include "models/rtl/explain/edited_lines.hpp"

#include "models/rtl/explain/statements.hpp"
#include <algorithm>
#include <deque>
#include <format>
#include <set>

namespace replay::explain {
namespace {

/// The bits that decided a cell's bit: no arm that was not chosen, and no input that another masked.
std::vector<Spot> deciding_bits(const CycleTrace& trace, const Spot& spot, Moment moment) {
    const Netlist& netlist = trace.netlist();
    const Cell& cell = netlist.cells[spot.index];
    std::vector<Spot> spots;
    if (cell.op == Op::mux) {
        const NetId arm = cell.args[trace.high(cell.args[0], moment) ? 2 : 1];
        return {spot_of(netlist, cell.args[0], 0), spot_of(netlist, arm, spot.bit)};
    }
    for (const NetId argument : cell.args) {
        if (cell.op >= Op::bit_not && cell.op <= Op::bit_xor) {
            const Spot input = spot_of(netlist, argument, spot.bit);
            const bool can_mask = cell.op == Op::bit_and || cell.op == Op::bit_or;
            if (!can_mask || trace.bit(input, moment) == trace.bit(spot, moment)) spots.push_back(input);
            continue;
        }
        const bool only_carries = cell.op >= Op::add && cell.op <= Op::multiply;
        for (std::uint32_t bit = only_carries ? spot.bit + 1 : netlist.width(argument); bit-- > 0;)
            spots.push_back(spot_of(netlist, argument, bit));
    }
    if (cell.op == Op::read) {
        const Bits entry = trace.value(cell.args[0], moment);
        if (entry.low64() < netlist.memories[cell.index].depth)
            spots.push_back({.kind = Spot::Kind::memory, .index = cell.index, .entry = entry.low64(), .bit = spot.bit});
    }
    return spots;
}

class Walk {
public:
    explicit Walk(const Names& names) : names_(names) {
        for (const int side : {0, 1}) {
            for (const Moment moment : names.trace(side).moments()) moments_.insert(moment);
        }
    }

    std::optional<Finding> from(const Explainer::Effect& effect) {
        using Kind = Explainer::Effect::Kind;
        if (effect.kind == Kind::outputs_digest) return std::nullopt;
        const bool is_named = effect.kind == Kind::state || effect.kind == Kind::output;
        std::optional<Step> step = start_at_statement(effect);
        if (!step && effect.kind != Kind::threads && effect.match != UINT32_MAX)
            step = is_named ? start_at_name(effect) : start_at_entry(effect);
        if (!step) return std::nullopt;
        std::optional<Place> next;
        Statements statements(names_, found_, [&](int side, std::span<const Spot> spots, Moment moment) {
            Step reading;
            reading.ways.at(side).moment = moment;
            return (next = search(side, reading, spots)).has_value();
        });
        while (step->written ? statements.follow(*step->written) : (next = search(*step)).has_value())
            step = step_to(*next);
        if (!step->written) conclude(*step);
        std::ranges::reverse(found_.cause.chain);
        return std::move(found_);
    }

private:
    struct Place {
        Name name;
        Moment moment;
    };
    /// How one side came by a link's value.
    struct Way {
        Moment moment;
        std::vector<Root> roots;
        std::optional<Spot> wired; ///< What the link's name stands for, unless the roots lead to it.
    };
    struct Step {
        std::array<Way, 2> ways;
        std::optional<Cause::Kind> kind; ///< If it is clear that the walk ends here.
        /// The moment just before a register took its value, from which one that only one side has took its own.
        std::optional<Moment> before;
        std::optional<Statements::Parting> written; ///< In place of the ways, if a thread made it differ.
    };

    const CycleTrace& trace(int side) const { return names_.trace(side); }

    /// For all that only threads can do, and for variables that have no bits to follow.
    std::optional<Step> start_at_statement(const Explainer::Effect& effect) {
        using Kind = Explainer::Effect::Kind;
        if (effect.kind == Kind::output || (effect.kind == Kind::state && effect.match != UINT32_MAX))
            return std::nullopt;
        const Statements statements(names_, found_, {});
        const std::string& name = effect.difference.name;
        std::optional<Statements::Parting> parting =
            effect.kind == Kind::threads ? statements.parting_of_threads(*moments_.rbegin())
                                         : statements.parting(effect.kind == Kind::ring ? ThreadLog::name_of_ring(name)
                                                              : effect.kind == Kind::ending ? ThreadLog::ending
                                                                                            : name,
                                                              {.step = UINT64_MAX});
        if (!parting) return std::nullopt;
        found_.cause.chain = {effect.kind == Kind::state ? effect.difference : parting->link};
        return Step{.written = std::move(parting)};
    }

    std::optional<Step> start_at_name(const Explainer::Effect& effect) {
        const bool is_output = effect.kind == Explainer::Effect::Kind::output;
        const Moment moment = *std::prev(is_output ? moments_.lower_bound({.step = 2}) : moments_.end());
        const Name name{.match = effect.match, .entry = effect.entry, .bit = effect.bit};
        if (!names_.differs(name, moment)) return std::nullopt;
        const Step step = step_to({.name = name, .moment = moment});
        found_.cause.chain = {effect.difference};
        if (is_output) found_.ticks = 0;
        if (is_output) found_.edge.reset();
        return step;
    }

    std::vector<const Emit*> emits(int side, const Explainer::Effect& effect, std::span<const std::uint32_t> sites) {
        std::vector<const Emit*> wanted;
        for (const std::uint32_t site : sites) {
            const Emit& emit = names_.netlist(side).emits[site];
            if (effect.kind == Explainer::Effect::Kind::ending
                    ? emit.ending != Ending::none
                    : names_.netlist(side).rings[emit.ring].name == effect.difference.name)
                wanted.push_back(&emit);
        }
        return wanted;
    }

    std::optional<Step> start_at_entry(const Explainer::Effect& effect) {
        for (const Moment moment : moments_) {
            const std::array made{emits(0, effect, trace(0).sites(moment)), emits(1, effect, trace(1).sites(moment))};
            for (std::size_t i = 0; i < std::max(made[0].size(), made[1].size()); ++i) {
                const auto nth = [&](int side) { return i < made.at(side).size() ? made.at(side)[i] : nullptr; };
                if (std::optional<Step> step = compare_entries({nth(0), nth(1)}, made, moment)) return step;
            }
        }
        return std::nullopt;
    }

    /// The emit of the other side that stands for this one: the same among those with its ring, text and ending.
    const Emit* counterpart(int side, const Emit& emit) const {
        const auto alike = [&](int of) {
            std::vector<const Emit*> emits;
            for (const Emit& other : names_.netlist(of).emits) {
                if (other.format == emit.format && other.ending == emit.ending &&
                    names_.netlist(of).rings[other.ring].name == names_.netlist(side).rings[emit.ring].name)
                    emits.push_back(&other);
            }
            return emits;
        };
        const std::array both{alike(side), alike(1 - side)};
        const auto rank = static_cast<std::size_t>(std::ranges::find(both[0], &emit) - both[0].begin());
        return rank < both[1].size() ? both[1][rank] : nullptr;
    }

    std::optional<Step> compare_entries(std::array<const Emit*, 2> pair,
                                        const std::array<std::vector<const Emit*>, 2>& made, Moment moment) {
        const auto is_made = [&](int side, const Emit* emit) { return std::ranges::count(made.at(side), emit) > 0; };
        const int first = pair[1] == nullptr || (pair[0] != nullptr && is_made(0, counterpart(1, *pair[1]))) ? 0 : 1;
        const Emit& emit = *pair.at(first);
        pair.at(1 - first) = counterpart(first, emit);
        const bool both = is_made(1 - first, pair.at(1 - first));

        Step step;
        Difference link{.name = emit.ending == Ending::none ? "ring " + names_.netlist(first).rings[emit.ring].name
                                                            : emit.reason};
        for (const int side : {0, 1}) {
            const Emit* own = pair.at(side);
            Bits& value = side == 0 ? link.a : link.b;
            value = Bits(1, is_made(side, own) ? 1 : 0);
            if (own == nullptr) continue;
            (side == 0 ? link.source : link.source_b) = names_.netlist(side).source(own->origin);
            Way& way = step.ways.at(side) = {.moment = moment};
            if (!both) way.roots = {{own->trigger.net, 0, own->origin}, {own->enable, 0, own->origin}};
            if (!both || !own->payload) continue;
            value = trace(side).value(*own->payload, moment);
            for (std::uint32_t bit = 0; bit < value.width(); ++bit)
                way.roots.push_back({*own->payload, bit, own->origin});
        }
        const auto is_alike = [](const Field& a, const Field& b) {
            return a.width == b.width && a.is_signed == b.is_signed;
        };
        if (link.a == link.b && (!both || std::ranges::equal(pair[0]->fields, pair[1]->fields, is_alike)))
            return std::nullopt;
        if (link.a == link.b) {
            step.kind = Cause::Kind::logic;
            found_.cause.detail = "it prints the same bits with another width or sign";
        }
        if (both && link.a.width() == link.b.width()) {
            for (Way& way : step.ways)
                std::erase_if(way.roots,
                              [&](const Root& root) { return link.a.bit(root.bit) == link.b.bit(root.bit); });
        }
        if (pair.at(1 - first) == nullptr) {
            step.kind = Cause::Kind::logic;
            found_.cause.detail = std::format("only {} has this statement", first == 0 ? 'a' : 'b');
        }
        found_.ticks = trace(first).ticks(moment);
        if (pair[0] != nullptr && !emit.when_settled) found_.edge = pair[0]->trigger;
        found_.cause.chain.push_back(std::move(link));
        return step;
    }

    /// Whether a side's bit has another name, under which the other side has the same value.
    bool is_right(int side, const Spot& spot, Moment moment) const {
        return std::ranges::any_of(names_.of(side, spot),
                                   [&](const Name& name) { return !names_.differs(name, moment); });
    }

    /// The name of the register or memory, or nothing for a cell.
    std::string_view store_of(int side, const Spot& spot) const {
        if (spot.kind == Spot::Kind::net) return {};
        const Netlist& netlist = names_.netlist(side);
        return spot.kind == Spot::Kind::reg ? netlist.registers[spot.index].name : netlist.memories[spot.index].name;
    }

    Step step_to(const Place& place) {
        const std::array spots{names_.spot(0, place.name), names_.spot(1, place.name)};
        visited_.insert({spots, place.moment});
        found_.cause.chain.push_back(names_.difference(place.name, place.moment));
        held_.clear();
        Step step;
        for (const int side : {0, 1}) {
            const DesignProbe::Source source = trace(side).probe().source(names_.match(place.name).at(side).signal);
            Way& way = step.ways.at(side) = {.moment = place.moment, .wired = spots.at(side)};
            if (source.kind == Spot::Kind::net)
                way.roots = {{NetId{source.index}, names_.match(place.name).at(side).offset + place.name.bit, {}}};
        }
        const auto is_rewired = [&](int side) {
            return is_right(side, spots.at(side), place.moment) || other_name(side, spots.at(side), place.moment);
        };
        const std::array stores{store_of(0, spots[0]), store_of(1, spots[1])};
        if (stores[0].empty() && stores[1].empty()) return step;
        if (stores[0] != stores[1] && (is_rewired(0) || is_rewired(1))) return step;
        if (stores[0] != stores[1] && !stores[0].empty() && !stores[1].empty())
            held_ = std::format("it is the register {} in a and {} in b", stores[0], stores[1]);
        go_back(place, spots, step);
        return step;
    }

    /// Synthesis may keep a register's complement, under a name of its own.
    Spot through_inverters(int side, const Spot& spot) const {
        const Netlist& netlist = names_.netlist(side);
        Spot behind = spot;
        while (behind.kind == Spot::Kind::net && netlist.cells[behind.index].op == Op::bit_not)
            behind = spot_of(netlist, netlist.cells[behind.index].args[0], behind.bit);
        return behind.kind == Spot::Kind::reg && names_.of(side, behind).empty() ? behind : spot;
    }

    /// Takes the step to the moment at which a stored bit came to differ.
    void go_back(const Place& place, const std::array<Spot, 2>& spots, Step& step) {
        auto after = moments_.find(place.moment);
        while (after != moments_.begin() && names_.differs(place.name, *std::prev(after))) --after;
        const auto is_sample = [&](int side) {
            return spots.at(side).kind == Spot::Kind::reg && trace(side).drive(spots.at(side), *after).is_sample;
        };
        if (after == moments_.begin() && is_sample(0) && is_sample(1)) {
            for (const int side : {0, 1})
                step.ways.at(side) = {.moment = *after, .roots = trace(side).drive(spots.at(side), *after).roots};
            return;
        }
        if (after == moments_.begin()) {
            if (spots[0].kind != Spot::Kind::net && spots[1].kind != Spot::Kind::net) step.kind = Cause::Kind::state;
            if (spots[0].kind == Spot::Kind::reg && trace(0).drive(spots[0], place.moment).is_stimulus)
                step.kind = Cause::Kind::input;
            const bool is_rom =
                spots[0].kind == Spot::Kind::memory && names_.netlist(0).memories[spots[0].index].writes.empty();
            if (is_rom) found_.cause.detail = "it is read-only, and was loaded with other contents";
            return;
        }
        const Moment before = *std::prev(after);
        step.before = before;
        for (int side = 0; side < 2 && !step.written; ++side) {
            const Spot& spot = spots.at(side);
            if (spot.kind == Spot::Kind::net) continue;
            const StateMap& map = trace(side).design().map;
            const Element* stored = spot.kind == Spot::Kind::reg ? map.registers[spot.index] : map.memories[spot.index];
            const std::string name = stored == nullptr ? "" : entry_name(*stored, spot.entry);
            const auto is_then = [&](const ThreadLog::Act& act) { return act.moment.step == before.step; };
            if (std::ranges::any_of(trace(side).log().acts(name), is_then))
                step.written = Statements(names_, found_, {}).parting(name, *after);
        }
        if (step.written) return;
        for (const int side : {1, 0}) {
            Way& way = step.ways.at(side);
            way.moment = *after;
            const Spot store = through_inverters(side, spots.at(side));
            if (store.kind == Spot::Kind::net) continue;
            const Moment moment = trace(side).drive(store, before).is_latch ? *after : before;
            CycleTrace::Drive drive = trace(side).drive(store, moment);
            way = {.moment = moment, .roots = std::move(drive.roots)};
            if (drive.is_stimulus) step.kind = Cause::Kind::input;
            if (found_.cause.chain.size() > 1) continue;
            found_.ticks = trace(side).ticks(moment);
            if (side == 0) found_.edge = drive.edge;
        }
    }

    /// A name of the bit that differs and that the walk has not been to. Of several, the one that was declared where
    /// the bit is computed.
    std::optional<Place> other_name(int side, const Spot& spot, Moment moment) const {
        const Netlist& netlist = names_.netlist(side);
        std::optional<Place> best;
        std::pair<bool, std::size_t> least;
        for (const Name& name : names_.of(side, spot)) {
            if (!names_.differs(name, moment) ||
                visited_.contains({{names_.spot(0, name), names_.spot(1, name)}, moment}))
                continue;
            const std::string& text = trace(side).probe().signals()[names_.match(name).at(side).signal].name;
            const std::size_t dot = text.rfind('.');
            const bool is_home = spot.kind == Spot::Kind::net
                                     ? text.substr(0, dot == std::string::npos ? 0 : dot) ==
                                           netlist.scopes[netlist.cells[spot.index].origin.scope].path
                                     : text == store_of(side, spot);
            if (const std::pair rank(!is_home, text.size()); !best || rank < least) {
                best = {.name = name, .moment = moment};
                least = rank;
            }
        }
        return best;
    }

    std::optional<Place> search(const Step& step) {
        unmatched_.clear();
        if (step.kind) return std::nullopt;
        const std::optional<Place> found = search(0, step);
        return found ? found : search(1, step);
    }

    /// Breadth first, so that it gives the nearest name that differs.
    std::optional<Place> search(int side, const Step& step, std::span<const Spot> spots = {}) {
        const Netlist& netlist = names_.netlist(side);
        const Way& way = step.ways.at(side);
        std::deque<std::pair<Spot, Moment>> queue;
        std::set<std::pair<Spot, Moment>> seen;
        const auto add = [&](const Spot& spot, Moment moment) {
            if (seen.insert({spot, moment}).second) queue.emplace_back(spot, moment);
        };
        for (const Spot& spot : spots) add(spot, way.moment);
        if (way.wired) add(*way.wired, way.moment);
        for (const Root& root : way.roots) add(spot_of(netlist, root.net, root.bit), way.moment);
        for (; !queue.empty(); queue.pop_front()) {
            const auto [spot, moment] = queue.front();
            if (const std::optional<Place> next = other_name(side, spot, moment)) return next;
            if (is_right(side, spot, moment)) continue;
            if (spot.kind == Spot::Kind::net) {
                for (const Spot& input : deciding_bits(trace(side), spot, moment)) add(input, moment);
                continue;
            }
            if (!names_.of(side, spot).empty()) continue;
            const bool is_latch = trace(side).drive(spot, moment).is_latch;
            const Moment earlier = is_latch ? moment : step.before.value_or(moment);
            if (is_latch || earlier != moment) {
                for (const Root& root : trace(side).drive(spot, earlier).roots)
                    add(spot_of(netlist, root.net, root.bit), earlier);
            } else {
                unmatched_ =
                    std::format("it reads {}, which has no match in {}", store_of(side, spot), side == 0 ? 'b' : 'a');
            }
        }
        return std::nullopt;
    }

    /// Roots come in the same order on both sides, up to the first that differs.
    Blame blame(const Step& step) const {
        const auto& [a, b] = step.ways;
        const auto value = [&](int side, const Root& root) {
            return trace(side).value(root.net, step.ways.at(side).moment).bit(root.bit);
        };
        for (std::size_t i = 0; i < std::min(a.roots.size(), b.roots.size()); ++i) {
            if (value(0, a.roots[i]) != value(1, b.roots[i]))
                return find_edit(names_, {a.roots[i], b.roots[i]}, {a.moment, b.moment});
        }
        if (!a.roots.empty() && !b.roots.empty() && value(0, a.roots.back()) != value(1, b.roots.back()))
            return find_edit(names_, {a.roots.back(), b.roots.back()}, {a.moment, b.moment});
        Blame unlike;
        for (const int side : {0, 1}) {
            const std::vector<Root>& roots = step.ways.at(side).roots;
            if (roots.empty()) continue;
            const Spot spot = spot_of(names_.netlist(side), roots.back().net, roots.back().bit);
            const Cell* cell = spot.kind == Spot::Kind::net ? &names_.netlist(side).cells[spot.index] : nullptr;
            unlike.origins.at(side) = cell != nullptr && cell->op != Op::constant ? cell->origin : roots.back().origin;
        }
        return unlike;
    }

    std::array<Origin, 2> as_edited(const std::array<Origin, 2>& blamed, const Difference& link) const {
        std::array<Origin, 2> declared;
        for (const int side : {0, 1}) {
            const SourceLine& source = side == 0 ? link.source : link.source_b;
            const std::vector<std::string>& files = names_.netlist(side).files;
            const auto file = std::ranges::find(files, source.file);
            if (source.empty() || file == files.end()) return blamed;
            declared.at(side) = {.file = static_cast<std::uint32_t>(file - files.begin()), .line = source.line};
        }
        return edited_origins({&names_.netlist(0), &names_.netlist(1)}, blamed, declared, link.name);
    }

    void conclude(const Step& step) {
        Cause& cause = found_.cause;
        Blame found = step.kind ? Blame() : blame(step);
        if (!step.kind && !found.is_input) found.origins = as_edited(found.origins, cause.chain.back());
        cause.kind = step.kind.value_or(found.is_input ? Cause::Kind::input : Cause::Kind::logic);
        cause.source = names_.netlist(0).source(found.origins[0]);
        cause.source_b = names_.netlist(1).source(found.origins[1]);
        if (cause.source.empty() && cause.source_b.empty()) {
            cause.source = cause.chain.back().source;
            cause.source_b = cause.chain.back().source_b;
        }
        if (cause.detail.empty()) cause.detail = held_.empty() ? unmatched_ : held_;
    }

    const Names& names_;
    std::set<Moment> moments_; ///< Of either side.
    std::set<std::pair<std::array<Spot, 2>, Moment>> visited_;
    std::string unmatched_;
    std::string held_; ///< Where the sides keep the last link, if not under one name.
    Finding found_;
};

} // namespace

std::optional<Finding> follow_fan_in(const Names& names, const Explainer::Effect& effect) {
    return Walk(names).from(effect);
}

} // namespace replay::explain
