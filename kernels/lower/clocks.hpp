#pragma once

#include "kernels/lower/carried.hpp"
#include "kernels/lower/settler.hpp"

namespace replay::kernels {

/// Writes the clock edges of a cycle. One clock simply rises and falls. Several need a loop over the times at which any
/// of them turns, since those differ from cycle to cycle and from lane to lane.
class Clocks {
public:
    Clocks(Machine& machine, const Netlist& netlist);

    /// Before the first cycle of a batch, which is this one.
    void begin_batch(const Value& cycle);
    /// Sets the time to the start of this cycle.
    void begin_cycle(const Value& cycle);
    void run_edges(Settler& settler);

private:
    Value ticks(std::uint64_t count) const { return constant_value(as_, Bits(width_, count)); }
    void set_elapsed(const Value& elapsed);
    Ref next_edges(Settler& settler);

    Machine& machine_;
    Assembler& as_;
    const std::vector<Clock>& clocks_;
    std::uint64_t period_;
    std::uint32_t width_ = 2; ///< Enough for any wait.
    Value start_time_;
    Slot elapsed_;
    std::vector<Slot> waits_;      ///< For each clock, the ticks until it turns.
    std::vector<Carried> carried_; ///< The same between cycles, for all but the first clock.
};

} // namespace replay::kernels
