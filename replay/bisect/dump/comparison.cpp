#include "replay/bisect/dump/comparison.hpp"

#include <algorithm>

namespace replay::dump {
namespace {

using Among = Pairing::Among;

constexpr std::uint64_t cycles_after = 8;      ///< Of an excerpt.
constexpr std::size_t most_entries = 32;       ///< Of memories, in an excerpt.
constexpr std::uint64_t healing_cycles = 4096; ///< How long to look for that alone.

std::string time_of(const Model& model, Cycle cycle) {
    return model.explainer() == nullptr ? "" : model.explainer()->time_of(cycle);
}

} // namespace

bool Comparison::has_new(Among among) {
    if (!pairing_.differs(among)) return false;
    causes_.set_aside_unknowns();
    return pairing_.differs(among);
}

void Comparison::find_first() {
    while (!has_difference_ && pairing_.step()) has_difference_ = has_new(Among::all);
}

bool Comparison::differs_by_early_edge() const {
    return has_difference_ && std::ranges::any_of(pairing_.differing(Among::all),
                                                  [&](std::uint32_t slot) { return causes_.follows_early_edge(slot); });
}

Divergence Comparison::describe() {
    std::vector<std::uint32_t> slots = pairing_.differing(Among::state);
    if (slots.empty()) slots = pairing_.differing(Among::all);
    const Cycle cycle = pairing_.cycle();
    Divergence found{.interval_from = pairing_.first_cycle(),
                     .cycle = cycle,
                     .instance = job_.instance,
                     .state = {.count = slots.size()},
                     .time = time_of(job_.run.model(), cycle)};
    found.time_b = std::format("just before #{}", pairing_.dump().time);
    if (pairing_.depth() > 0) found.last_equal = cycle - 1;
    for (const std::uint32_t slot : std::span(slots).first(std::min(slots.size(), StateDifferences::most_listed)))
        found.state.listed.push_back(causes_.difference(slot));
    const auto is_from_outside = [&](std::uint32_t slot) {
        return job_.names.slots[slot].traits.role >= Sampling::Role::input;
    };
    const auto input = std::ranges::find_if(slots, is_from_outside);
    found.cause = causes_.explain(input == slots.end() ? slots.front() : *input);
    return found;
}

Observable Comparison::describe_outputs() {
    Observable found{.cycle = pairing_.cycle(), .instance = job_.instance};
    found.time = time_of(job_.run.model(), found.cycle);
    for (const std::uint32_t slot : pairing_.differing(Among::outputs)) {
        for (const std::uint32_t output : job_.names.slots[slot].outputs) {
            const Element& signal = job_.run.probe().signals()[output];
            Difference& difference = found.outputs.emplace_back(causes_.difference(slot));
            difference.name = signal.name;
            difference.source = signal.source;
            difference.numbering = job_.names.slots[slot].widening.of(signal.numbering);
        }
    }
    std::ranges::sort(found.outputs, {}, &Difference::name);
    return found;
}

Excerpt Comparison::begin_excerpt() const {
    Excerpt excerpt{.a = {.from = pairing_.cycle() - pairing_.depth()}};
    std::size_t entries = 0;
    for (std::uint32_t i = 0; i < job_.names.slots.size(); ++i) {
        const Slot& slot = job_.names.slots[i];
        if (slot.is_entry && (entries == most_entries || pairing_.values(i).differing().is_zero())) continue;
        entries += slot.is_entry ? 1 : 0;
        excerpt.a.signals.push_back({.name = job_.name(i), .ref = slot.ref, .width = slot.width});
        excerpt.slots.push_back(i);
        for (const std::uint32_t output : slot.outputs) {
            if (output == slot.ref.signal) continue;
            excerpt.a.signals.push_back({job_.run.probe().signals()[output].name, {output}, 0, slot.width});
            excerpt.slots.push_back(i);
        }
    }
    excerpt.b = excerpt.a;
    for (std::size_t age = pairing_.depth() + 1; age-- > 0;) extend(excerpt, age);
    return excerpt;
}

void Comparison::extend(Excerpt& excerpt, std::size_t age) const {
    if (excerpt.a.from + excerpt.a.cycles.size() != pairing_.cycle() - age) return;
    if (age == 0 && pairing_.is_partial() && excerpt.a.cycles.size() > pairing_.depth()) return;
    auto& ours = excerpt.a.cycles.emplace_back();
    auto& theirs = excerpt.b.cycles.emplace_back();
    for (const std::uint32_t slot : excerpt.slots) {
        const Slot& one = job_.names.slots[slot];
        Pairing::Values values = pairing_.values(slot, age);
        const bool is_missing = age > 0 ? one.is_entry : pairing_.is_partial() && !one.traits.only_on_rise;
        ours.push_back(excerpt.a.add({std::move(values.ours), is_missing ? Bits::ones(one.width) : Bits(one.width)}));
        theirs.push_back(
            excerpt.b.add({std::move(values.theirs), is_missing ? Bits::ones(one.width) : std::move(values.unknown)}));
    }
}

void Comparison::follow_on(DumpReport& result) {
    BisectReport& report = result.report;
    report.divergence = describe();
    result.divergence = begin_excerpt();
    // As between two runs, the cycle is the first whose state differs. Other logic alone leaves the state equal so far.
    bool awaits_state = !pairing_.differs(Among::state) && report.divergence->cause->kind == Cause::Kind::logic;
    Healing healing;
    do {
        const Cycle cycle = pairing_.cycle();
        if (report.observable && cycle > report.observable->cycle + 1) awaits_state = false;
        if (awaits_state && has_new(Among::state)) {
            if (cycle > report.divergence->cycle + 1)
                report.notes.push_back(std::format("the net {} differs already at cycle {}, before any state does",
                                                   report.divergence->cause->chain[0].name,
                                                   report.divergence->cycle.value));
            report.divergence = describe();
            result.divergence = begin_excerpt();
            healing = {};
            awaits_state = false;
        }
        if (!report.observable && pairing_.differs(Among::outputs)) {
            report.observable = describe_outputs();
            result.observable = begin_excerpt();
        }
        if (cycle <= report.divergence->cycle + cycles_after) extend(*result.divergence);
        if (report.observable && cycle <= report.observable->cycle + cycles_after) extend(*result.observable);
        if (!pairing_.is_partial() || cycle == report.divergence->cycle) {
            healing.looked_to = cycle;
            healing.equal_at_end = !pairing_.differs(Among::all);
            if (healing.equal_at_end && !healing.cycle) healing.cycle = cycle;
        }
        const bool awaits_output = !report.observable && job_.names.matching.outputs > 0;
        const Cycle latest = std::max(report.divergence->cycle, report.observable ? report.observable->cycle : Cycle{});
        if (!awaits_state && !awaits_output && cycle >= latest + (healing.cycle ? cycles_after : healing_cycles)) break;
    } while (pairing_.step());
    report.divergence->healing = healing;
}

/// Agreement in nothing, or in less than was asked for, is not agreement.
void Comparison::require_substance() const {
    const DumpSamples& dump = pairing_.dump();
    const std::string file = job_.file.string();
    const std::string reason = dump.trouble.empty() ? "" : std::format(" ({})", dump.trouble);
    const Cycle start = job_.run.file().first_cycle();
    if (pairing_.samples() == 0 && pairing_.is_complete())
        throw Error("nothing was compared: {} reaches cycle {} first, and {} {}; if the dump's edges belong to other "
                    "cycles, say so with --align",
                    file, dump.cycle, job_.run.name(),
                    pairing_.run_ended()
                        ? "has ended by then"
                        : std::format("is compared from cycle {} to {}", start.value, job_.last.value));
    if (pairing_.samples() == 0)
        throw Error("nothing was compared: {} has no edge of the clock in cycles {} to {} of {}{}", file, start.value,
                    job_.last.value, job_.run.name(), reason);

    const std::vector<Slot>& slots = job_.names.slots;
    std::set<std::uint64_t> inputs;
    for (const Slot& slot : slots)
        if (slot.traits.role >= Sampling::Role::input) inputs.insert(slot.traits.identity);
    // Nets may be tied to constants, so they count only if the dump has nothing better.
    const bool has_better = job_.names.matching.state + job_.names.matching.outputs > 0;
    bool matched = false;
    bool known = false;
    for (std::uint32_t i = 0; i < slots.size(); ++i) {
        const bool is_better = slots[i].traits.role == Sampling::Role::state || !slots[i].outputs.empty();
        if (inputs.contains(slots[i].traits.identity) || (has_better && !is_better)) continue;
        matched = true;
        known |= pairing_.was_ever_known(i);
    }
    if (!matched)
        throw Error("nothing that the design computes was compared: with {}, only inputs match", job_.names.scopes);
    if (!known)
        throw Error("nothing was compared: in cycles {} to {}, {} has only x or z for what the design computes",
                    pairing_.first_cycle().value, pairing_.cycle().value, file);
    // A testbench that runs as many cycles as the run may stop before the last has settled.
    if (!pairing_.is_complete() && pairing_.cycle() + 1 < job_.last && (!dump.ends_paused() || !dump.trouble.empty()))
        throw Error("the comparison is incomplete: {0} ends at cycle {1}{2}, and {3} goes on to {4}. It may be "
                    "truncated. Cycles {5} to {1} agree; to compare only those, add --to {1}",
                    file, pairing_.cycle().value, reason, job_.run.name(), job_.last.value,
                    pairing_.first_cycle().value);
}

void Comparison::note_unknowns(BisectReport& report) const {
    std::vector<std::string> never_known;
    std::vector<std::string> now_unknown;
    std::vector<std::string> outputs;
    std::vector<std::string> mostly_unknown;
    Cycle outputs_from = pairing_.first_cycle();
    for (std::uint32_t slot = 0; slot < job_.names.slots.size(); ++slot) {
        const std::optional<Cycle> from = pairing_.unknown_from(slot);
        if (!pairing_.was_ever_known(slot))
            never_known.push_back(job_.name(slot));
        else if (!has_difference_ && !pairing_.dump().ends_paused() &&
                 pairing_.values(slot).unknown == Bits::ones(job_.names.slots[slot].width))
            now_unknown.push_back(job_.name(slot) + (from ? std::format(" from cycle {}", from->value) : ""));
        else
            continue;
        for (const std::uint32_t output : job_.names.slots[slot].outputs) {
            outputs.push_back(job_.run.probe().signals()[output].name);
            outputs_from = std::max(outputs_from, from.value_or(outputs_from));
            if (!pairing_.was_ever_known(slot) || (from && *from - pairing_.first_cycle() < pairing_.cycle() - *from))
                mostly_unknown.push_back(outputs.back());
        }
    }
    if (!never_known.empty())
        report.notes.push_back("x or z in the dump throughout, so not compared: " + some_of(never_known));
    if (!now_unknown.empty())
        report.notes.push_back("x or z in the dump up to its last cycle: " + some_of(now_unknown));
    if (has_difference_ || outputs.empty()) return;
    report.doubt_names("the output", mostly_unknown, "the dump has only x or z in most cycles");
    report.extent +=
        std::format("{}, but from cycle {} on the dump has only x or z for {}",
                    report.extent.empty() ? "in what was compared" : "", outputs_from.value, some_of(outputs));
}

void Comparison::note_limits(BisectReport& report) const {
    const auto note = [&](std::string text) {
        if (!text.empty()) report.notes.push_back(std::move(text));
    };
    if (!has_difference_) {
        report.doubt_names("the output", job_.names.lacking, "the dump lacks some or all of the bits");
        report.doubt_names("the signal", job_.names.misfits,
                           "the dump's members or parts cannot be placed in the design's bits");
        if (!report.doubt.empty() && report.extent.empty()) report.extent = "in what was compared";
    }
    note_unknowns(report);
    note_faster_clocks(job_.run.model(), report);
    note(causes_.note());
    if (const std::uint64_t span = pairing_.cycle() - pairing_.first_cycle() + 1; span > pairing_.samples())
        note(std::format("{} of these cycles fall under $dumpoff, and were not compared", span - pairing_.samples()));
    if (pairing_.dump().ends_paused() && !pairing_.is_complete()) note("the dump ends with $dumpoff, before the run");

    if (!pairing_.dump().trouble.empty()) note("the dump was not read to its end: " + pairing_.dump().trouble);
    if (job_.names.matching.outputs == 0) note("the dump has no top-level output, so nothing counts as observable");
}

/// A testbench may take one more edge to stop after the design has ended.
void Comparison::compare_endings(DumpReport& result) {
    BisectReport& report = result.report;
    if (report.observable || !pairing_.is_complete()) return;
    const Run& run = job_.run;
    const Images last = run.images(run.file().last_checkpoint(), job_.instance, 1);
    const Status status = status_of(last[0]);
    const Cycle end = cycle_of(last[0]);
    if (status == Status::running || job_.wanted <= end) return;
    const Excerpt excerpt = begin_excerpt();
    if (!pairing_.dump_reaches(end + 1)) return;

    const EndReport why = run.model().outputs().explain_end(last[0]);
    report.notes.push_back(std::format("a ends with {}{}{}, and the dump goes on; to compare only the cycles before, "
                                       "add --to {}",
                                       why.reason, why.source.empty() ? "" : " at ", why.source, end.value));
    report.observable = {.cycle = end - 1,
                         .instance = job_.instance,
                         .status_a = status,
                         .status_b = Status::running,
                         .time = time_of(run.model(), end - 1)};
    result.observable = excerpt;
    if (report.divergence) return;
    report.doubt.clear();
    report.divergence = {.interval_from = pairing_.first_cycle(),
                         .cycle = end,
                         .instance = job_.instance,
                         .state = {.status_a = status, .status_b = Status::running},
                         .last_equal = end - 1,
                         .time = time_of(run.model(), end)};
    result.divergence = excerpt;
}

void Comparison::finish(DumpReport& result) {
    BisectReport& report = result.report;
    if (has_difference_)
        follow_on(result);
    else
        require_substance();
    report.compared = {.from = pairing_.first_cycle(), .to = pairing_.cycle(), .first_instance = job_.instance};
    if (report.compared.from > job_.run.file().first_cycle() + 1 ||
        report.compared.to + 1 < job_.run.file().last_cycle())
        report.extent = std::format("in cycles {} to {}, which are not all of the run", report.compared.from.value,
                                    report.compared.to.value);
    else if (report.compared.to - report.compared.from >= pairing_.samples())
        report.extent = "in the cycles that $dumpoff leaves";
    report.points = pairing_.samples();
    report.observed_to = pairing_.cycle();
    note_limits(report);
    compare_endings(result);
}

} // namespace replay::dump
