#include "replay/bisect/dump/samples.hpp"

#include "replay/rerun/timeline.hpp"

#include <algorithm>
#include <utility>

namespace replay::dump {
namespace {

__extension__ using Wide = unsigned __int128;

/// Cycle numbers stay far from the ends of their type, whatever times a dump names.
constexpr std::int64_t furthest_cycle = INT64_MAX / 4;

} // namespace

DumpSamples::DumpSamples(VcdReader vcd, const Names& names, const Sampler* sampler, Timing timing, Alignment alignment)
    : vcd_(std::move(vcd)), clock_code_(names.clock_code), timing_(timing), alignment_(alignment),
      codes_(vcd_.code_count()) {
    if (sampler == nullptr) return;
    value.resize(sampler->row.size());
    known.resize(value.size());
    changed_in_.resize(names.slots.size());
    listed_in_.resize(names.slots.size());
    std::vector<std::pair<std::uint32_t, Target>> fed;
    for (std::uint32_t i = 0; i < names.slots.size(); ++i) {
        const Slot& slot = names.slots[i];
        for (const Feed& feed : slot.feeds)
            fed.emplace_back(feed.code, Target{sampler->places[i] + feed.offset, feed.width + feed.widening.added(), i,
                                               slot.is_entry, slot.traits.role == Sampling::Role::input,
                                               slot.width == 1, feed.widening});
    }
    std::ranges::stable_sort(fed, {}, [](const auto& one) { return one.first; });
    for (const auto& [number, target] : fed) {
        if (number >= codes_.size()) throw Error("the dump changed while it was being read");
        Code& code = codes_[number];
        if (code.words == 0)
            code = {.stage = staged_words_.size(), .first_target = static_cast<std::uint32_t>(targets_.size())};
        code.words = std::max(code.words, static_cast<std::uint32_t>(words_for(target.width)));
        staged_words_.resize(code.stage + std::size_t{2} * code.words);
        targets_.push_back(target);
        code.end_target = static_cast<std::uint32_t>(targets_.size());
    }
}

bool DumpSamples::next() {
    pulsed.clear();
    ++samples_;
    while (true) {
        if (has_step_) {
            if (clock_code_ ? take_edge() : take_timed_edge()) return true;
            has_step_ = false;
            // The last step may be cut short, so its values are never used.
            if (!at_end_) commit();
        }
        if (at_end_) break;
        read_step();
    }
    if (is_partial || !is_unbroken_ || level_ != Level::low || vcd_.paused() || alignment_.edge != Edge::rising)
        return false;
    ++cycle;
    time = step_time_;
    return is_partial = true;
}

void DumpSamples::read_step() {
    has_step_ = true;
    step_rises_ = false;
    try {
        if (!ahead_) ahead_ = vcd_.next();
        step_time_ = vcd_.time();
        if (std::exchange(pauses_, vcd_.pauses()) != pauses_) {
            std::ranges::fill(known, 0);
            for (const Target& target : targets_)
                if (target.is_entry && std::exchange(listed_in_[target.slot], samples_) != samples_)
                    written.push_back(target.slot);
            level_ = staged_level_ = Level::none;
            is_unbroken_ = has_values_ = false;
        }
        at_end_ = !ahead_;
        for (; ahead_ && ahead_->time == step_time_ && vcd_.pauses() == pauses_; ahead_ = vcd_.next())
            if (!vcd_.paused()) stage(*ahead_);
        at_end_ |= !ahead_ && vcd_.time() == step_time_;
    } catch (const Error& error) {
        trouble = error.what();
        at_end_ = true;
    }
}

void DumpSamples::stage(const VcdChange& change) {
    if (change.code == clock_code_) {
        Word one = 0;
        Word sure = 0;
        change.unpack({&one, 1}, {&sure, 1});
        staged_level_ = (one & 1) != 0 ? Level::high : Level::low;
        if ((sure & 1) == 0) staged_level_ = Level::unknown;
    }
    Code& code = codes_[change.code];
    if (code.words == 0) return;
    Word* words = &staged_words_[code.stage];
    change.unpack({words, code.words}, {words + code.words, code.words});
    if (!std::exchange(code.is_staged, true)) staged_.push_back(change.code);
}

void DumpSamples::commit() {
    for (const std::uint32_t number : staged_) {
        Code& code = codes_[number];
        const Word* words = &staged_words_[code.stage];
        for (std::uint32_t i = code.first_target; i < code.end_target; ++i) {
            if (targets_[i].widening.added() == 0)
                store(targets_[i], {words, code.words}, {words + code.words, code.words});
            else
                store_resized(targets_[i], {words, code.words}, {words + code.words, code.words});
        }
        code.is_staged = false;
    }
    has_values_ |= !staged_.empty();
    staged_.clear();
}

void DumpSamples::store(const Target& target, std::span<const Word> ones, std::span<const Word> sure) {
    bool changed = false;
    const std::size_t shift = target.bit % word_bits;
    if (shift + target.width <= word_bits) {
        const Word mask = low_mask(target.width) << shift;
        Word& held = value[target.bit / word_bits];
        Word& was_known = known[target.bit / word_bits];
        const Word flipped = (held ^ ones[0] << shift) & mask;
        changed = (flipped & was_known) != 0;
        held ^= flipped;
        was_known ^= (was_known ^ sure[0] << shift) & mask;
    } else {
        changed = target.is_input && has_values_ && Bits(target.width, value, target.bit) != Bits(target.width, ones);
        copy_bits(value, target.bit, ones, 0, target.width);
        copy_bits(known, target.bit, sure, 0, target.width);
    }
    if (target.is_entry && std::exchange(listed_in_[target.slot], samples_) != samples_) written.push_back(target.slot);
    if (!target.is_input || !changed) return;
    changed_on_rise_ |= step_rises_;
    if (std::exchange(changed_in_[target.slot], samples_) == samples_ && target.is_flag &&
        std::exchange(listed_in_[target.slot], samples_) != samples_)
        pulsed.push_back(target.slot);
}

/// The bits that a value gains are known if the bit next to them is.
void DumpSamples::store_resized(const Target& target, std::span<const Word> ones, std::span<const Word> sure) {
    const Widening& widening = target.widening;
    const Bits wide = widening.of(Bits(target.width - widening.added(), ones));
    Bits is_known = Widening{widening.below, widening.above, true}.of(Bits(target.width - widening.added(), sure));
    if (is_known.bit(widening.below)) is_known.insert(0, Bits::ones(widening.below));
    store(target, wide.words(), is_known.words());
}

bool DumpSamples::inputs_change_on_rise() const {
    const auto changes_input = [&](std::uint32_t number) {
        const Code& code = codes_[number];
        return std::any_of(&targets_[code.first_target], targets_.data() + code.end_target, [&](const Target& target) {
            return target.is_input &&
                   Bits(target.width, value, target.bit) != Bits(target.width, staged_words_, code.stage * word_bits);
        });
    };
    return changed_on_rise_ || (step_rises_ && std::ranges::any_of(staged_, changes_input));
}

bool DumpSamples::take_edge() {
    const Level before = std::exchange(level_, staged_level_);
    if (before == level_) return false;
    if (before == Level::none) {
        clock_start = step_time_;
        starts_high = level_ != Level::low;
        return false;
    }
    if (level_ == Level::high && step_time_ >= alignment_.time && !count_rise()) return false;
    time = step_time_;
    if (alignment_.edge == Edge::rising) return step_rises_;
    return before == Level::high && is_unbroken_;
}

bool DumpSamples::count_rise() {
    if (!last_rise_) {
        cycle = alignment_.cycle;
    } else if (is_unbroken_) {
        timing_.period = measured_period_ = step_time_ - *last_rise_;
        ++cycle;
    } else if (timing_.period != 0 || !value.empty()) {
        // The edges during $dumpoff can be counted only if the clock has kept its beat.
        const Wide period = std::max<std::uint64_t>(timing_.period, 1);
        const Wide late = Wide{step_time_ - *last_rise_} + period / 4;
        if (timing_.period == 0 || late % period > period / 2 || late < period ||
            late / period > static_cast<Wide>(furthest_cycle - cycle)) {
            trouble = std::format("its clock is off its beat at #{}, after $dumpoff, so the cycles between cannot be "
                                  "counted; go on from there with --align",
                                  step_time_);
            at_end_ = true;
            return false;
        }
        cycle += static_cast<std::int64_t>(late / period);
    }
    last_rise_ = step_time_;
    return is_unbroken_ = step_rises_ = true;
}

bool DumpSamples::take_timed_edge() {
    const Wide half = timing_.half_period_femtoseconds;
    const auto edges_until = [&](std::uint64_t moment) {
        const Wide edges = (Wide{moment} * timing_.unit_femtoseconds + half) / (2 * half);
        return static_cast<std::int64_t>(std::min<Wide>(edges, furthest_cycle));
    };
    if (!has_values_) next_timed_edge_ = edges_until(step_time_);
    if (alignment_.time > 0) next_timed_edge_ = std::max(next_timed_edge_, edges_until(alignment_.time - 1));
    if (next_timed_edge_ >= edges_until(step_time_)) return false;
    cycle = alignment_.cycle + next_timed_edge_ - (alignment_.time > 0 ? edges_until(alignment_.time - 1) : 0);
    time = static_cast<std::uint64_t>(static_cast<Wide>(2 * next_timed_edge_++ + 1) * half / timing_.unit_femtoseconds);
    return true;
}

bool RunSamples::reach(Cycle cycle) {
    if (!engine_ || (cycle > engine_cycle_ && run_.file().checkpoint_before(cycle).cycle > engine_cycle_)) {
        entries_.clear();
        taken_ = 0;
        load(sampler_.enter(seek(run_, cycle, instance_, 1, backend_, observer_)[0]));
    }
    do {
        while (taken_ < entries_.size()) {
            const RingEntry entry = entries_[taken_++];
            if (sampler_.take(entry) && entry.cycle == cycle) return true;
        }
        if (std::vector<std::uint32_t>& written = sampler_.written; written.size() > 2 * sampler_.places.size()) {
            std::ranges::sort(written);
            written.erase(std::ranges::unique(written).begin(), written.end());
        }
    } while (simulate());
    return false;
}

/// How far the dump agrees is not known ahead. So a compiler gets its turn once it would have paid for the cycles so
/// far.
void RunSamples::load(Images images) {
    if (simulated_ >= next_choice_) {
        const std::uint64_t cycles = std::max<std::uint64_t>(2 * simulated_, 1024);
        const bool chooses = backend_ == automatic_backend;
        const std::string backend = chooses ? sampler_.model().executor().choose_backend({.cycles = cycles}) : backend_;
        next_choice_ = chooses && !traits_of(backend).compiles ? cycles : UINT64_MAX;
        if (!engine_ || engine_->info().backend != backend) {
            if (chooses) observer_.chose_backend(backend);
            engine_ = sampler_.model().executor().make_engine({.backend = backend});
            engine_->feed(run_.live_input());
        }
    }
    player_.leave(images[0]);
    engine_->load(images);
    sampler_.load(images[0]);
    loaded_at_ = engine_cycle_ = cycle_of(images[0]);
    running_ = status_of(images[0]) == Status::running;
    stop_ = player_.next_stop(engine_cycle_);
    engine_->set_stop(stop_);
}

bool RunSamples::simulate() {
    if (!running_) return false;
    if (engine_cycle_ == stop_ || simulated_ >= next_choice_) {
        Images images = engine_->capture();
        player_.arrive(images[0], loaded_at_);
        load(std::move(images));
    }
    // A batch's rows stay in the processor's cache.
    constexpr std::uint64_t batch_words = 1 << 16;
    const std::uint64_t cycles = std::min(simulated_ + 16, batch_words / (sampler_.net_words + 8) + 1);
    entries_.clear();
    taken_ = 0;
    const BatchResult result = engine_->advance(static_cast<std::uint32_t>(cycles), entries_);
    engine_cycle_ = engine_cycle_ + result.cycles;
    simulated_ += result.cycles;
    running_ = result.running != 0;
    return true;
}

} // namespace replay::dump
