#pragma once

#include "models/rtl/design_probe.hpp"
#include "runtime/model/sampling.hpp"

namespace replay {

/// Samples a design through emits that it adds to a copy of the netlist, so that every backend can do it.
class DesignSampling final : public Sampling {
public:
    DesignSampling(const PlacedDesign& design, const DesignProbe& probe) : design_(design), probe_(probe) {}

    std::vector<Traits> traits() const override;
    std::uint64_t period_ticks() const override { return 2 * design_.netlist.clocks[0].half_period; }
    std::unique_ptr<Sampler> sampler(std::span<const SignalRef> refs, std::span<const Widening> widenings,
                                     Edge edge) const override;
    std::unique_ptr<Tracer> tracer(std::span<const SignalRef> refs, Edge edge, LiveInput live) const override;

private:
    const PlacedDesign& design_;
    const DesignProbe& probe_;
};

/// Whether that is the first clock's rising edge, with no logic between.
bool is_first_rise(const Netlist& netlist, const Trigger& trigger);

} // namespace replay
