#include "replay/bisect/dump/pairing.hpp"

#include "state/image/signals.hpp"

#include <algorithm>
#include <bit>

namespace replay::dump {

std::vector<SignalRef> Job::refs() const {
    std::vector<SignalRef> all(names.slots.size());
    std::ranges::transform(names.slots, all.begin(), &Slot::ref);
    return all;
}

std::unique_ptr<Sampler> Job::sampler(Edge edge) const {
    std::vector<Widening> widenings(names.slots.size());
    std::ranges::transform(names.slots, widenings.begin(), &Slot::widening);
    return run.model().sampling()->sampler(refs(), widenings, edge);
}

std::string Job::name(std::uint32_t slot) const {
    const SignalRef& ref = names.slots[slot].ref;
    return entry_name(run.probe().signals()[ref.signal], ref.entry);
}

Bits Pairing::Values::differing() const {
    std::vector<Word> words(ours.words().size());
    for (std::size_t i = 0; i < words.size(); ++i)
        words[i] = (ours.words()[i] ^ theirs.words()[i]) & ~unknown.words()[i];
    return {ours.width(), words};
}

template <typename Visit>
void Pairing::for_words(std::uint32_t slot, const Visit& visit) const {
    const std::size_t place = sampler_->places[slot];
    for (std::uint32_t done = 0; done < slots_[slot].width; done += word_bits)
        visit((place + done) / word_bits, low_mask(slots_[slot].width - done) << place % word_bits);
}

Pairing::Pairing(const Job& job, Alignment alignment)
    : job_(job), slots_(job.names.slots), edge_(alignment.edge), sampler_(job.sampler(edge_)),
      ours_(job.run, *sampler_, job.instance, job.backend, job.observer),
      dump_(VcdReader(job.file), job.names, sampler_.get(), job.timing, alignment), ever_known_(sampler_->row.size()) {
    lost_at_.resize(sampler_->net_words * word_bits);
    masks_.fill(std::vector<Word>(sampler_->net_words));
    for (std::uint32_t slot = 0; slot < slots_.size(); ++slot)
        if (!slots_[slot].is_entry) watch(slot, true);
}

bool Pairing::step() {
    const Cycle last = job_.last;
    const auto start = static_cast<std::int64_t>(job_.run.file().first_cycle().value);
    if (complete_ |= samples_ > 0 && cycle() == last; complete_) return false;
    do {
        dump_.written.clear();
        if (!dump_.next()) return false;
        constexpr std::int64_t cycles_between_reports = 4096;
        if (dump_.cycle % cycles_between_reports == 0 && dump_.cycle >= 0)
            job_.observer.progress("comparing", static_cast<double>(dump_.cycle), static_cast<double>(last.value));
    } while (dump_.cycle < start);

    const Cycle next{static_cast<std::uint64_t>(dump_.cycle)};
    complete_ = next + (edge_ == Edge::falling ? 1 : 0) > last;
    if (!complete_ && !ours_.reach(next)) complete_ = run_ended_ = true;
    if (complete_) return false;
    depth_ = samples_ > 0 && next == sampled_ + 1 ? std::min(depth_ + 1, kept - 1) : 0;
    sampled_ = next;
    if (samples_++ == 0) first_ = cycle();
    // The inputs of the cycle after the run's last are no part of it.
    is_partial_ = dump_.is_partial || sampled_ == job_.run.file().last_cycle();
    keep_sample();
    if (!now_aside_.empty()) review_asides();
    return true;
}

bool Pairing::dump_reaches(Cycle cycle) {
    while (dump_.cycle < static_cast<std::int64_t>(cycle.value)) {
        if (!dump_.next()) return false;
    }
    return !dump_.is_partial;
}

void Pairing::keep_sample() {
    const auto count = static_cast<std::ptrdiff_t>(sampler_->net_words);
    Rows& rows = history_[samples_ % kept];
    rows.ours.assign(sampler_->row.begin(), sampler_->row.begin() + count);
    rows.theirs.assign(dump_.value.begin(), dump_.value.begin() + count);
    rows.known.assign(dump_.known.begin(), dump_.known.begin() + count);
    const std::vector<Word>& known_before = history_[(samples_ - 1) % kept].known;
    for (std::size_t word = 0; word < known_before.size(); ++word) {
        for (Word lost = known_before[word] & ~rows.known[word]; lost != 0; lost &= lost - 1)
            lost_at_[word * word_bits + std::countr_zero(lost)] = cycle();
    }
    for (std::size_t word = 0; word < rows.known.size(); ++word) ever_known_[word] |= rows.known[word];
    for (const auto* written : {&sampler_->written, &dump_.written}) {
        for (const std::uint32_t slot : *written) {
            for_words(slot, [&](std::size_t word, Word) { ever_known_[word] |= dump_.known[word]; });
            if (!asides_.contains(slot) || asides_[slot].last + 1 != sampled_) watch(slot, true);
        }
    }
    sampler_->written.clear();
}

bool Pairing::is_among(std::uint32_t slot, Among among) const {
    if (among == Among::outputs) return !slots_[slot].outputs.empty();
    return among == Among::all || slots_[slot].traits.role != Sampling::Role::net;
}

bool Pairing::slot_differs(std::uint32_t slot) const {
    Word found = 0;
    for_words(slot, [&](std::size_t word, Word mask) {
        found |= (sampler_->row[word] ^ dump_.value[word]) & dump_.known[word] & mask;
    });
    return found != 0;
}

void Pairing::watch(std::uint32_t slot, bool wanted) {
    if (slots_[slot].is_entry) {
        if (wanted && slot_differs(slot))
            differing_entries_.insert(slot);
        else
            differing_entries_.erase(slot);
        return;
    }
    for (const Among among : {Among::all, Among::state, Among::outputs}) {
        std::vector<Word>& masks = masks_[static_cast<std::size_t>(among)];
        const bool is_set = wanted && is_among(slot, among);
        for_words(slot,
                  [&](std::size_t word, Word mask) { masks[word] = (masks[word] & ~mask) | (is_set ? mask : 0); });
    }
}

bool Pairing::differs(Among among) const {
    if (is_partial_) return !differing(among).empty();
    const std::vector<Word>& masks = masks_[static_cast<std::size_t>(among)];
    const Rows& rows = history_[samples_ % kept];
    Word found = 0;
    for (std::size_t i = 0; i < masks.size(); ++i) found |= (rows.ours[i] ^ rows.theirs[i]) & rows.known[i] & masks[i];
    return found != 0 || (among != Among::outputs && !differing_entries_.empty());
}

std::vector<std::uint32_t> Pairing::differing(Among among) const {
    std::vector<std::uint32_t> found;
    for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) {
        if (is_among(slot, among) && (!is_partial_ || slots_[slot].traits.only_on_rise) && slot_differs(slot) &&
            !is_aside(slot, false))
            found.push_back(slot);
    }
    return found;
}

