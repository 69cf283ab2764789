// The events of processes, in the netlist's terms.
//
// A flop has one clock. Any further event becomes a pulse that lasts for the one round in which the event happens: the
// net, compared with a hidden copy that follows it a round later. An asynchronous load under that pulse then acts
// exactly as another clock would. The copy of a control starts inactive, so a reset that is on from the start has its
// edge.
#pragma once

#include "design/process/link/blocking_clocks.hpp"
#include "design/process/link/stamper.hpp"

namespace replay::process {

class Events {
public:
    /// One of the reasons for which a process runs.
    struct Waking {
        Trigger trigger;
        Term enable;
        Assumption* during = nullptr; ///< For an asynchronous control, that it is active.
    };

    Events(const Hierarchy& hierarchy, Terms& terms, Stamper& stamper, BlockingClocks& blocking)
        : hierarchy_(hierarchy), terms_(terms), netlist_(terms.builder().netlist()), stamper_(stamper),
          blocking_(blocking) {}

    /// A term of the process's logic, stamped, as the process finds it when it wakes.
    Term on_waking(const Thread& thread, const Term& own) {
        return blocking_.seen_by(thread, stamper_.value(thread.instance, own));
    }

    /// Its events in the same order, stamped.
    std::vector<Sense> stamped(const Thread& thread);
    /// One bit, for the rounds in which any of a process's events from the `first` on happens. A combinational process
    /// runs when its list or its inputs change, and at the start.
    Term pulse(const Thread& thread, std::size_t first = 0);
    /// No two of them wake the process in the same round.
    std::vector<Waking> wakings(const Thread& thread);
    Trigger trigger(const Sense& edge) { return {terms_.net(edge.value), edge.edge == Edge::rising}; }
    /// The trigger of a clocked process, one round later.
    Trigger late_clock(const Thread& thread);
    Assumption& assuming(const Sense& control, bool is_active);

    /// A register that the source does not declare, with a signal. A name that is taken gets a number.
    Term hidden_register(std::string name, const Bits& initial, const Origin& origin);
    /// The same with a latch. `data` must be no constant.
    Term hidden_latch(std::string name, const Term& enable, const Term& data);
    /// Adds a flop for a whole hidden register.
    void clock(const Term& state, const Trigger& trigger, const Term& data);
    /// Makes a whole hidden register take a value in every round.
    void follow(const Term& state, const Term& value);

private:
    Term delayed(const Thread& thread, const Term& own, const Term& value, bool start);
    Term pulse(const Thread& thread, const Sense& own, bool is_control);

    const Hierarchy& hierarchy_;
    Terms& terms_;
    Netlist& netlist_;
    Stamper& stamper_;
    BlockingClocks& blocking_;
    std::map<std::pair<std::uint32_t, bool>, Term> delayed_;
    std::map<std::pair<std::uint32_t, bool>, Assumption> assumptions_;
    std::map<std::string, std::uint32_t> names_;
};

} // namespace replay::process
