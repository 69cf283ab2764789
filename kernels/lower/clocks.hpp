#pragma once

#include "kernels/lower/carried.hpp"
#include "kernels/lower/settler.hpp"

namespace replay::kernels {

/// Writes the clock edges of a cycle. The first clock rises and falls at fixed places in the program, and the edges of
/// a slower one are enables: at those two places, and between them if its period needs that. Many clocks, or a faster
/// one, need a loop over the times at which any of them turns, with all logic in it.
class Clocks {
public:
    Clocks(Machine& machine, const Netlist& netlist);

    /// Before the first cycle of a batch, which is this one.
    void begin_batch(const Value& cycle);
    /// Sets the time to the start of this cycle.
    void begin_cycle(const Value& cycle);
    /// Before a turn's first run_edges(), and after the one that takes effect.
    void recall_edges();
    void keep_edges();
    void run_edges(Settler& settler);

    static bool needs_loop(const Netlist& netlist);

private:
    Value ticks(std::uint64_t count) const { return constant_value(as_, Bits(width_, count)); }
    void set_elapsed(const Value& elapsed);
    Value earliest(std::size_t first) const;
    void turn(Settler& settler, std::size_t clock, Ref turns);
    void run_half(Settler& settler, bool high);
    Ref next_edges(Settler& settler);

    Machine& machine_;
    Assembler& as_;
    const std::vector<Clock>& clocks_;
    bool needs_loop_;
    std::uint64_t period_;
    std::uint32_t width_ = 2; ///< Enough for any of the times below.
    Value start_time_;
    Slot elapsed_;
    std::vector<Slot> dues_;       ///< For each clock, when it turns next, from the start of the cycle.
    std::vector<Carried> carried_; ///< The same between cycles, for all but the first clock.
};

} // namespace replay::kernels
