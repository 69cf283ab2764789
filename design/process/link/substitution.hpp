// What a net of the netlist would be if some of what it depends on were otherwise.
#pragma once

#include "design/process/execute/terms.hpp"

#include <functional>

namespace replay::process {

/// Builds a net's logic again, on other values for the cells that it starts from.
class Substitution {
public:
    /// Gives what stands for a state, a memory read at this entry, an undriven wire or another cell with no arguments.
    using Replace = std::function<Term(const Term& source, const Term& entry)>;

    /// Whether a term is known to depend on nothing that is replaced.
    using Stays = std::function<bool(const Term&)>;

    Substitution(Terms& terms, Replace replace, Stays stays = {})
        : terms_(terms), replace_(std::move(replace)), stays_(std::move(stays)) {}
    Term operator()(const Term& term);

private:
    Terms& terms_;
    Replace replace_;
    Stays stays_;
    std::unordered_map<std::uint32_t, Term> known_;
    std::uint32_t depth_ = 0;
};

/// Simplifies nets given the level of one bit, as far as it takes to see what an asynchronous control does. It builds
/// no logic, and a net that it cannot simplify comes back as it is.
class Assumption {
public:
    Assumption(Terms& terms, Term bit, bool level);
    Term operator()(const Term& term) { return simplify(term, 0); }

private:
    Term simplify(const Term& term, std::uint32_t depth);
    Term simplify_cell(const Term& term, std::uint32_t depth);

    Terms& terms_;
    std::unordered_map<std::uint32_t, Term> known_;
};

/// What drives a wire, through any others, or the term itself.
Term behind_wires(const Terms& terms, Term term);

} // namespace replay::process
