#include "replay/bisect/dump/causes.hpp"

#include "replay/rerun/timeline.hpp"
#include "replay/run/injections.hpp"

#include <algorithm>

namespace replay::dump {
namespace {

/// What x makes of an output is set aside only while a reset may still be spreading.
constexpr Cycle outputs_settled{16};
/// Each costs two cycles of the interpreter. If differences keep coming, x has led the design astray.
constexpr std::uint64_t most_reviews = 4096;

} // namespace

void Causes::step(Image image) const {
    const Run& run = job_.run;
    run.player().play(image, cycle_of(image) + 1,
                      [&](Cycle stop) { run.probe().trace(image, run.live_input(), stop, {}, [](auto...) {}); });
}

Tracer& Causes::tracer() {
    constexpr std::uint64_t near = 64;
    if (!tracer_) tracer_ = job_.run.model().sampling()->tracer(job_.refs(), edge_, job_.run.live_input());
    const Cycle now = pairing_.sampled();
    if (!image_.empty() && cycle_of(image_) == now) return *tracer_;
    const Cycle start = now - (pairing_.depth() > 0 ? 1 : 0);
    if (image_.empty() || start - cycle_of(image_) > near) {
        const Images images = seek(job_.run, start, job_.instance, 1, job_.backend, job_.observer);
        image_ = OwnedImage(images[0]);
    }
    for (std::uint64_t left = start - cycle_of(image_); left > 0; --left) step(image_);
    const OwnedImage earlier = start < now ? job_.run.leaving(image_) : OwnedImage();
    if (start < now) step(image_);
    tracer_->stand(earlier, job_.run.leaving(image_));
    return *tracer_;
}

Bits Causes::differing_bits(Point point) const {
    const Bits bits =
        job_.names.slots[point.index].own(pairing_.values(point.index, point.earlier ? 1 : 0).differing());
    const bool is_new = point.earlier && job_.names.slots[point.index].is_entry;
    return is_new || pairing_.is_aside(point.index, point.earlier) ? Bits(bits.width()) : bits;
}

std::optional<Tracer::Lead> Causes::follow_unknowns(Point point) {
    const auto unknown = [&](Point other) {
        const Bits bits =
            job_.names.slots[other.index].own(pairing_.values(other.index, other.earlier ? 1 : 0).unknown);
        return pairing_.is_aside(other.index, other.earlier) ? Bits::ones(bits.width()) : bits;
    };
    return tracer().follow(point, differing_bits(point), {.sampled = unknown, .unset = true});
}

void Causes::set_aside_unknowns() {
    if (++reviews_ > most_reviews) return;
    std::erase_if(after_early_edge_, [&](std::uint32_t slot) {
        return !pairing_.is_aside(slot, true) && !pairing_.is_aside(slot, false);
    });
    std::vector<std::uint32_t> left = pairing_.differing(Pairing::Among::all);
    const auto set_aside = [&](std::uint32_t slot) {
        const Cycle until =
            job_.names.slots[slot].outputs.empty() && !follows_early_edge(slot) ? never : outputs_settled;
        if (pairing_.sampled() >= until) return false;
        // An event simulator does not see a reset that is active from time 0 until the clock rises.
        const bool missed_reset =
            pairing_.sampled() == Cycle{} && tracer().driver({slot}, differing_bits({slot})).forced;
        const std::optional<Tracer::Lead> lead = missed_reset ? std::nullopt : follow_unknowns({slot});
        const bool is_early = has_early_edge_ && !missed_reset &&
                              (lead ? lead->sampled && follows_early_edge(lead->sampled->index)
                                    : pairing_.sampled() == Cycle{} &&
                                          job_.names.slots[slot].traits.role_behind == Sampling::Role::state);
        if (is_early) {
            after_early_edge_.insert(slot);
            if (pairing_.sampled() >= outputs_settled) return false;
            pairing_.set_aside(slot, outputs_settled);
            return true;
        }
        if (!missed_reset && !lead) return false;
        if (set_aside_.empty()) first_aside_ = std::format("{} at cycle {}", job_.name(slot), pairing_.cycle().value);
        set_aside_.insert(slot);
        pairing_.set_aside(slot, until);
        return true;
    };
    while (std::erase_if(left, set_aside) > 0) {
    }
}

std::string Causes::note() const {
    if (set_aside_.empty()) return {};
    return std::format("values that follow from an x in the dump, or from a reset at time 0, were passed over in {} "
                       "signal{}, first in {}",
                       set_aside_.size(), set_aside_.size() == 1 ? "" : "s", first_aside_);
}

Difference Causes::difference(std::uint32_t slot, bool earlier) const {
    const Element& signal = job_.run.probe().signals()[job_.names.slots[slot].ref.signal];
    Pairing::Values values = pairing_.values(slot, earlier ? 1 : 0);
    return {.name = job_.name(slot),
            .a = std::move(values.ours),
            .b = std::move(values.theirs),
            .source = signal.source,
            .numbering = job_.names.slots[slot].widening.of(signal.numbering),
            .unknown_b = values.unknown.is_zero() ? Bits() : std::move(values.unknown)};
}

/// A dump does not show whether an edge took the inputs from before its time step, or those that changed in it. This
/// tries the latter in each of the kept cycles. One earlier miss may come from an input that changed at another moment.
bool Causes::fits_race(std::uint32_t slot) const {
    const Run& run = job_.run;
    if (edge_ != Edge::rising || pairing_.depth() == 0 || !pairing_.dump().inputs_change_on_rise()) return false;
    const std::size_t depth = job_.names.slots[slot].is_entry ? 1 : pairing_.depth();
    const Images start = seek(run, pairing_.sampled() - depth, job_.instance, 1, job_.backend, job_.observer);
    OwnedImage image(start[0]);
    int misses = 0;
    for (std::size_t age = depth; age-- > 0;) {
        const OwnedImage earlier = image;
        step(image);
        // The design's state from a cycle before, under this cycle's stimulus.
        OwnedImage raced = earlier;
        std::copy_n(&image[0], run.layout().state_offset(), &raced[0]);
        for (const Element& element : run.layout().elements()) {
            if (element.role == ElementRole::stimulus || element.role == ElementRole::driven)
                std::copy_n(&image[element.offset], element.words(), &raced[element.offset]);
        }
        for (const ModelInputs::Free& input : run.model().inputs().free)
            std::copy_n(&image[input.next->offset], input.next->words(), &raced[input.next->offset]);
        raced = run.leaving(raced);
        run.probe().trace(raced, run.live_input(), cycle_of(raced) + 1, {}, [](auto...) {});
        Pairing::Values values = pairing_.values(slot, age);
        const Slot& one = job_.names.slots[slot];
        values.ours = one.widening.of(run.probe().read(raced, run.live_input(), std::array{one.ref})[0]);
        if (!values.differing().is_zero() && (age == 0 || ++misses > 1)) return false;
    }
    return true;
}

Cause Causes::explain(std::uint32_t slot) {
    Cause cause{.edge = tracer().driver({slot}, differing_bits({slot})).edge};
    Point point{slot};
    std::set<std::pair<std::uint32_t, bool>> seen{{slot, false}};
    const auto differing = [&](Point other) {
        return seen.contains({other.index, other.earlier}) ? Bits(job_.names.slots[other.index].own_width())
                                                           : differing_bits(other);
    };
    while (true) {
        cause.chain.insert(cause.chain.begin(), difference(point.index, point.earlier));
        const std::optional<Tracer::Lead> lead = tracer().follow(point, differing_bits(point), {.sampled = differing});
        if (!lead || !lead->sampled) break;
        point = *lead->sampled;
        seen.emplace(point.index, point.earlier);
    }
    explain_first_link(point, cause);
    return cause;
}

void Causes::explain_first_link(Point point, Cause& cause) {
    const Slot& slot = job_.names.slots[point.index];
    const Tracer::Driver driver = tracer().driver(point, differing_bits(point));
    const auto conclude = [&](Cause::Kind kind, std::string detail) {
        cause.kind = kind;
        cause.detail = std::move(detail);
    };
    cause.source = driver.sources.empty() ? cause.chain[0].source : driver.sources[0];
    if (slot.widening.added() > 0 && differing_bits(point).is_zero())
        return conclude(Cause::Kind::logic, "it is wider in the dump, and differs only in the bits that a lacks");
    if (slot.traits.role == Sampling::Role::clock)
        return conclude(Cause::Kind::input, "the testbench gives this clock another period or phase, measured against "
                                            "the first clock");
    if (slot.traits.role == Sampling::Role::input)
        return conclude(Cause::Kind::input,
                        "the testbench drives this input differently. Drive the run from the dump with [stimulus], or, "
                        "if the testbench only starts at another time, name a cycle after the reset with --align");

    const std::string& element = job_.run.probe().signals()[slot.ref.signal].name;
    const auto is_flip = [&](const Injection& flip) {
        return flip.element == element && flip.entry == slot.ref.entry && flip.cycle <= pairing_.sampled() &&
               flip.cycle + (point.earlier ? 1 : 0) >= pairing_.sampled();
    };
    if (std::ranges::any_of(job_.run.file().inputs().injections, is_flip))
        return conclude(Cause::Kind::flip, std::format("only a flips {}, with --inject", cause.chain[0].name));

    if (const std::optional<Tracer::Lead> lead = follow_unknowns(point)) {
        const bool is_aside = lead->sampled && pairing_.is_aside(lead->sampled->index, lead->sampled->earlier);
        return conclude(Cause::Kind::unseen, std::format("{} {}, so a reset or an initial value may be missing",
                                                         lead->sampled ? job_.name(lead->sampled->index) : lead->hidden,
                                                         !lead->sampled ? "has no initial value"
                                                         : is_aside     ? "took its value from an x in the dump"
                                                                        : "is x in the dump"));
    }

    const bool is_state = slot.traits.role == Sampling::Role::state || !driver.edge.empty();
    if (is_state && pairing_.sampled() == Cycle{} && edge_ == Edge::rising && pairing_.dump().starts_high)
        return conclude(Cause::Kind::state,
                        "the dump's clock starts high, which its simulator may take as a rising "
                        "edge that the run lacks, so start it low. Or else the initial values differ");
    if (is_state && pairing_.sampled() == Cycle{} && edge_ == Edge::rising)
        return conclude(Cause::Kind::state, driver.unset ? "it has no initial value, and the simulators start it "
                                                           "differently; see --init"
                                                         : "its initial value differs");
    if (is_state && (point.earlier || pairing_.depth() == 0))
        return conclude(Cause::Kind::state,
                        "the cycle before was not compared. Either the sides parted earlier, or the "
                        "dump's edge is not this cycle's; see --align");

    if (!point.earlier && fits_race(point.index))
        return conclude(Cause::Kind::input, "the testbench races with the clock: it changes inputs at the time of a "
                                            "rising edge, and the dump has the value that the new inputs give. Drive "
                                            "them with <=, or away from the edge");

    const std::vector<std::uint32_t>& pulsed = pairing_.dump().pulsed;
    const auto pulses = [&](Point other) {
        return Bits(job_.names.slots[other.index].own_width(), std::ranges::count(pulsed, other.index));
    };
    if (const auto lead = tracer().follow(point, differing_bits(point), {.sampled = pulses}); lead && lead->sampled)
        return conclude(Cause::Kind::unseen, std::format("the input {} has a pulse between two edges in the dump, and "
                                                         "a run's inputs change only once in a cycle",
                                                         job_.name(lead->sampled->index)));

    const auto nothing = [&](Point other) { return Bits(job_.names.slots[other.index].own_width()); };
    if (const auto lead = tracer().follow(point, differing_bits(point), {.sampled = nothing, .hidden = true}))
        return conclude(Cause::Kind::unseen,
                        std::format("either {} differs, or the logic after it does", lead->hidden));
    if (driver.between_samples && edge_ == Edge::rising)
        return conclude(Cause::Kind::unseen, "either its logic differs, or an input changes at another moment of the "
                                             "cycle in the dump: it is not clocked when the samples are taken");

    std::string others;
    for (std::size_t i = 1; i < std::min<std::size_t>(driver.sources.size(), 5); ++i)
        others += (i == 1 ? "it is selected at " : ", ") + driver.sources[i].text();
    conclude(Cause::Kind::logic, others);
}

} // namespace replay::dump
