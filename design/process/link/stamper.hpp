// Stamps the modules' cells for each instance, on demand.
//
// Asking for a value builds what it depends on and nothing else, so what no signal shows never reaches the netlist, and
// a scratch variable becomes state only if a value left in it is read. Leaves are looked up bit by bit through ports
// and assignments. That leaves no cell for wiring, carries constants across modules, and keeps a vector whose bits feed
// each other from looking like a loop.
#pragma once

#include "design/process/link/drivers.hpp"

#include <deque>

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

class Stamper {
public:
    Stamper(const Hierarchy& hierarchy, const Drivers& drivers, Terms& terms, Holders& holders);

    /// For a term of the instance's ModuleLogic.
    Term value(std::uint32_t instance, const Term& term);
    Term read(const Span& bits, Rail rail, bool is_read = true);
    /// What one driver gives a piece.
    Term driven(const Piece& piece, const Driver& driver, Rail rail) { return driven(piece, driver, rail, piece.bits); }
    Resolution resolve(const Piece& piece);
    /// Whether a variable's piece keeps a value, as opposed to following its inputs.
    bool holds_state(const Piece& piece) const;

    /// Work that must not start while a value is being built, as it may lead back to that value.
    void later(std::function<void()> work) { pending_.push_back(std::move(work)); }
    void run_pending();
    /// For when the holders' answers have changed.
    void forget() { ++epoch_; }

private:
    Term read_leaf(const Leaf& leaf, const Span& bits);
    struct Memo {
        std::uint32_t epoch = 0;
        std::uint32_t net = Term::no_net; ///< None while it is being built.
    };

    template <typename Build>
    Term once(Memo& memo, std::uint32_t width, const Build& build);
    Term build(std::uint32_t instance, const Term& term);
    Term part(std::uint32_t instance, const Term& term, std::uint32_t offset, std::uint32_t width);
    Term driven(const Piece& piece, const Driver& driver, Rail rail, const Span& bits);
    Term piece_value(const Piece& piece, Rail rail, const Span& bits);
    Term resolved(const Piece& piece);

    const Hierarchy& hierarchy_;
    const Drivers& drivers_;
    Terms& terms_;
    Holders& holders_;
    std::vector<std::vector<Memo>> cells_; ///< By instance.
    std::unordered_map<const Piece*, Memo> nets_;
    std::deque<std::function<void()>> pending_;
    std::uint32_t epoch_ = 1;
    std::uint32_t depth_ = 0;
};

} // namespace replay::process
