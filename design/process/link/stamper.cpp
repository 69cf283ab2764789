#include "design/process/link/stamper.hpp"

#include <algorithm>

namespace replay::process {

Stamper::Stamper(const Hierarchy& hierarchy, const Drivers& drivers, Terms& terms, Holders& holders)
    : hierarchy_(hierarchy), drivers_(drivers), terms_(terms), holders_(holders), cells_(hierarchy.instances.size()) {}

void Stamper::run_pending() {
    for (; !pending_.empty(); pending_.pop_front()) pending_.front()();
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
        parts.push_back(holders_.overridden(some, rail, unforced(some, piece, rail, is_read)));
    };
    drivers_.for_parts(bits, std::ref(add));
    return terms_.concat(parts);
}

Term Stamper::driven(const Piece& piece, const Driver& driver, Rail rail, const Span& bits) {
    const auto offset = static_cast<std::uint32_t>(piece.offset_in(driver) + bits.offset - piece.bits.offset);
    const auto width = static_cast<std::uint32_t>(bits.width);
    if (driver.write == nullptr) return terms_.slice(holders_.outside(driver.thread, rail), offset, width);
    if (const Switch* gate = drivers_.switch_of(driver); gate != nullptr && gate->kind == Switch::Kind::probe)
        return rail == Rail::bits ? terms_.slice(strength_text(driver), offset, width) : terms_.constant(width, 0);
    const Term& whole = rail == Rail::bits ? driver.write->value : driver.write->z;
    return whole ? part(hierarchy_.threads[driver.thread].instance, whole, offset, width) : terms_.constant(width, 0);
}

bool Stamper::holds_state(const Piece& piece) const {
    const Driver& driver = piece.drivers[0];
    if (piece.net != NetKind::none || driver.write == nullptr) return false;
    const Thread& thread = hierarchy_.threads[driver.thread];
    if (hierarchy_.logic(thread).is_clocked || piece.drivers.back().thread != driver.thread ||
        drivers_.is_event_driven(thread, &piece) || drivers_.lags(piece))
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
                              !drivers_.is_two_way(first) && first.zero != Strength::high_impedance &&
                              first.one != Strength::high_impedance;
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

} // namespace replay::process
