#include "models/rtl/explain/names.hpp"

#include <algorithm>
#include <format>
#include <unordered_set>
#include <utility>

namespace replay::explain {

Names::Names(const CycleTrace& a, const CycleTrace& b, std::span<const TapPair> matches)
    : traces_{&a, &b}, matches_(matches) {
    // Between two revisions a constant is an edit. In a synthesised netlist, which shares few of its names, it is a
    // name whose logic is gone.
    const bool trusts_constants = 2 * matches.size() > std::max(a.probe().signals().size(), b.probe().signals().size());
    const auto is_constant = [&](int side, const Spot& spot) {
        return spot.kind == Spot::Kind::net && netlist(side).cells[spot.index].op == Op::constant;
    };
    for (Name name; name.match < matches.size(); ++name.match) {
        for (name.bit = 0; name.bit < matches[name.match][0].width; ++name.bit) {
            const std::array spots{spot(0, name), spot(1, name)};
            if (!trusts_constants && (is_constant(0, spots[0]) || is_constant(1, spots[1]))) continue;
            for (const int side : {0, 1}) {
                const Spot& here = spots.at(side);
                if (is_constant(side, here)) continue; // All constants of one value are one cell.
                std::vector<Run>& runs = runs_.at(side)[{here.kind, here.index}];
                const bool continues = !runs.empty() && runs.back().name.match == name.match &&
                                       runs.back().name.bit + runs.back().width == name.bit &&
                                       runs.back().first.bit + runs.back().width == here.bit;
                if (!continues) runs.push_back({.first = here, .name = name});
                ++runs.back().width;
            }
        }
    }
}

bool Names::is_of_memories(const TapPair& match) const {
    return trace(0).probe().signals()[match[0].signal].depth > 0 &&
           trace(1).probe().signals()[match[1].signal].depth > 0;
}

std::vector<Name> Names::of(int side, const Spot& spot) const {
    std::vector<Name> names;
    const auto found = runs_.at(side).find({spot.kind, spot.index});
    if (found == runs_.at(side).end()) return names;
    for (const Run& run : found->second) {
        if (spot.bit < run.first.bit || spot.bit - run.first.bit >= run.width) continue;
        const bool any_entry = is_of_memories(matches_[run.name.match]);
        if (!any_entry && spot.entry != run.first.entry) continue;
        names.push_back({.match = run.name.match,
                         .entry = any_entry ? spot.entry : 0,
                         .bit = run.name.bit + spot.bit - run.first.bit});
    }
    return names;
}

std::optional<std::uint32_t> Names::first_of(int side, NetId cell) const {
    const Cell& driver = netlist(side).cell(cell);
    const auto found = runs_.at(side).find(driver.op == Op::state ? std::pair(Spot::Kind::reg, driver.index)
                                                                  : std::pair(Spot::Kind::net, index_of(cell)));
    if (found == runs_.at(side).end()) return std::nullopt;
    return found->second.front().name.match;
}

TapPair Names::match(const Name& name) const {
    TapPair taps = matches_[name.match];
    if (is_of_memories(taps)) taps[0].entry = taps[1].entry = name.entry;
    return taps;
}

Spot Names::spot(int side, const Name& name) const {
    return spot_of(netlist(side), trace(side).probe(), match(name).at(side), name.bit);
}

bool Names::differs(const Name& name, Moment moment) const {
    return trace(0).bit(spot(0, name), moment) != trace(1).bit(spot(1, name), moment);
}

Difference Names::difference(const Name& name, Moment moment) const {
    const TapPair taps = match(name);
    const Element& a = trace(0).probe().signals()[taps[0].signal];
    const Element& b = trace(1).probe().signals()[taps[1].signal];
    // Where one side has split a vector, the name of the piece says which bits these are.
    const int side = a.width == taps[0].width ? 0 : 1;
    const Element& shown = side == 0 ? a : b;
    return {.name = entry_name(shown, taps.at(side).entry),
            .a = trace(0).value(taps[0], moment),
            .b = trace(1).value(taps[1], moment),
            .source = a.source,
            .source_b = b.source,
            .numbering = shown.numbering};
}

namespace {

/// A digest of each cell's logic, back to the nearest names, so that an edit changes those between it and the next
/// name and no others.
class Shapes {
public:
    Shapes(const Names& names, int side) {
        const Netlist& netlist = names.netlist(side);
        for (std::uint32_t net = 0; net < netlist.cells.size(); ++net) {
            const Cell& cell = netlist.cells[net];
            std::vector<std::uint64_t> parts{static_cast<std::uint64_t>(cell.op), cell.width};
            if (cell.op == Op::constant) parts.push_back(Digest::of(netlist.constants[cell.index].hex()).low);
            if (cell.op == Op::state) parts.push_back(Digest::of(netlist.registers[cell.index].name).low);
            if (cell.op == Op::read) parts.push_back(Digest::of(netlist.memories[cell.index].name).low);
            if (cell.op == Op::slice) parts.push_back(cell.index);
            for (const NetId argument : cell.args) parts.push_back(of(argument));
            const std::uint64_t logic = Digest::of(std::as_bytes(std::span(parts))).low;
            const std::optional<std::uint32_t> match = names.first_of(side, NetId{net});
            logic_.push_back(logic);
            as_argument_.push_back(match && cell.op != Op::state ? *match : logic);
            all_.insert({logic, as_argument_.back()});
        }
    }