void Pairing::set_aside(std::uint32_t slot, Cycle until) {
    const Cycle from = is_aside(slot, true) ? asides_[slot].from : sampled_;
    Aside& aside = asides_[slot] = {.from = from, .last = sampled_, .until = until};
    for_words(slot, [&](std::size_t word, Word mask) {
        aside.words.insert(aside.words.end(), {sampler_->row[word] & mask, dump_.value[word] & mask});
    });
    now_aside_.push_back(slot);
    watch(slot, false);
}

bool Pairing::is_aside(std::uint32_t slot, bool earlier) const {
    const auto found = asides_.find(slot);
    if (found == asides_.end() || (earlier && depth_ == 0)) return false;
    const Cycle at = sampled_ - (earlier ? 1 : 0);
    return found->second.from <= at && at <= found->second.last;
}

void Pairing::review_asides() {
    std::erase_if(now_aside_, [&](std::uint32_t slot) {
        Aside& aside = asides_[slot];
        bool holds = sampled_ < aside.until;
        const Word* held = aside.words.data();
        for_words(slot, [&](std::size_t word, Word mask) {
            holds &= held[0] == (sampler_->row[word] & mask) && held[1] == (dump_.value[word] & mask);
            held += 2;
        });
        if (holds) aside.last = sampled_;
        if (!holds || depth_ == 0) watch(slot, !holds);
        return !holds;
    });
}

Pairing::Values Pairing::values(std::uint32_t slot, std::size_t age) const {
    const Rows& rows = history_[(samples_ - age) % kept];
    const bool is_entry = slots_[slot].is_entry;
    const std::uint32_t width = slots_[slot].width;
    const std::size_t place = sampler_->places[slot];
    const Bits known(width, is_entry ? dump_.known : rows.known, place);
    std::vector<Word> unknown(known.words().size());
    std::ranges::transform(known.words(), unknown.begin(), std::bit_not());
    return {.ours = Bits(width, is_entry ? sampler_->row : rows.ours, place),
            .theirs = Bits(width, is_entry ? dump_.value : rows.theirs, place),
            .unknown = Bits(width, unknown)};
}

std::optional<Cycle> Pairing::unknown_from(std::uint32_t slot) const {
    if (slots_[slot].is_entry) return std::nullopt;
    return std::ranges::max(std::span(lost_at_).subspan(sampler_->places[slot], slots_[slot].width));
}

bool Pairing::was_ever_known(std::uint32_t slot) const {
    return !Bits(slots_[slot].width, ever_known_, sampler_->places[slot]).is_zero();
}

} // namespace replay::dump
