#include "kernels/lower/clocks.hpp"

#include "kernels/lower/operations.hpp"

#include <algorithm>
#include <bit>

namespace replay::kernels {

Clocks::Clocks(Machine& machine, const Netlist& netlist)
    : machine_(machine), as_(machine.assembler()), clocks_(netlist.clocks), period_(2 * clocks_[0].half_period),
      elapsed_(machine.add_slot()) {
    for (const Clock& clock : clocks_) {
        const std::uint64_t longest = std::max(period_, clock.phase + clock.half_period);
        width_ = std::max(width_, static_cast<std::uint32_t>(std::bit_width(longest)));
        waits_.push_back(machine.add_slot());
    }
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

void Clocks::run_edges(Settler& settler) {
    const Target first{.reg = clocks_[0].reg};
    if (clocks_.size() == 1) {
        for (const bool high : {true, false}) {
            set_elapsed(ticks(high ? period_ / 2 : period_));
            settler.apply(true, [&] { settler.assign(first, {as_.flag(high), 1}); });
        }
        return;
    }
    set_elapsed(ticks(0));
    machine_.set(waits_[0], ticks(period_ / 2));
    std::uint64_t turns = 2;
    for (std::size_t i = 1; i < clocks_.size(); ++i) {
        machine_.set(waits_[i], carried_[i - 1].get(as_));
        turns += std::min<std::uint64_t>(period_ / clocks_[i].half_period, UINT32_MAX) + 1;
    }
    machine_.loop(turns, [&] { return next_edges(settler); });
    for (std::size_t i = 1; i < clocks_.size(); ++i) carried_[i - 1].set(as_, machine_[waits_[i]]);
}

Ref Clocks::next_edges(Settler& settler) {
    settler.assume_settled();
    // A lane that has finished its cycle while its neighbours have not takes a step of 0, in which nothing turns.
    Value step = lower_binary(as_, Op::subtract, ticks(period_), machine_[elapsed_]);
    for (const Slot wait : waits_) step = lower_mux(as_, lower_less(as_, machine_[wait], step), machine_[wait], step);
    set_elapsed(lower_binary(as_, Op::add, machine_[elapsed_], step));
    settler.apply(true, [&] {
        for (std::size_t i = 0; i < clocks_.size(); ++i) {
            const Ref turns = lower_equal(as_, machine_[waits_[i]], step);
            const Value left = lower_binary(as_, Op::subtract, machine_[waits_[i]], step);
            machine_.set(waits_[i], lower_mux(as_, turns, ticks(clocks_[i].half_period), left));
            const Target level{.reg = clocks_[i].reg};
            settler.assign(level, {as_.op(Code::bit_xor, to_flag(as_, settler.held(level, 1)), turns), 1});
        }
    });
    return as_.invert(lower_equal(as_, machine_[elapsed_], ticks(period_)));
}

} // namespace replay::kernels
