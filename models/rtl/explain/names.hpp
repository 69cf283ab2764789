#pragma once

#include "models/rtl/explain/cycle_trace.hpp"

#include <array>

namespace replay::explain {

/// One bit that has a name on both sides.
struct Name {
    std::uint32_t match = 0;
    std::uint64_t entry = 0; ///< If the match is of two whole memories.
    std::uint32_t bit = 0;
    auto operator<=>(const Name&) const = default;
};

/// The traces of both sides, and the names that tie them together.
class Names {
public:
    Names(const CycleTrace& a, const CycleTrace& b, std::span<const TapPair> matches);

    const CycleTrace& trace(int side) const { return *traces_.at(side); }
    const Netlist& netlist(int side) const { return trace(side).netlist(); }

    std::vector<Name> of(int side, const Spot& spot) const;
    /// The first match that names any bit of a cell.
    std::optional<std::uint32_t> first_of(int side, NetId cell) const;
    TapPair match(const Name& name) const;
    Spot spot(int side, const Name& name) const;
    bool differs(const Name& name, Moment moment) const;
    Difference difference(const Name& name, Moment moment) const;

private:
    /// Consecutive bits of a match that are consecutive bits of one cell, register or memory entry.
    struct Run {
        Spot first;
        std::uint32_t width = 0;
        Name name;
    };
    bool is_of_memories(const TapPair& match) const;

    std::array<const CycleTrace*, 2> traces_;
    std::span<const TapPair> matches_;
    std::array<std::map<std::pair<Spot::Kind, std::uint32_t>, std::vector<Run>>, 2> runs_;
};

/// Where each side computes something differently from equal inputs. One that has no such line has the zero origin.
struct Blame {
    std::array<Origin, 2> origins;
    bool is_input = false; ///< It is the seed, the instance number or live input that differs.
};

/// Takes a root of each side, whose values differ though those of all the names behind them are equal, and follows
/// both down for as long as the two designs are alike.
Blame find_edit(const Names& names, std::array<Root, 2> roots, std::array<Moment, 2> moments);

} // namespace replay::explain
