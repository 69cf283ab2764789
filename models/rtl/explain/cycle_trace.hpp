#pragma once

#include "models/rtl/explain/thread_log.hpp"
#include "runtime/model/explainer.hpp"

#include <map>

namespace replay::explain {

/// Where a bit is computed or kept, once slices and concatenations are seen through.
struct Spot {
    using Kind = DesignProbe::Source::Kind;
    Kind kind{};
    std::uint32_t index = 0; ///< Of the cell, register or memory.
    std::uint64_t entry = 0;
    std::uint32_t bit = 0;
    auto operator<=>(const Spot&) const = default;
};

Spot spot_of(const Netlist& netlist, NetId net, std::uint32_t bit);
Spot spot_of(const Netlist& netlist, const DesignProbe& probe, const Tap& tap, std::uint32_t bit);

/// One bit that a register, a memory or a ring takes, or that decides whether it does.
struct Root {
    NetId net{};
    std::uint32_t bit = 0;
    Origin origin; ///< Of the statement.
};

/// The value of every net of one side in every round of one cycle, as it was just before that round's commit.
class CycleTrace {
public:
    /// With `by_time`, steps are numbered by their ticks, so that they pair up though one side has more timers.
    CycleTrace(const PlacedDesign& design, const DesignProbe& probe, const Explainer::Start& start, bool by_time);

    const PlacedDesign& design() const { return design_; }
    const ThreadLog& log() const { return log_; }
    ConstImage first_image() const { return first_; }
    ConstImage last_image() const { return last_; }
    const Netlist& netlist() const { return design_.netlist; }
    const DesignProbe& probe() const { return probe_; }
    std::vector<Moment> moments() const;

    // These take the other side's moments too: nothing changes between two of this side's own.
    Bits value(NetId net, Moment moment) const;
    bool high(NetId net, Moment moment) const { return value(net, moment).bit(0); }
    bool bit(const Spot& spot, Moment moment) const;
    Bits value(const Tap& tap, Moment moment) const;

    /// The sites whose entries were made then.
    std::vector<std::uint32_t> sites(Moment moment) const;
    /// The ticks since the cycle began.
    std::uint64_t ticks(Moment moment) const {
        return by_time_ ? std::max<std::uint64_t>(moment.step, 1) - 1 : at(moment).ticks;
    }

    /// What gives a bit of a register or memory its next value, the controls first.
    struct Drive {
        std::vector<Root> roots;
        bool is_latch = false;    ///< If so, the roots have acted by their moment. Other drives act just after it.
        bool is_stimulus = false; ///< An input or a clock.
        bool is_sample = false;   ///< It is like a latch, and has its net's value from before time zero on.
        std::optional<Trigger> edge;
    };
    Drive drive(const Spot& spot, Moment moment) const;

private:
    struct Round {
        std::uint64_t ticks = 0;
        std::vector<Word> nets;
        std::vector<Word> registers;
        std::vector<Trigger> edges;
        std::vector<std::uint32_t> sites;
    };
    void run(const Explainer::Start& start);
    const Round& at(Moment moment) const { return std::prev(rounds_.upper_bound(moment))->second; }
    bool fired(const Trigger& trigger, Moment moment) const;
    bool writes(const WritePort& port, const Spot& spot, Moment moment) const;
    bool memory_bit(const Spot& spot, Moment moment) const;
    Drive memory_drive(const Spot& spot, Moment moment) const;

    const PlacedDesign& design_;
    const DesignProbe& probe_;
    bool by_time_;
    OwnedImage first_;
    OwnedImage last_;
    ThreadLog log_;
    std::vector<std::size_t> net_offsets_;
    std::vector<std::size_t> register_offsets_;
    std::map<Moment, Round> rounds_;
};

} // namespace replay::explain
