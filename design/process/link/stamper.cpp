#include "design/process/link/stamper.hpp"

#include <algorithm>

namespace replay::process {
namespace {

/// Deeper logic is reached through a wire and the pending list, which bounds the stack.
constexpr std::uint32_t deepest_stamping = 4000;

class Deeper {
public:
    explicit Deeper(std::uint32_t& depth) : depth_(++depth) {}
    Deeper(const Deeper&) = delete;
    Deeper& operator=(const Deeper&) = delete;
    ~Deeper() { --depth_; }

private:
    std::uint32_t& depth_;
};

} // namespace

Stamper::Stamper(const Hierarchy& hierarchy, const Drivers& drivers, Terms& terms, Holders& holders)
    : hierarchy_(hierarchy), drivers_(drivers), terms_(terms), holders_(holders), cells_(hierarchy.instances.size()) {}

void Stamper::run_pending() {
    for (; !pending_.empty(); pending_.pop_front()) pending_.front()();
}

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

Term Stamper::value(std::uint32_t instance, const Term& term) {
    if (term.is_small()) return term;
    std::vector<Memo>& memos = cells_[instance];
    if (memos.empty()) memos.resize(hierarchy_.instances[instance].logic->netlist.cells.size());
    return once(memos[term.net], term.width, [this, instance, term] { return build(instance, term); });
}

Term Stamper::build(std::uint32_t instance, const Term& term) {
    const ModuleLogic& logic = *hierarchy_.instances[instance].logic;
    const Cell& cell = logic.terms.cell(term);
    const auto argument = [&](std::size_t index) { return value(instance, logic.terms.term(cell.args[index])); };
    const auto move_here = [&] { terms_.builder().set_origin(Hierarchy::placed(instance, cell.origin)); };
    switch (cell.op) {
    case Op::constant: return terms_.constant(logic.terms.bits(term));
    case Op::slice: move_here(); return part(instance, logic.terms.term(cell.args[0]), cell.index, cell.width);
    case Op::state: {
        const Leaf& leaf = logic.leaves[cell.index];
        move_here();
        if (leaf.kind >= Leaf::Kind::held) return holders_.special(instance, leaf, cell.width);
        return read_leaf(leaf, hierarchy_.bound(instance, leaf.bits));
    }
    case Op::read: {
        const Term entry = argument(0);
        move_here();
        return holders_.entry(hierarchy_.bound(instance, cell.index), entry);
    }
    default: break;
    }
    // An operand that a constant makes irrelevant is not built.
    std::vector<Term> arguments{argument(0)};
    const Term first = arguments[0];
    if (cell.op == Op::mux && first.is_small()) return argument(first == always ? 2 : 1);
    if ((cell.op == Op::bit_and && terms_.is_zero(first)) || (cell.op == Op::bit_or && first == always)) return first;
    arguments.reserve(cell.args.size());
    while (arguments.size() < cell.args.size()) arguments.push_back(argument(arguments.size()));
    move_here();
    return terms_.rebuild(cell.op, cell.width, cell.index, arguments);
}

Term Stamper::part(std::uint32_t instance, const Term& term, std::uint32_t offset, std::uint32_t width) {
    const ModuleLogic& logic = *hierarchy_.instances[instance].logic;
    const Op op = logic.terms.op(term);
    const Leaf* leaf = logic.leaf(term);
    const bool is_wiring = op == Op::slice || op == Op::concat || (leaf != nullptr && leaf->kind < Leaf::Kind::held);
    if (width == term.width || !is_wiring || depth_ >= deepest_stamping)
        return terms_.slice(value(instance, term), offset, width);
    const Deeper deeper(depth_);
    if (op == Op::slice)
        return part(instance, logic.terms.argument(term, 0), logic.terms.cell(term).index + offset, width);
    if (leaf != nullptr)
        return read_leaf(*leaf, {hierarchy_.bound(instance, leaf->bits.variable), leaf->bits.offset + offset, width});
    std::vector<Term> parts;
    logic.terms.for_parts(term, offset, width, [&](const Term& each, std::uint32_t from, std::uint32_t count) {
        parts.push_back(part(instance, each, from, count));
    });
    return terms_.concat(parts);
}

Term Stamper::read_leaf(const Leaf& leaf, const Span& bits) {
    const Term kept = leaf.kind == Leaf::Kind::sampled && leaf.rail == Rail::bits ? holders_.sampled(bits) : Term();
    return kept ? kept : read(bits, leaf.rail);
}

Term Stamper::read(const Span& bits, Rail rail, bool is_read) {
    std::vector<Term> parts;
    const auto add = [&](const Span& some, const Piece* piece) {
        const Term value = piece == nullptr ? holders_.undriven(some, rail, is_read) : piece_value(*piece, rail, some);
        parts.push_back(holders_.overridden(some, rail, value));
    };
    drivers_.for_parts(bits, std::ref(add));
    return terms_.concat(parts);
}

Term Stamper::driven(const Piece& piece, const Driver& driver, Rail rail, const Span& bits) {
    const auto offset = static_cast<std::uint32_t>(piece.offset_in(driver) + bits.offset - piece.bits.offset);
    const auto width = static_cast<std::uint32_t>(bits.width);
    if (driver.write == nullptr) return terms_.slice(holders_.outside(driver.thread, rail), offset, width);
    const Term& whole = rail == Rail::bits ? driver.write->value : driver.write->z;
    return whole ? part(hierarchy_.threads[driver.thread].instance, whole, offset, width) : terms_.constant(width, 0);
}

bool Stamper::holds_state(const Piece& piece) const {
    const Driver& driver = piece.drivers[0];
    if (piece.net != NetKind::none || driver.write == nullptr) return false;
    const Thread& thread = hierarchy_.threads[driver.thread];
    if (hierarchy_.logic(thread).is_clocked || piece.drivers.back().thread != driver.thread ||
        drivers_.is_event_driven(thread) || drivers_.lags(piece))
        return true;
    return std::ranges::any_of(piece.drivers, [&](const Driver& each) { return each.thread != driver.thread; }) ||
           std::ranges::none_of(piece.drivers, [](const Driver& each) { return each.write->written == always; });
}

Term Stamper::piece_value(const Piece& piece, Rail rail, const Span& bits) {
    const auto offset = static_cast<std::uint32_t>(bits.offset - piece.bits.offset);
    const auto width = static_cast<std::uint32_t>(bits.width);
    const Driver& first = piece.drivers[0];
    if (piece.net != NetKind::none) {
        const bool is_plain = piece.drivers.size() == 1 && piece.net != NetKind::trireg &&
                              first.zero != Strength::high_impedance && first.one != Strength::high_impedance;
        if (is_plain) return driven(piece, first, rail, bits);
        const Resolution net = resolve(piece);
        return terms_.slice(rail == Rail::bits ? net.value : net.floating, offset, width);
    }
    if (holds_state(piece)) return terms_.slice(holders_.state(piece, rail), offset, width);
    const Term blocking = driven(piece, first, rail, bits);
    if (piece.drivers.size() == 1 || first.write == nullptr) return blocking;
    // One combinational process has both `=` and `<=`.
    const Driver& deferred = piece.drivers[1];
    const Term written = value(hierarchy_.threads[deferred.thread].instance, deferred.write->written);
    return terms_.mux(written, blocking, driven(piece, deferred, rail, bits));
}

Resolution Stamper::resolve(const Piece& piece) {
    const std::uint32_t width = piece.width();
    const Term all = once(nets_[&piece], 3 * width, [this, &piece] { return resolved(piece); });
    return {terms_.slice(all, 0, width), terms_.slice(all, width, width), terms_.slice(all, 2 * width, width)};
}

/// IEEE 1800, 28.12: the strongest drivers that are on decide. Where those disagree, the x is taken as their OR.
Term Stamper::resolved(const Piece& piece) {
    const Term none = terms_.constant(piece.width(), 0);
    std::map<Strength, std::pair<Term, Term>> levels; // Who drives 0, and who drives 1.
    for (const Driver& driver : piece.drivers) {
        const Term ones = driven(piece, driver, Rail::bits);
        const Term floating = driven(piece, driver, Rail::z);
        terms_.builder().set_origin(hierarchy_.origin(piece.bits.variable));
        Term& low = levels.try_emplace(driver.zero, none, none).first->second.first;
        low = terms_.either(low, terms_.invert(terms_.either(ones, floating)));
        Term& high = levels.try_emplace(driver.one, none, none).first->second.second;
        high = terms_.either(high, ones);
    }
    levels.erase(Strength::high_impedance);
    Resolution net{none, terms_.invert(none), none};
    for (const auto& [strength, level] : levels) {
        const auto& [low, high] = level;
        const Term off = terms_.invert(terms_.either(low, high));
        const bool is_wired = piece.net == NetKind::wired_and || piece.net == NetKind::wired_or;
        const Term own = piece.net == NetKind::wired_and ? terms_.both(high, terms_.invert(low)) : high;
        net.value = terms_.either(terms_.both(net.value, off), own);
        net.floating = terms_.both(net.floating, off);
        net.contended = terms_.either(terms_.both(net.contended, off), is_wired ? none : terms_.both(low, high));
    }
    if (piece.net == NetKind::trireg) net = {holders_.charge(piece, net.value, net.floating), none, net.contended};
    return terms_.concat({net.value, net.floating, net.contended});
}

} // namespace replay::process
