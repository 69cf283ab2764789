#include "runtime/interp/interpreter.hpp"

#include "kernels/machine/placed.hpp"
#include <algorithm>
#include <ranges>

namespace replay::interp {
namespace {

/// Times since the start outgrow 64 bits in a long run with a fine tick.
__extension__ using Ticks = unsigned __int128;

constexpr std::uint32_t no_register = UINT32_MAX;
constexpr std::size_t least_undo = 1 << 16;

Ticks edges_until(const Clock& clock, Ticks time) {
    return time < clock.phase ? 0 : (time - clock.phase) / clock.half_period;
}

} // namespace

Interpreter::Interpreter(const PlacedDesign& design, std::span<const std::uint32_t> tracked)
    : design_(design), netlist_(design.netlist), nets_(design), history_(design, tracked),
      levels_(design.domains.nets.size()), turned_(levels_.size()), noted_(levels_.size()) {
    for (std::uint32_t site = 0; site < netlist_.emits.size(); ++site) {
        if (netlist_.emits[site].when_settled) watched_.emplace_back(site, Bits());
    }
    if (!netlist_.processes) return;
    machine_.emplace(design);
    used_edges_ = machine::used_edges(design);
    sensed_.resize(netlist_.processes->senses.size());
    has_zero_delays_ = machine::has_zero_delays(netlist_);
    runs_ahead_ = machine::may_run_ahead(netlist_);
    skips_idle_cycles_ = machine::skips_idle_cycles(design, !tracked.empty());
}

void Interpreter::bind(Image image, LiveInput live) {
    image_ = image;
    live_ = live;
    undo_.clear();
    nets_.bind(image, live);
    if (!machine_) return;
    machine_->files.live = live;
    machine_->forget_calls();
    machine_->files.instance = instance_of(image);
}

void Interpreter::take_inputs() {
    for (const Input& input : netlist_.inputs) stage_update({.reg = input.reg}, input.value);
    commit_updates();
}

void Interpreter::settle_levels() {
    const Ticks now = Ticks{cycle_of(image_).value} * 2 * netlist_.clocks[0].half_period;
    for (const Clock& clock : netlist_.clocks) {
        const auto level = static_cast<Word>(edges_until(clock, now) % 2);
        assign({.reg = clock.reg}, {.words = std::span(&level, 1), .width = 1});
    }
    settle(Cause::levels);
    take_samples();
}

void Interpreter::set_clocks(std::uint64_t ticks) {
    for (const Clock& clock : netlist_.clocks) {
        const auto level = static_cast<Word>(edges_until(clock, ticks) % 2);
        assign({.reg = clock.reg}, {.words = std::span(&level, 1), .width = 1});
    }
}

void Interpreter::note_levels() {
    for (std::size_t i = 0; i < levels_.size(); ++i) levels_[i] = nets_.high(design_.domains.nets[i]) ? 1 : 0;
}

void Interpreter::step(RingEntries* entries, const Settled& settled) {
    entries_ = entries;
    undo_.clear();
    const Cycle cycle = cycle_of(image_);
    note_levels();
    if (machine_ && cycle == Cycle{} && entries != nullptr) add_kept_entries(design_, image_, *entries);

    now_ = cycle.value * 2 * netlist_.clocks[0].half_period;
    if (on_round) on_round();
    if (netlist_.runs_processes()) return run_time_steps(settled);
    note_watched();
    nets_.set_cycle(cycle);
    take_inputs();
    settle(Cause::inputs);
    run_settled_emits(cycle == Cycle{});
    if (machine_) take_ending();
    if (status_of(image_) != Status::unsettled && !design_.tracks_outputs) add_outputs();
    if (settled) settled(cycle.value * 2 * netlist_.clocks[0].half_period);
    run_clocks(settled);

    const bool unsettled = status_of(image_) == Status::unsettled;
    if (!unsettled && design_.tracks_outputs) add_outputs();
    if (unsettled) {
        for (const auto& [offset, word] : std::views::reverse(undo_)) image_[offset] = word;
    }
    history_.add_tracked_registers(image_);
    write64(image_, image_word::cycle, cycle.value + 1);
    if (unsettled) bind(image_, live_);
}

void Interpreter::run_clocks(const Settled& settled) {
    const Ticks period = Ticks{2} * netlist_.clocks[0].half_period;
    Ticks now = period * cycle_of(image_).value;
    const Ticks end = now + period;
    while (now < end && status_of(image_) != Status::unsettled) {
        Ticks next = end;
        for (const Clock& clock : netlist_.clocks)
            next = std::min(next, clock.phase + (edges_until(clock, now) + 1) * clock.half_period);
        now = next;
        nets_.set_time(now_ = static_cast<std::uint64_t>(now));
        note_watched();
        for (const Clock& clock : netlist_.clocks) {
            const auto level = static_cast<Word>(edges_until(clock, now) % 2);
            assign({.reg = clock.reg}, {.words = std::span(&level, 1), .width = 1});
        }
        settle(Cause::clocks);
        run_settled_emits(false);
        if (settled) settled(static_cast<std::uint64_t>(now));
    }
}

void Interpreter::add_outputs() {
    std::uint64_t bits = 0;
    for (const std::uint32_t output : netlist_.outputs) {
        const NumberView value = nets_.value(netlist_.signals[output].net);
        staged_.resize(words_for(bits + value.width));
        copy_bits(staged_, bits, value.words, 0, value.width);
        bits += value.width;
    }
    history_.add_outputs(image_, staged_);
    staged_.clear();
}

void Interpreter::settle(Cause cause) {
    for (std::uint32_t round = 0; round < design_.domains.round_limit; ++round) {
        const bool latches_last = cause == Cause::clocks && round == 0;
        if (!latches_last && !settle_latches()) return;
        find_edges(cause);
        read_round();
        if (latches_last && !settle_latches()) {
            updates_.clear();
            writes_.clear();
            staged_.clear();
            return;
        }
        if (!commit_round() && !latches_last) return;
    }
    fail_to_settle();
}

void Interpreter::read_round() {
    read_flops();
    read_writes();
    run_tallies();
    run_emits(true);
    if (on_round) on_round();
}

bool Interpreter::commit_round() {
    const bool wrote = !writes_.empty();
    for (const Write& write : writes_) commit_write(write);
    writes_.clear();
    return commit_updates() || wrote;
}

bool Interpreter::settle_latches() {
    for (std::uint32_t pass = 0; pass < design_.domains.pass_limit; ++pass) {
        first_changed_ = no_register;
        for (const Latch& latch : netlist_.latches) {
            if (nets_.high(latch.enable)) assign(latch.target, nets_.value(latch.data));
        }
        if (first_changed_ == no_register) return true;
    }
    fail_to_settle();
    return false;
}

void Interpreter::fail_to_settle() {
    image_[image_word::status] = static_cast<Word>(Status::unsettled);
    image_[image_word::cause] = first_changed_;
}

void Interpreter::find_edges(Cause cause) {
    for (std::size_t i = 0; i < levels_.size(); ++i) {
        const std::uint8_t level = nets_.high(design_.domains.nets[i]) ? 1 : 0;
        turned_[i] = cause != Cause::levels && level != levels_[i] ? 1 : 0;
        levels_[i] = level;
    }
}

bool Interpreter::fired(const Trigger& trigger) const {
    return has_turned(trigger) || noted_[design_.domains.domain_of[index_of(trigger.net)]][trigger.rising ? 1 : 0];
}

bool Interpreter::has_turned(const Trigger& trigger) const {
    const std::uint32_t domain = design_.domains.domain_of[index_of(trigger.net)];
    return turned_[domain] != 0 && (levels_[domain] != 0) == trigger.rising;
}

void Interpreter::read_flops() {
    const auto active_load = [&](const Flop& flop) {
        return std::ranges::find_if(flop.loads, [&](const AsyncLoad& load) { return nets_.high(load.active); });
    };
    for (std::size_t domain = 0; domain < turned_.size(); ++domain) {
        if (turned_[domain] == 0 && !noted_[domain][0] && !noted_[domain][1]) continue;
        for (const std::uint32_t index : design_.domains.flops[domain]) {
            const Flop& flop = netlist_.flops[index];
            if (fired(flop.trigger) && active_load(flop) == flop.loads.end()) stage_update(flop.target, flop.data);
        }
    }
    for (const std::uint32_t index : design_.domains.loaded_flops) {
        const Flop& flop = netlist_.flops[index];
        if (const auto load = active_load(flop); load != flop.loads.end()) stage_update(flop.target, load->value);
    }
}

void Interpreter::read_writes() {
    for (std::uint32_t memory = 0; memory < netlist_.memories.size(); ++memory) {
        for (const WritePort& port : netlist_.memories[memory].writes) {
            if (!fired(port.trigger)) continue;
            const bool enabled = nets_.value(port.mask).saturated() != 0;
            writes_.push_back({.memory = memory,
                               .entry = enabled ? nets_.value(port.entry).saturated() : UINT64_MAX,
                               .data = enabled ? stage(port.data) : 0,
                               .mask = stage(port.mask)});
        }
    }
}

void Interpreter::run_tallies() {
    if (counts_ == nullptr || status_of(image_) != Status::running) return;
    for (const Tally& tally : netlist_.tallies) {
        if (!fired(tally.trigger) || !nets_.high(tally.enable)) continue;
        const std::span<const Word> key = nets_.value(tally.key).words;
        ++(*counts_)[{tally.table, {key.rbegin(), key.rend()}}];
    }
}

void Interpreter::run_emits(bool is_round) {
    if (status_of(image_) != Status::running) return;
    for (std::uint32_t site = 0; site < netlist_.emits.size(); ++site) {
        const Emit& emit = netlist_.emits[site];
        if (emit.when_settled) continue;
        const bool wakes = emit.ending == Ending::none ? has_turned(emit.trigger) : is_round && fired(emit.trigger);
        if (wakes && nets_.high(emit.enable)) fire(site);
    }
}

/// Empty while the emit is not enabled.
Bits Interpreter::watched(const Emit& emit) {
    return nets_.high(emit.enable) ? nets_.bits(emit.payload.value_or(emit.enable)) : Bits();
}

void Interpreter::note_watched() {
    for (auto& [site, before] : watched_) before = watched(netlist_.emits[site]);
}

void Interpreter::run_settled_emits(bool first) {
    if (status_of(image_) != Status::running) return;
    for (const auto& [site, before] : watched_) {
        const Emit& emit = netlist_.emits[site];
        if (nets_.high(emit.enable) && (first || emit.ending != Ending::none || watched(emit) != before)) fire(site);
    }
}

void Interpreter::record(std::uint32_t site, std::span<const Word> payload) {
    history_.add_entry(image_, site, payload);
    if (entries_ != nullptr)
        entries_->append(
            {.cycle = cycle_of(image_), .instance = instance_of(image_), .site = site, .payload = payload});
}

void Interpreter::fire(std::uint32_t site) {
    const Emit& emit = netlist_.emits[site];
    record(site, emit.payload ? nets_.value(*emit.payload).words : std::span<const Word>());
    const auto ending = static_cast<Word>(emit.ending == Ending::failure ? Status::failed : Status::finished);
    static_assert(machine::word::cause - machine::word::status == image_word::cause - image_word::status);
    const std::span<Word> status =
        is_starting_ ? machine_->memory(image_).subspan(machine::word::status) : image_.subspan(image_word::status);
    if (emit.ending != Ending::none && ending > status[0]) {
        status[0] = ending;
        status[1] = site;
    }
}

std::size_t Interpreter::stage(NetId net) {
    const std::size_t start = staged_.size();
    for (const Word word : nets_.value(net).words) staged_.push_back(word);
    return start;
}

void Interpreter::stage_update(const Target& target, NetId net) {
    updates_.push_back({.target = target, .width = netlist_.width(net), .data = stage(net)});
}

bool Interpreter::commit_updates() {
    first_changed_ = no_register;
    for (const Update& update : updates_)
        assign(update.target, {.words = std::span(staged_).subspan(update.data), .width = update.width});
    updates_.clear();
    staged_.clear();
    return first_changed_ != no_register;
}

void Interpreter::commit_write(const Write& write) {
    const Element& memory = *design_.map.memories[write.memory];
    if (write.entry >= memory.depth) return;
    const std::uint64_t first = memory.entry_bit(write.entry);
    for (std::size_t i = 0; i < words_for(memory.width); ++i) {
        const std::uint64_t index = first / word_bits + i;
        const Word mask = staged_[write.mask + i] << (first % word_bits);
        const Word data = staged_[write.data + i] << (first % word_bits);
        const Word value = (word_of(image_, memory, index) & ~mask) | (data & mask);
        history_.add_memory_change(image_, memory, index, value);
        set_word(image_, memory, index, value);
    }
    nets_.cones().change_memory(write.memory);
}

void Interpreter::assign(const Target& target, NumberView value) {
    const std::uint64_t first = design_.map.registers[target.reg]->first_bit() + target.offset;
    bool changed = false;
    for (std::uint64_t done = 0; done < value.width;) {
        const std::size_t offset = (first + done) / word_bits;
        const std::uint64_t count = std::min(value.width - done, word_bits - (first + done) % word_bits);
        const Word before = image_[offset];
        copy_bits(image_, first + done, value.words, done, count);
        done += count;
        if (image_[offset] == before) continue;
        undo_.emplace_back(offset, before);
        changed = true;
    }
    if (!changed) return;
    if (undo_.size() > 2 * std::max(undo_kept_, least_undo)) {
        // Only the first value of each word matters, and a cycle may have millions of rounds.
        std::ranges::stable_sort(undo_, {}, &Undo::first);
        undo_.erase(std::ranges::unique(undo_, {}, &Undo::first).begin(), undo_.end());
        undo_kept_ = undo_.size();
    }
    first_changed_ = std::min(first_changed_, target.reg);
    nets_.cones().change_register(target.reg);
}

} // namespace replay::interp
