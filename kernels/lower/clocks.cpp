#include "kernels/lower/clocks.hpp"

#include "kernels/lower/operations.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace replay::kernels {

Clocks::Clocks(Machine& machine, const Netlist& netlist)
    : machine_(machine), as_(machine.assembler()), clocks_(netlist.clocks), needs_loop_(needs_loop(netlist)),
      period_(2 * clocks_[0].half_period), elapsed_(machine.add_slot()) {
    for (const Clock& clock : clocks_) {
        const std::uint64_t longest = std::max(period_, clock.phase) + clock.half_period;
        width_ = std::max(width_, static_cast<std::uint32_t>(std::bit_width(longest)));
        dues_.push_back(machine.add_slot());
    }
}

bool Clocks::needs_loop(const Netlist& netlist) {
    constexpr std::size_t most_unrolled = 3;
    return netlist.clocks.size() > most_unrolled || std::ranges::any_of(netlist.clocks, [&](const Clock& clock) {
               return clock.half_period < netlist.clocks[0].half_period;
           });
}

void Clocks::begin_batch(const Value& cycle) {
    const std::uint32_t wide = cycle.width() + width_;
    const auto constant = [&](std::uint64_t value) { return constant_value(as_, Bits(wide, value)); };
    const Value now = lower_binary(as_, Op::multiply, resize(as_, cycle, wide), constant(period_));
    for (const Clock& clock : std::span(clocks_).subspan(1)) {
        // Before the phase is over, this is negative, and so lengthens the wait.
        const Value since = lower_binary(as_, Op::subtract, now, constant(clock.phase));
        const Value into = lower_binary(as_, Op::remainder, since, constant(clock.half_period));
        const Value spent = lower_mux(as_, lower_less(as_, now, constant(clock.phase)), since, into);
        carried_.emplace_back(as_, lower_binary(as_, Op::subtract, ticks(clock.half_period), spent.slice(0, width_)));
    }
}

void Clocks::begin_cycle(const Value& cycle) {
    start_time_ = lower_binary(as_, Op::multiply, cycle, constant_value(as_, Bits(cycle.width(), period_)));
    machine_.set(machine_.time, start_time_);
}

void Clocks::set_elapsed(const Value& elapsed) {
    machine_.set(elapsed_, elapsed);
    machine_.set(machine_.time, lower_binary(as_, Op::add, start_time_, resize(as_, elapsed, start_time_.width())));
}

void Clocks::recall_edges() {
    for (std::size_t i = 1; i < clocks_.size(); ++i) machine_.set(dues_[i], carried_[i - 1].get(as_));
}

void Clocks::keep_edges() {
    for (std::size_t i = 1; i < clocks_.size(); ++i) carried_[i - 1].set(as_, machine_[dues_[i]]);
}

/// Of the clocks from `first` on.
Value Clocks::earliest(std::size_t first) const {
    Value time = machine_[dues_[first]];
    for (const Slot due : std::span(dues_).subspan(first + 1))
        time = lower_mux(as_, lower_less(as_, machine_[due], time), machine_[due], time);
    return time;
}

void Clocks::turn(Settler& settler, std::size_t clock, Ref turns) {
    const Value step = lower_mux(as_, turns, ticks(clocks_[clock].half_period), ticks(0));
    machine_.set(dues_[clock], lower_binary(as_, Op::add, machine_[dues_[clock]], step));
    const Target level{.reg = clocks_[clock].reg};
    settler.assign(level, {as_.op(Code::bit_xor, to_flag(as_, settler.held(level, 1)), turns), 1});
}

void Clocks::run_edges(Settler& settler) {
    set_elapsed(ticks(0));
    if (needs_loop_) {
        machine_.set(dues_[0], ticks(period_ / 2));
        std::uint64_t turns = 2;
        for (const Clock& clock : std::span(clocks_).subspan(1))
            turns += std::min<std::uint64_t>(period_ / clock.half_period, UINT32_MAX) + 1;
        machine_.loop(turns, [&] { return next_edges(settler); });
    } else {
        for (const bool high : {true, false}) run_half(settler, high);
    }
    for (const Slot due : std::span(dues_).subspan(1))
        machine_.set(due, lower_binary(as_, Op::subtract, machine_[due], ticks(period_)));
}

/// No other clock turns twice in half a cycle.
void Clocks::run_half(Settler& settler, bool high) {
    const std::uint64_t half = period_ / 2;
    const std::uint64_t end = high ? half : period_;
    for (const Clock& clock : std::span(clocks_).subspan(1)) {
        if (clock.half_period % half == 0 && clock.phase % half == 0) continue;
        const Value time = earliest(1);
        const Ref is_before = lower_less(as_, time, ticks(end));
        set_elapsed(lower_mux(as_, is_before, time, machine_[elapsed_]));
        settler.apply(true, [&] {
            for (std::size_t i = 1; i < clocks_.size(); ++i)
                turn(settler, i, as_.both(is_before, lower_equal(as_, machine_[dues_[i]], time)));
        });
    }
    set_elapsed(ticks(end));
    settler.apply(true, [&] {
        settler.assign({.reg = clocks_[0].reg}, {as_.flag(high), 1});
        for (std::size_t i = 1; i < clocks_.size(); ++i) {
            const std::uint64_t grid = std::gcd(clocks_[i].half_period, period_);
            if (clocks_[i].phase % grid == end % grid)
                turn(settler, i, lower_equal(as_, machine_[dues_[i]], ticks(end)));
        }
    });
}

Ref Clocks::next_edges(Settler& settler) {
    settler.assume_settled();
    // For a lane that has finished its cycle while its neighbours have not, nothing turns.
    const Value time = earliest(0);
    const Value now = lower_mux(as_, lower_less(as_, time, ticks(period_)), time, ticks(period_));
    set_elapsed(now);
    settler.apply(true, [&] {
        for (std::size_t i = 0; i < clocks_.size(); ++i) turn(settler, i, lower_equal(as_, machine_[dues_[i]], now));
    });
    return as_.invert(lower_equal(as_, now, ticks(period_)));
}

} // namespace replay::kernels
