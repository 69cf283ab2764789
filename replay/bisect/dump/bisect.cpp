// Works out which of a dump's edges is which cycle. Where the dump leaves that open, each reading is tried. A wrong one
// fails within a few cycles, so it costs little.
#include "replay/bisect/dump/bisect.hpp"

#include "replay/bisect/dump/comparison.hpp"
#include "support/text/literals.hpp"
#include "support/text/numbers.hpp"

#include <algorithm>

namespace replay {
namespace dump {
namespace {

constexpr std::uint64_t most_cycles = INT64_MAX / 4;

/// What a dump's times say of its first rising edge.
struct Estimate {
    Alignment alignment;
    std::uint64_t first_rise = 0;
    bool is_late = false;
    bool starts_high = false;
    std::vector<std::int64_t> others; ///< The cycles that it may also be.
};

Alignment parse_alignment(const std::string& text, const Timing& timing) {
    const std::size_t equals = text.find('=');
    const std::string time_text = text.substr(0, equals).substr(text.starts_with('#') ? 1 : 0);
    std::optional<std::uint64_t> time = parse_count(time_text);
    if (const auto exact = time ? std::nullopt : parse_femtoseconds(time_text))
        time = (*exact + timing.unit_femtoseconds - 1) / timing.unit_femtoseconds;
    const auto cycle = equals == std::string::npos ? std::nullopt : parse_count(text.substr(equals + 1));
    if (!time || !cycle || *cycle > most_cycles)
        throw Error("--align takes TIME=CYCLE, as in 1005ns=8 or 1005000=8, and not '{}'", text);
    return {.time = *time, .cycle = static_cast<std::int64_t>(*cycle)};
}

/// Reads the dump up to its first whole period.
Estimate survey(VcdReader vcd, Job& job, const std::string& align) {
    Estimate estimate;
    if (!align.empty()) estimate.alignment = parse_alignment(align, job.timing);
    if (!job.names.clock_code) return estimate;
    DumpSamples clock(std::move(vcd), job.names, nullptr, job.timing, estimate.alignment);
    if (!clock.next()) {
        if (!clock.trouble.empty()) throw Error("nothing was compared: {}", clock.trouble);
        throw Error("nothing was compared: the clock {} never rises in {}{}", job.names.clock, job.file.string(),
                    align.empty() ? "" : " from the time that --align names");
    }
    estimate.first_rise = clock.time;
    const std::uint64_t start = clock.clock_start;
    const bool starts_high = clock.starts_high;
    while (clock.period() == 0 && clock.next()) {
    }
    const std::uint64_t period = job.timing.period = clock.period();
    if (!align.empty()) return estimate;
    if (start == 0) {
        // Whether a design takes a clock that starts high as an edge is a race.
        if (starts_high) estimate.others = {1};
        estimate.starts_high = starts_high;
        return estimate;
    }
    if (period == 0)
        throw Error("{} starts late and holds no whole period of {}; say which cycle it shows with --align",
                    job.file.string(), job.names.clock);
    // The clock is taken to have run since time 0, unless it stands still as the dump starts.
    const std::uint64_t before = (estimate.first_rise - start > period ? start : estimate.first_rise - 1) / period;
    const std::int64_t cycle = estimate.alignment.cycle = static_cast<std::int64_t>(std::min(before, most_cycles));
    estimate.is_late = true;
    estimate.others = {cycle + 1};
    if (cycle > 0) estimate.others.push_back(cycle - 1);
    // A stimulus counts its dump's edges from 0, whenever that starts.
    if (cycle > 1 && std::ranges::count(job.run.layout().elements(), ElementRole::stimulus, &Element::role) > 0)
        estimate.others.push_back(0);
    return estimate;
}

/// The one cycle, shortly before the estimate, in which the run has the values of the dump's first sample. A clock that
/// started after time 0 has had fewer edges than its times suggest.
std::optional<std::int64_t> find_by_values(const Job& job, Alignment estimate) {
    constexpr std::int64_t farthest = 1024;
    const std::unique_ptr<Sampler> sampler = job.sampler(estimate.edge);
    DumpSamples dump(VcdReader(job.file), job.names, sampler.get(), job.timing, estimate);
    if (!dump.next() || dump.cycle > static_cast<std::int64_t>(job.last.value)) return {};
    RunSamples ours(job.run, *sampler, job.instance, job.backend, job.observer);
    std::vector<std::int64_t> found;
    const auto start = static_cast<std::int64_t>(job.run.file().first_cycle().value);
    for (std::int64_t cycle = std::max(start, dump.cycle - farthest);
         cycle < dump.cycle && found.size() < 2 && ours.reach({static_cast<std::uint64_t>(cycle)}); ++cycle) {
        std::size_t word = 0;
        while (word < dump.value.size() && ((sampler->row[word] ^ dump.value[word]) & dump.known[word]) == 0) ++word;
        if (word == dump.value.size()) found.push_back(cycle - dump.cycle + estimate.cycle);
    }
    return found.size() == 1 ? std::optional(found[0]) : std::nullopt;
}

std::unique_ptr<Comparison> compare(const Job& job, const Estimate& estimate) {
    const auto attempt = [&](Alignment alignment) {
        auto comparison = std::make_unique<Comparison>(job, alignment);
        comparison->find_first();
        return comparison;
    };
    std::unique_ptr<Comparison> best = attempt(estimate.alignment);
    // A shift by a cycle can put off a true difference by as much.
    constexpr std::uint64_t margin = 2;
    bool tries_falling = best->pairing().dump().inputs_change_on_rise();
    const auto offer = [&](std::int64_t cycle, Edge edge) {
        if (!best->has_difference() && best->pairing().samples() > 0) return;
        std::unique_ptr<Comparison> other = attempt({estimate.alignment.time, cycle, edge});
        tries_falling |= other->pairing().dump().inputs_change_on_rise();
        if (other->pairing().samples() > best->pairing().samples() + margin) best = std::move(other);
    };
    for (const Edge edge : {Edge::rising, Edge::falling}) {
        // An input that changes at the time of an edge may have come just after it, or just before.
        if (edge == Edge::falling && !tries_falling) break;
        if (edge == Edge::falling) offer(estimate.alignment.cycle, edge);
        for (const std::int64_t cycle : estimate.others) offer(cycle, edge);
        if (!estimate.is_late || !best->has_difference()) continue;
        if (const auto cycle = find_by_values(job, {0, estimate.alignment.cycle, edge})) offer(*cycle, edge);
    }
    if (estimate.starts_high && best->has_difference()) {
        std::unique_ptr<Comparison> other = attempt({.has_early_edge = true});
        if (other->pairing().samples() > best->pairing().samples() && !other->differs_by_early_edge()) return other;
    }
    return best;
}

std::vector<std::string> describe(const Job& job, const Estimate& estimate, const Alignment& used) {
    std::vector<std::string> lines{
        std::format("{} of the design's signals are in the dump, with {}", job.names.signals, job.names.scopes)};
    if (!job.names.clock_code) {
        lines.push_back(
            std::format("the dump lacks the clock {}, so it is sampled at the run's times", job.names.clock));
        return lines;
    }
    std::string how;
    if (estimate.is_late) how = ", by its time; the dump starts late";
    if (used.cycle != estimate.alignment.cycle)
        how = std::format(", by the values; by its time it is cycle {}. If that is right, add --align {}={}",
                          estimate.alignment.cycle, estimate.first_rise, estimate.alignment.cycle);
    lines.push_back(std::format("the dump's rising edge of {} at #{} is that of cycle {}{}", job.names.clock,
                                estimate.first_rise, used.cycle, how));
    if (used.has_early_edge)
        lines.emplace_back("the dump's clock starts high, which its simulator seems to take as a rising edge before "
                           "cycle 0; what that edge has set was passed over");
    if (used.edge == Edge::falling)
        lines.emplace_back(
            "the testbench sets inputs together with the rising edge that takes them, so the samples are "
            "from before the falling edge");
    return lines;
}

} // namespace
} // namespace dump

DumpReport bisect_dump(const Run& run, const DumpRequest& request, Observer& observer) {
    const Model& model = run.model();
    if (model.probe() == nullptr || model.sampling() == nullptr)
        throw Error("the model in {} has no signals to compare with a dump", run.name());
    if (model.traits().has_threads)
        throw Error("{} is of a Verilog testbench, which cannot be compared with a dump; run the design under test "
                    "alone, with that dump as its [stimulus], and compare that run",
                    run.name());
    if (exists(request.file) && !is_regular_file(request.file) && !is_directory(request.file))
        throw Error("{} is not a regular file, and a dump is read more than once; it may be gzipped",
                    request.file.string());
    const std::uint64_t instance = request.instance.value_or(run.first_instance());
    run.require_instance(instance);
    if (request.to) run.require_cycle(*request.to);

    VcdReader vcd(request.file);
    const auto unit = parse_femtoseconds(vcd.timescale().empty() ? "1ns" : vcd.timescale());
    if (!unit || *unit == 0)
        throw Error("the timescale '{}' of {} is not a time", vcd.timescale(), request.file.string());
    dump::Job job{
        .run = run,
        .file = request.file,
        .names = dump::match_names(model, vcd, request.scopes, request.filter),
        .timing = {.unit_femtoseconds = *unit,
                   .half_period_femtoseconds = model.sampling()->period_ticks() / 2 * run.probe().tick_femtoseconds()},
        .instance = instance,
        .last = std::min(run.file().last_cycle(), request.to.value_or(never)),
        .wanted = request.to.value_or(never),
        .backend = request.backend,
        .observer = observer};
    DumpReport result{.report = {
                          .a = std::format("{}, recorded on {}", run.name(), run.file().stretches().back().backend),
                          .b = std::format("{}, a dump{}{}", request.file.string(),
                                           vcd.timescale().empty() ? "" : " with times in ", vcd.timescale()),
                          .clock = job.names.clock,
                          .matching = job.names.matching,
                          .guarantee = Guarantee::dump,
                      }};
    const dump::Estimate estimate = dump::survey(std::move(vcd), job, request.align);
    const std::unique_ptr<dump::Comparison> comparison = dump::compare(job, estimate);
    result.report.setup = dump::describe(job, estimate, comparison->alignment());
    if (run.instances() > 1) result.report.setup.push_back(std::format("a is instance {}; see --instance", instance));
    comparison->finish(result);
    return result;
}

} // namespace replay
