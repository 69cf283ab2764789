// Ends an instance whose flop would have to run twice in one round.
//
//     always @(posedge clk) if (en) q <= d;
//     initial begin #5 clk = 1; #(n) clk = 0; en = 0; #(n) clk = 1; end
//
// A flop runs once, for the last of its events. If n is 0, what the first run assigns would be lost. Only a thread can
// run twice, and making threads of all that a computed delay may clock is too slow. So latches follow the events from
// one delay of zero to the next, and the instance fails in the round that would go wrong.
#pragma once

#include "design/process/link/events.hpp"

namespace replay::process {

struct LateState;

/// One of the events of a flop.
struct Waker {
    Term value;
    Edge edge = Edge::change;
    bool is_pulse = false;     ///< As in events.hpp, and not a trigger or a level.
    bool is_reset = false;     ///< It loads a constant, for as long as it is active.
    bool replaces_all = false; ///< Nothing is left of an earlier run.
    bool assigns = true;       ///< If not, it only spoils an earlier run.

    auto key() const { return std::tuple(value.net, edge, is_pulse, is_reset, replaces_all, assigns); }
    bool operator<(const Waker& other) const { return key() < other.key(); }
};

/// The events that flops wait for, each list with the first block that has it.
class WakerLists {
public:
    WakerLists(const Hierarchy& hierarchy, Events& events, Terms& terms)
        : hierarchy_(hierarchy), events_(events), terms_(terms) {}

    /// A flop with this data, which has the block's clock and those of its other events that are named.
    void add_flop(const Thread& thread, const Term& data, std::span<const std::size_t> others, bool has_pulse);
    /// A register that these blocks assign, at different events.
    void add_writers(std::span<const Thread> threads);
    /// For all that write memories, count or end the instance.
    void add_effects();

    bool are_needed = false; ///< Whether any delay may be zero.
    std::map<std::vector<Waker>, Origin> lists;

private:
    void add(const Thread& thread, std::vector<Waker> wakers);
    bool assigns_all(const Thread& thread);

    const Hierarchy& hierarchy_;
    Events& events_;
    Terms& terms_;
    std::map<const Logic*, bool> assigns_all_;
};

/// `is_late` tells what may change after a delay of zero. `root` gives a clock as it is before its gates.
void fail_at_second_runs(const WakerLists& wakers, const LateState& late,
                         const std::function<bool(const Term&)>& is_late,
                         const std::function<Waker(const Waker&)>& root, Events& events, Terms& terms);

} // namespace replay::process
