#include "design/process/link/substitution.hpp"

#include <algorithm>

namespace replay::process {

Term behind_wires(const Terms& terms, Term term) {
    // Wires may form a ring.
    constexpr int most_steps = 64;
    for (int step = 0; step < most_steps && terms.op(term) == Op::wire && !terms.cell(term).args.empty(); ++step)
        term = terms.argument(term, 0);
    return term;
}

Term Substitution::operator()(const Term& term) {
    constexpr std::uint32_t deepest = 10'000;
    if (terms_.is_constant(term) || depth_ == deepest || (stays_ && stays_(term))) return term;
    // A loop ends at the term as it is.
    if (const auto [entry, added] = known_.try_emplace(term.net, term); !added) return entry->second;
    const Cell cell = terms_.cell(term);
    std::vector<Term> arguments;
    ++depth_;
    for (const NetId argument : cell.args) arguments.push_back((*this)(terms_.term(argument)));
    --depth_;
    terms_.builder().set_origin(cell.origin);
    Term result;
    if (arguments.empty() || cell.op == Op::read || cell.op == Op::receive)
        result = replace_(term, arguments.empty() ? Term() : arguments[0]);
    else
        result = cell.op == Op::wire ? arguments[0] : terms_.rebuild(cell.op, cell.width, cell.index, arguments);
    return known_[term.net] = result;
}

Assumption::Assumption(Terms& terms, Term bit, bool level) : terms_(terms) {
    for (bit = behind_wires(terms, bit); !bit.is_small() && !known_.contains(bit.net); level = !level) {
        known_[bit.net] = level ? always : never;
        if (terms.op(bit) != Op::bit_not) break;
        bit = behind_wires(terms, terms.argument(bit, 0));
    }
}

Term Assumption::simplify(const Term& term, std::uint32_t depth) {
    constexpr std::uint32_t deepest = 12;
    if (term.is_small()) return term;
    if (const auto found = known_.find(term.net); found != known_.end()) return found->second;
    if (depth == deepest || terms_.cell(term).args.empty()) return term;
    const Term simpler = simplify_cell(term, depth + 1);
    return known_[term.net] = simpler;
}

Term Assumption::simplify_cell(const Term& term, std::uint32_t depth) {
    const Op op = terms_.op(term);
    const auto argument = [&](std::size_t index) { return simplify(terms_.argument(term, index), depth); };
    if (op == Op::read || op == Op::receive) return term;
    const Term first = argument(0);
    if (op == Op::wire) return first;
    if (op == Op::mux) return first.is_small() ? argument(first == always ? 2 : 1) : term;
    if (op == Op::bit_and || op == Op::bit_or) {
        if (op == Op::bit_and ? terms_.is_zero(first) : terms_.is_ones(first)) return first;
        const Term second = argument(1);
        const auto is_trivial = [&](const Term& each) { return terms_.is_zero(each) || terms_.is_ones(each); };
        return is_trivial(first) || is_trivial(second) ? terms_.binary(op, first, second) : term;
    }
    const bool is_wiring = op >= Op::slice && op <= Op::sign_extend;
    if (!is_wiring && !terms_.is_constant(first)) return term;
    std::vector<Term> arguments{first};
    while (arguments.size() < terms_.cell(term).args.size()) arguments.push_back(argument(arguments.size()));
    if (!is_wiring && !terms_.is_constant(arguments.back())) return term;
    terms_.builder().set_origin(terms_.cell(term).origin);
    return terms_.rebuild(op, term.width, terms_.cell(term).index, arguments);
}

} // namespace replay::process
