// Stamps the modules' cells for each instance, on demand.
//
// Asking for a value builds what it depends on and nothing else, so what no signal shows never reaches the netlist, and
// a scratch variable becomes state only if a value left in it is read. Leaves are looked up bit by bit through ports
// and assignments. That leaves no cell for wiring, carries constants across modules, and keeps a vector whose bits feed
// each other from looking like a loop.
#pragma once

#include "design/process/link/drivers.hpp"

#include <deque>
#include <map>

namespace replay::process {

/// Where the stamper finds all that is not combinational.
class Holders {
public:
    virtual ~Holders() = default;

    /// Of a piece that processes leave a value in.
    virtual Term state(const Piece& piece, Rail rail) = 0;
    /// Of bits that no process drives. `is_read` is false if only a signal shows them.
    virtual Term undriven(const Span& bits, Rail rail, bool is_read) = 0;
    virtual Term entry(std::uint32_t variable, const Term& entry) = 0;
    virtual Term outside(std::uint32_t number, Rail rail) = 0;
    /// What a trireg net has while `floating`, and otherwise `value`.
    virtual Term charge(const Piece& piece, const Term& value, const Term& floating) = 0;
    /// What all see of bits that may be forced, and otherwise have `value`.
    virtual Term overridden(const Span& /*bits*/, Rail /*rail*/, const Term& value) { return value; }
    /// The bits before this time step. Nothing if they cannot have changed by the time of an edge.
    virtual Term sampled(const Span& /*bits*/) { return {}; }
    /// Any leaf from Leaf::Kind::held on.
    virtual Term special(std::uint32_t instance, const Leaf& leaf, std::uint32_t width) = 0;
};

/// What the drivers of a net come to.
struct Resolution {
    Term value;
    Term floating;
    Term contended;
};

/// For each strength, from the strongest, the bits that it drives to 0 and those that it drives to 1.
using Levels = std::map<Strength, std::pair<Term, Term>, std::greater<>>;

class Stamper {
public:
    Stamper(const Hierarchy& hierarchy, const Drivers& drivers, Terms& terms, Holders& holders);

    /// For a term of the instance's ModuleLogic.
    Term value(std::uint32_t instance, const Term& term);
    /// The same for some of its bits, without building the wiring of the rest.
    Term part(std::uint32_t instance, const Term& term, std::uint32_t offset, std::uint32_t width);
    Term read(const Span& bits, Rail rail, bool is_read = true);
    /// The same, as if nothing were forced. The bits are under their outermost name, and their piece may be null.
    Term unforced(const Span& bits, const Piece* piece, Rail rail, bool is_read = false) {
        return piece == nullptr ? holders_.undriven(bits, rail, is_read) : piece_value(*piece, rail, bits);
    }
    /// What one driver gives a piece.
    Term driven(const Piece& piece, const Driver& driver, Rail rail) { return driven(piece, driver, rail, piece.bits); }
    Levels levels(const Piece& piece, const Driver& driver) { return levels(piece, driver, piece.bits); }
    Resolution resolve(const Piece& piece);
    /// Whether a variable's piece keeps a value, as opposed to following its inputs.
    bool holds_state(const Piece& piece) const;

    /// Work that must not start while a value is being built, as it may lead back to that value.
    void later(std::function<void()> work) { pending_.push_back(std::move(work)); }
    void run_pending();
    /// For when the holders' answers have changed.
    void forget() { ++epoch_; }

private:
    /// Deeper logic is reached through a wire and the pending list, which bounds the stack.
    static constexpr std::uint32_t deepest_stamping = 4000;

    class Deeper {
    public:
        explicit Deeper(std::uint32_t& depth) : depth_(++depth) {}
        Deeper(const Deeper&) = delete;
        Deeper& operator=(const Deeper&) = delete;
        ~Deeper() { --depth_; }

    private:
        std::uint32_t& depth_;
    };

    struct Memo {
        std::uint32_t epoch = 0;
        std::uint32_t net = Term::no_net; ///< None while it is being built.
    };

    /// Of a net, under its outermost name. It has no piece if nothing drives it.
    struct Bit {
        Span span;
        const Piece* piece = nullptr;

        std::pair<std::uint32_t, std::uint64_t> key() const { return {span.variable, span.offset}; }
    };
    /// The bits that switches join both ways, or else one alone.
    struct Network {
        std::vector<Bit> bits;
        std::uint32_t rounds = 1; ///< No way through it has more switches.
        Memo memo;
    };

    Term read_leaf(const Leaf& leaf, const Span& bits);
    template <typename Build>
    Term once(Memo& memo, std::uint32_t width, const Build& build);
    Term build(std::uint32_t instance, const Term& term);
    Term driven(const Piece& piece, const Driver& driver, Rail rail, const Span& bits);
    Term piece_value(const Piece& piece, Rail rail, const Span& bits);

    // strengths.cpp
    Term resolved(const Piece& piece);
    Levels levels(const Piece& piece, const Driver& driver, const Span& bits);
    /// Only the strongest.
    Levels levels(const Bit& bit);
    /// Of all its drivers but the switches that conduct both ways.
    Levels own_levels(const Bit& bit);
    Levels outcome(const Bit& bit, const Levels& all);
    Bit source_of(const Driver& driver) const;
    Term is_on(const Driver& driver);
    bool is_supply(const Bit& bit) const;
    Network& network_of(const Bit& first);
    Term solved(const Network& network);
    Term strength_text(const Driver& probe);

    const Hierarchy& hierarchy_;
    const Drivers& drivers_;
    Terms& terms_;
    Holders& holders_;
    std::vector<std::vector<Memo>> cells_; ///< By instance.
    std::unordered_map<const Piece*, Memo> nets_;
    std::deque<Network> networks_;
    std::map<std::pair<std::uint32_t, std::uint64_t>, std::pair<Network*, std::uint32_t>> places_; ///< Of their bits.
    std::deque<std::function<void()>> pending_;
    std::uint32_t epoch_ = 1;
    std::uint32_t depth_ = 0;
};

/// A value that is asked for while it is being built lies on a loop, and gets a wire.
template <typename Build>
Term Stamper::once(Memo& memo, std::uint32_t width, const Build& build) {
    Builder& builder = terms_.builder();
    if (memo.epoch == epoch_) {
        if (memo.net == Term::no_net) memo.net = index_of(builder.wire(width));
        return terms_.term(NetId{memo.net});
    }
    memo = {epoch_, Term::no_net};
    if (depth_ >= deepest_stamping) {
        const NetId wire = builder.wire(width);
        later([this, wire, build] { terms_.builder().drive(wire, terms_.net(build())); });
        memo.net = index_of(wire);
        return terms_.term(wire);
    }
    const Deeper deeper(depth_);
    const Term built = build();
    if (memo.net != Term::no_net) builder.drive(NetId{memo.net}, terms_.net(built));
    memo.net = index_of(terms_.net(built));
    return built;
}

} // namespace replay::process
