// Clocks that a clocked process assigns with `=`.
//
//     always @(posedge clk) half = !half;
//     always @(posedge clk) n <= n + 1;
//     always @(posedge half) copy <= n;
//
// The last process wakes before the nonblocking assignment takes effect, so it copies the old n. In the netlist, all
// flops on clk change together, and it would wake a round later. So such a process gets its own view of the variables
// that are assigned with `=` on the way to its clock: in the round in which their process runs, they have its result.
#pragma once

#include "design/process/link/drivers.hpp"
#include "design/process/link/substitution.hpp"

namespace replay::process {

class BlockingClocks {
public:
    /// What it needs to know of the design's state.
    struct Sources {
        /// The events that wake a process, apart from its asynchronous controls, as other processes see them.
        std::function<std::vector<Term>(const Thread&)> clocks;
        /// A piece with the blocking assignments of this round.
        std::function<Term(const Piece&)> early;
    };
    BlockingClocks(const Hierarchy& hierarchy, Terms& terms, Sources sources)
        : hierarchy_(hierarchy), terms_(terms), sources_(std::move(sources)) {}

    /// For bits of a register that a clocked process assigns with `=`.
    void add(const Target& bits, const Piece& piece) { pieces_[bits.reg].emplace_back(bits.offset, &piece); }
    Term seen_by(const Thread& thread, const Term& value);

private:
    using Clocks = std::set<std::uint32_t>; ///< Nets.

    /// The clocks of the processes whose blocking assignments lead to this net, however indirectly.
    const Clocks& behind(const Term& net);
    const Thread& writer(const Piece& piece) const { return hierarchy_.threads[piece.drivers[0].thread]; }
    Term replaced(const Term& source, const Clocks& clocks);

    const Hierarchy& hierarchy_;
    Terms& terms_;
    Sources sources_;
    std::unordered_map<std::uint32_t, std::vector<std::pair<std::uint32_t, const Piece*>>> pieces_; ///< By register.
    std::unordered_map<std::uint32_t, Clocks> behind_;
    std::map<Clocks, Substitution> views_;
};

} // namespace replay::process
