// The cycle of a design with a process machine. This defines it for all engines.
//
// As in any cycle, the inputs change first. Then comes a time step for each time at which a timer is due or a clock
// turns. A time step does the first of these that has work, again and again, as the regions of IEEE 1800 go:
//
//   1. The machine runs the threads that a timer, a sense or another thread has woken.
//   2. The clocks that are due turn, so that flops see what timers have assigned with `=`.
//   3. Logic notes its edges and prints what those print, and the machine runs the threads that wait with `#0`.
//   4. Logic takes a round, and with it the machine commits its nonblocking assignments.
//   5. The machine runs its late regions: assertions, programs, strobes, and final blocks.
//
// Latches settle before each of those. Under a harness the machine has the harness's time, which changes with the
// inputs.
#include "runtime/interp/interpreter.hpp"

#include "kernels/machine/placed.hpp"
#include "runtime/host/host_link.hpp"

#include <algorithm>
#include <ranges>

namespace replay::interp {

namespace word = machine::word;
using machine::Phase;

void Interpreter::start_processes(std::span<const std::string> plusargs) {
    RingEntries printed;
    entries_ = &printed;
    is_starting_ = true;
    now_ = 0;
    const bool has_edge = lower_first_clocks();
    undo_resets();
    note_levels();
    take_senses(false);
    machine_->start(image_, plusargs);
    if (status_of(image_) == Status::running) time_step(has_edge, 0);
    take_samples();
    machine_->keep(image_, printed);
    if (HostLink* const host = machine_->host) {
        host->watch(&printed);
        host->show_entries();
    }
    is_starting_ = false;
    entries_ = nullptr;
}

/// For those that rise at time zero. Returns whether there are any.
bool Interpreter::lower_first_clocks() {
    const auto starts_high = [&](const Clock& clock) { return !netlist_.registers[clock.reg].initial.is_zero(); };
    const bool has_edge = std::ranges::any_of(netlist_.clocks, starts_high);
    // Those clocks were x and not low, so their fall has neither reset nor clocked anything.
    std::vector<std::pair<Target, Bits>> kept;
    for (const std::uint32_t index : has_edge ? design_.domains.loaded_flops : std::span<const std::uint32_t>()) {
        const Flop& flop = netlist_.flops[index];
        const auto is_constant = [&](NetId net) { return netlist_.cell(net).op == Op::constant; };
        if (!is_constant(flop.trigger.net))
            kept.emplace_back(flop.target, netlist_.registers[flop.target.reg].initial.slice(
                                               flop.target.offset, netlist_.width(flop.data)));
        else if (!flop.loads.empty() && !is_constant(flop.loads[0].active))
            kept.emplace_back(flop.target, held_by(flop));
    }
    for (const Clock& clock : netlist_.clocks) {
        const Bits& level = netlist_.registers[clock.reg].initial;
        assign({.reg = clock.reg}, {.words = level.words(), .width = 1});
    }
    if (!has_edge) return false;
    settle(Cause::levels);
    for (const auto& [target, value] : kept) assign(target, {.words = value.words(), .width = value.width()});
    return true;
}

bool Interpreter::holds(const Flop& flop, NumberView value) const {
    const std::uint64_t first = design_.map.registers[flop.target.reg]->first_bit() + flop.target.offset;
    for (std::uint32_t done = 0; done < value.width; done += word_bits) {
        Word held = 0;
        copy_bits({&held, 1}, 0, image_.words(), first + done, std::min<std::uint32_t>(value.width - done, word_bits));
        if (held != value.words[done / word_bits]) return false;
    }
    return true;
}

Bits Interpreter::held_by(const Flop& flop) {
    return {netlist_.width(flop.data), image_.words(),
            design_.map.registers[flop.target.reg]->first_bit() + flop.target.offset};
}

/// A reset may be active only because it is still x. If time zero leaves it active, it acts then.
void Interpreter::undo_resets() {
    if (!before_resets_) before_resets_ = values_before_resets();
    for (const auto& [target, first] : *before_resets_)
        assign(target, {.words = first.words(), .width = first.width()});
}

std::vector<std::pair<Target, Bits>> Interpreter::values_before_resets() const {
    std::vector<std::pair<Target, Bits>> values;
    for (const std::uint32_t index : design_.domains.loaded_flops) {
        const Flop& flop = netlist_.flops[index];
        const auto is_reset = [&](const AsyncLoad& load) { return netlist_.cell(load.value).op == Op::constant; };
        const Register& reg = netlist_.registers[flop.target.reg];
        const std::uint32_t width = netlist_.width(flop.data);
        if (netlist_.cell(flop.trigger.net).op == Op::constant || !std::ranges::all_of(flop.loads, is_reset) ||
            reg.defined.slice(flop.target.offset, width) != Bits::ones(width))
            continue;
        values.emplace_back(flop.target, reg.initial.slice(flop.target.offset, width));
    }
    return values;
}

std::uint64_t Interpreter::skip_idle_cycles(std::uint64_t most) {
    const std::uint64_t cycle = cycle_of(image_).value;
    if (!skips_idle_cycles_ || cycle == 0) return 0;
    const std::uint64_t due =
        (read64(machine_->memory(image_), word::timer) - 1) / (2 * netlist_.clocks[0].half_period);
    if (due <= cycle) return 0;
    write64(image_, image_word::cycle, cycle + std::min(due - cycle, most));
    nets_.bind(image_, live_);
    return std::min(due - cycle, most);
}

void Interpreter::run_time_steps(const Settled& settled) {
    const Cycle cycle = cycle_of(image_);
    const std::uint64_t end = (cycle.value + 1) * 2 * netlist_.clocks[0].half_period;
    take_senses(false);
    note_watched();
    nets_.set_cycle(cycle);
    take_inputs();
    // Returns whether it has settled.
    const auto finish_step = [&](bool is_first) {
        if (status_of(image_) == Status::unsettled) return false;
        run_settled_emits(is_first);
        take_samples();
        take_ending();
        if (settled) settled(now_);
        return true;
    };
    time_step(false, now_);
    bool has_settled = finish_step(cycle == Cycle{});
    if (has_settled && !design_.tracks_outputs) add_outputs();
    while (has_settled && now_ < end && !machine::is_one_time_step(netlist_)) {
        const auto next_edge = [&] {
            std::uint64_t next = UINT64_MAX;
            for (const Clock& clock : netlist_.clocks)
                next = std::min(next,
                                clock.phase + (now_ < clock.phase ? 1 : (now_ - clock.phase) / clock.half_period + 1) *
                                                  clock.half_period);
            return next;
        };
        const std::uint64_t edge = next_edge();
        const bool has_timers = is_alive() && !netlist_.processes->time;
        const std::uint64_t timer = has_timers ? read64(machine_->memory(image_), word::timer) : UINT64_MAX;
        nets_.set_time(now_ = std::min(edge, timer));
        note_watched();
        if (edge < timer) set_clocks(now_);
        time_step(edge == timer, runs_ahead_ && !settled ? std::min(next_edge(), end) : now_);
        has_settled = finish_step(false);
    }
    if (has_settled && design_.tracks_outputs) add_outputs();
    history_.add_tracked_registers(image_);
    write64(image_, image_word::cycle, cycle.value + 1);
}

std::uint64_t Interpreter::machine_time() {
    const std::optional<NetId>& own = netlist_.processes->time;
    return own ? nets_.value(*own).saturated() : now_;
}

bool Interpreter::is_alive() {
    return status_of(image_) == Status::running && machine_->memory(image_)[word::status] == 0;
}

void Interpreter::time_step(bool clocks_are_due, std::uint64_t horizon) {
    const std::span<const Word> memory = machine_->memory(image_);
    const auto turn_clocks = [&] {
        set_clocks(now_);
        clocks_are_due = false;
    };
    for (std::uint32_t rounds = 0;;) {
        undo_.clear();
        if (!settle_latches()) {
            for (const auto& [offset, before] : std::views::reverse(undo_)) image_[offset] = before;
            std::ranges::fill(noted_, std::array<bool, 2>{});
            return nets_.cones().change_all();
        }
        const bool alive = is_alive();
        const auto wants = [&](Phase phase) { return alive && memory[word::wants] == static_cast<Word>(phase); };
        const bool is_woken = take_senses(alive);
        bool has_changed = false;
        bool has_edges = has_pending_load();
        for (std::size_t i = 0; i < levels_.size(); ++i) {
            const std::uint8_t level = nets_.high(design_.domains.nets[i]) ? 1 : 0;
            has_changed |= level != levels_[i];
            has_edges |= (level != levels_[i] && used_edges_[i].at(level)) || noted_[i][0] || noted_[i][1];
        }
        const auto run = [&](Phase phase) {
            call(phase, has_changed || has_edges || clocks_are_due, horizon);
            rounds = 0;
        };

        if (is_woken || wants(Phase::active) || (alive && read64(memory, word::timer) <= machine_time())) {
            copy_inputs();
            run(Phase::active);
        } else if (clocks_are_due && (is_starting_ || !netlist_.processes->clocks_are_late)) {
            turn_clocks();
        } else if (wants(Phase::inactive)) {
            copy_inputs();
            if (has_zero_delays_) note_edges();
            run(Phase::inactive);
        } else if (const bool commits = wants(Phase::commit); commits || has_edges || clocks_are_due) {
            if (commits) copy_inputs();
            find_edges(Cause::clocks);
            read_round();
            commit_round();
            std::ranges::fill(turned_, 0);
            std::ranges::fill(noted_, std::array<bool, 2>{});
            if (commits) run(Phase::commit);
            if (!commits && ++rounds == design_.domains.round_limit) {
                first_changed_ = UINT32_MAX;
                return fail_to_settle();
            }
            if (clocks_are_due) turn_clocks();
        } else {
            note_levels();
            if (!wants(Phase::late)) return;
            copy_inputs();
            run(Phase::late);
        }
    }
}

/// A thread may take them back before the next round.
void Interpreter::note_edges() {
    find_edges(Cause::clocks);
    run_emits(false);
    for (std::size_t i = 0; i < levels_.size(); ++i)
        noted_[i].at(levels_[i]) |= std::exchange(turned_[i], 0) != 0 && used_edges_[i].at(levels_[i]);
}

/// Notes those that fire for the machine, and returns whether there are any.
bool Interpreter::take_senses(bool counts) {
    const Processes& processes = *netlist_.processes;
    const std::span<Word> memory = machine_->memory(image_);
    bool is_woken = false;
    for (std::size_t i = 0; i < sensed_.size(); ++i) {
        const Processes::Sense& sense = processes.senses[i];
        if (std::ranges::equal(nets_.value(sense.net).words, sensed_[i].words())) continue;
        sensed_[i] = nets_.bits(sense.net);
        const bool happens =
            sense.edge == machine::Edge::change || sensed_[i].bit(0) == (sense.edge == machine::Edge::rising);
        if (!counts || !happens || memory[processes.watches + sense.watch] == 0 || !nets_.high(sense.gate)) continue;
        memory[word::senses + i / word_bits] |= Word{1} << (i % word_bits);
        is_woken = true;
    }
    return is_woken;
}

bool Interpreter::has_pending_load() {
    return std::ranges::any_of(design_.domains.loaded_flops, [&](std::uint32_t index) {
        const Flop& flop = netlist_.flops[index];
        const auto load =
            std::ranges::find_if(flop.loads, [&](const AsyncLoad& each) { return nets_.high(each.active); });
        return load != flop.loads.end() && !holds(flop, nets_.value(load->value));
    });
}

void Interpreter::copy_inputs() {
    for (const Processes::Input& input : netlist_.processes->inputs)
        std::ranges::copy(nets_.value(input.net).words, &machine_->memory(image_)[input.address]);
}

void Interpreter::call(Phase phase, bool is_busy, std::uint64_t horizon) {
    const std::span<Word> memory = machine_->memory(image_);
    memory[word::request] = static_cast<Word>(phase) | (is_busy ? machine::logic_is_busy : 0U);
    const std::uint64_t time = machine_time();
    write64(memory, word::now, time);
    write64(memory, word::horizon, netlist_.processes->time ? time : horizon);
    if (on_call && phase != Phase::commit) on_call();
    serve(entries_);
    if (read64(memory, word::now) != time) nets_.set_time(now_ = read64(memory, word::now));
    // A watched expression may read strings and queues.
    for (const std::uint32_t own : {netlist_.processes->memory, netlist_.processes->heap})
        if (design_.watched) nets_.cones().change_memory(own);
    for (const Processes::Variable& variable : netlist_.processes->variables) {
        if (variable.home == Processes::Variable::Home::memory) nets_.cones().change_memory(variable.index);
        if (variable.home != Processes::Variable::Home::registers) continue;
        for (std::uint32_t reg = variable.index; reg < variable.index + variable.count; ++reg) {
            const Element& element = *design_.map.registers[reg];
            if (!nets_.is_current(reg, image_.subspan(element.offset, element.words())))
                nets_.cones().change_register(reg);
        }
    }
}

void Interpreter::serve(RingEntries* entries) {
    entries_ = entries;
    if (machine_->host != nullptr) machine_->host->watch(entries);
    machine_->serve(image_, [this](std::uint32_t site, std::span<const Word> payload) { record(site, payload); });
}

void Interpreter::take_samples() {
    if (!netlist_.runs_processes()) return;
    for (const Processes::Sample& sample : netlist_.processes->samples) stage_update({.reg = sample.reg}, sample.net);
    commit_updates();
}

void Interpreter::take_ending() {
    const std::span<const Word> memory = machine_->memory(image_);
    if (status_of(image_) != Status::running || memory[word::status] == 0) return;
    const bool finishes = memory[word::status] == static_cast<Word>(Status::finished);
    image_[image_word::status] = static_cast<Word>(finishes ? Status::finished : Status::failed);
    image_[image_word::cause] = memory[word::cause];
}

} // namespace replay::interp