    std::uint64_t of(NetId net) const { return as_argument_[index_of(net)]; }
    /// Whether the other design has nothing that is computed as this cell is.
    bool is_new(NetId net, const Shapes& other) const { return !other.all_.contains(logic_[index_of(net)]); }
    bool is_new_argument(NetId net, const Shapes& other) const { return !other.all_.contains(of(net)); }

private:
    std::vector<std::uint64_t> logic_;
    std::vector<std::uint64_t> as_argument_;
    std::unordered_set<std::uint64_t> all_;
};

class EditFinder {
public:
    EditFinder(const Names& names, std::array<Root, 2> roots, std::array<Moment, 2> moments)
        : names_(names), shapes_{Shapes(names, 0), Shapes(names, 1)}, at_(roots), moments_(moments) {}

    Blame find() {
        for (bool first = true;; first = false) {
            const std::array paths{path_from(0, first), path_from(1, first)};
            if (follow_selects(paths)) continue;
            if (const std::optional<Blame> blame = blame_lone_select(paths)) return *blame;
            if (!follow_arguments(paths)) return blame_ends(paths);
        }
    }

private:
    struct Choice {
        NetId select;
        bool taken;
        Origin origin;
    };
    /// The way that a value came through muxes.
    struct Path {
        std::vector<Choice> choices;
        std::optional<Root> end; ///< The operation that made it, unless it is a name, a register or a constant.
        Origin origin;           ///< Of the last statement on the way.
    };

    const Cell& cell(int side, NetId net) const { return names_.netlist(side).cell(net); }
    bool is_new_select(int side, NetId net) const {
        return shapes_.at(side).is_new_argument(net, shapes_.at(1 - side));
    }

    /// The root itself may be the name whose difference is being explained. Any other name is known to be equal.
    Path path_from(int side, bool first) const {
        Path path{.origin = at_.at(side).origin};
        Spot spot = spot_of(names_.netlist(side), at_.at(side).net, at_.at(side).bit);
        const auto is_equal = [&](const Name& name) { return !first || !names_.differs(name, moments_.at(side)); };
        while (spot.kind == Spot::Kind::net && std::ranges::none_of(names_.of(side, spot), is_equal)) {
            const Cell& driver = cell(side, NetId{spot.index});
            if (driver.op == Op::constant) break;
            if (driver.op != Op::mux) {
                path.end = {.net = NetId{spot.index}, .bit = spot.bit, .origin = driver.origin};
                break;
            }
            const bool taken = names_.trace(side).high(driver.args[0], moments_.at(side));
            path.choices.push_back({.select = driver.args[0], .taken = taken, .origin = driver.origin});
            if (driver.origin.line != 0) path.origin = driver.origin;
            spot = spot_of(names_.netlist(side), driver.args[taken ? 2 : 1], spot.bit);
        }
        return path;
    }

    std::vector<Choice> new_choices(int side, const Path& path) const {
        std::vector<Choice> choices = path.choices;
        std::erase_if(choices, [&](const Choice& choice) { return !is_new_select(side, choice.select); });
        return choices;
    }

    /// Goes on with two conditions that stand for each other and came out differently.
    bool follow_selects(const std::array<Path, 2>& paths) {
        const auto follow = [&](const Choice& a, const Choice& b) {
            if (a.taken != b.taken) at_ = {Root{a.select, 0, a.origin}, Root{b.select, 0, b.origin}};
            return a.taken != b.taken;
        };
        for (const Choice& a : paths[0].choices) {
            for (const Choice& b : paths[1].choices) {
                if (shapes_[0].of(a.select) == shapes_[1].of(b.select) && follow(a, b)) return true;
            }
        }
        const std::array edited{new_choices(0, paths[0]), new_choices(1, paths[1])};
        for (std::size_t i = 0; i < std::min(edited[0].size(), edited[1].size()); ++i) {
            if (follow(edited[0][i], edited[1][i])) return true;
        }
        return false;
    }

    /// Finds a condition that only one side asks, and that holds: a statement that was added or taken out.
    std::optional<Blame> blame_lone_select(const std::array<Path, 2>& paths) const {
        for (const bool must_be_new : {true, false}) {
            for (const int side : {1, 0}) {
                const Path& other = paths.at(1 - side);
                std::size_t paired = new_choices(1 - side, other).size();
                for (const Choice& choice : paths.at(side).choices) {
                    const bool is_new = is_new_select(side, choice.select);
                    const bool is_lone = is_new ? std::exchange(paired, paired - (paired > 0 ? 1 : 0)) == 0
                                                : std::ranges::none_of(other.choices, [&](const Choice& theirs) {
                                                      return shapes_.at(1 - side).of(theirs.select) ==
                                                             shapes_.at(side).of(choice.select);
                                                  });
                    if (!is_lone || is_new != must_be_new || (!is_new && (!choice.taken || has_new_end(paths))))
                        continue;
                    if (is_new && !choice.taken && !is_inverted(side, choice, paths)) continue;
                    Blame blame;
                    blame.origins.at(side) = is_new ? origin_of_condition(side, choice) : choice.origin;
                    return blame;
                }
            }
        }
        return std::nullopt;
    }

    /// A new condition that does not hold matters if the other side does what it would have led to.
    bool is_inverted(int side, const Choice& choice, const std::array<Path, 2>& paths) const {
        return &choice == &paths.at(side).choices.back() && !has_new_end(paths);
    }

    Origin origin_of_condition(int side, const Choice& choice) const {
        const Spot spot = spot_of(names_.netlist(side), choice.select, 0);
        const bool is_logic = spot.kind == Spot::Kind::net && cell(side, NetId{spot.index}).origin.line != 0;
        return is_logic ? cell(side, NetId{spot.index}).origin : choice.origin;
    }

    bool has_new_end(int side, const Path& path) const {
        return path.end && shapes_.at(side).is_new(path.end->net, shapes_.at(1 - side));
    }
    bool has_new_end(const std::array<Path, 2>& paths) const {
        return has_new_end(0, paths[0]) || has_new_end(1, paths[1]);
    }

    /// Goes on with an argument that differs, if both sides end in the same operation.
    bool follow_arguments(const std::array<Path, 2>& paths) {
        const std::optional<Root>& end_a = paths[0].end;
        const std::optional<Root>& end_b = paths[1].end;
        if (!end_a || !end_b) return false;
        const Cell& a = cell(0, end_a->net);
        const Cell& b = cell(1, end_b->net);
        if (a.op != b.op) return false;
        const std::array<Origin, 2> origins = blame_ends(paths).origins;
        for (std::size_t i = 0; i < a.args.size(); ++i) {
            const Bits in_a = names_.trace(0).value(a.args[i], moments_[0]);
            const Bits in_b = names_.trace(1).value(b.args[i], moments_[1]);
            const bool is_bitwise = a.op >= Op::bit_not && a.op <= Op::bit_xor;
            for (std::uint32_t bit = 0; bit < std::min(in_a.width(), in_b.width()); ++bit) {
                if (in_a.bit(bit) == in_b.bit(bit) || (is_bitwise && bit != end_a->bit)) continue;
                at_ = {Root{a.args[i], bit, origins[0]}, Root{b.args[i], bit, origins[1]}};
                return true;
            }
        }
        return false;
    }

    /// A cell that both designs have may be shared with a statement elsewhere, whose line it then carries.
    Origin origin_of_end(int side, const Path& path) const {
        return path.end && has_new_end(side, path) && path.end->origin.line != 0 ? path.end->origin : path.origin;
    }

    Blame blame_ends(const std::array<Path, 2>& paths) const {
        Blame blame{.origins = {origin_of_end(0, paths[0]), origin_of_end(1, paths[1])}};
        for (const int side : {0, 1}) {
            const std::optional<Root>& end = paths.at(side).end;
            const Op op = end ? cell(side, end->net).op : Op::constant;
            blame.is_input |= op == Op::seed || op == Op::instance || op == Op::time || op == Op::receive;
            if (!has_new_end(side, paths.at(side)) && has_new_end(paths)) blame.origins.at(side) = {};
        }
        return blame;
    }

    const Names& names_;
    std::array<Shapes, 2> shapes_;
    std::array<Root, 2> at_;
    std::array<Moment, 2> moments_;
};

} // namespace

Blame find_edit(const Names& names, std::array<Root, 2> roots, std::array<Moment, 2> moments) {
    return EditFinder(names, roots, moments).find();
}

} // namespace replay::explain
