#pragma once

#include "replay/bisect/dump/pairing.hpp"

namespace replay::dump {

/// Explains what differs in a pairing's present sample, as far as the dumped signals allow.
class Causes {
public:
    Causes(const Job& job, Pairing& pairing, const Alignment& alignment)
        : job_(job), pairing_(pairing), edge_(alignment.edge), has_early_edge_(alignment.has_early_edge) {}

    /// A four-state simulator gives known values for x too: `if (x)` takes its else branch. This sets aside the
    /// differences that an x in the dump can account for, within limits.
    void set_aside_unknowns();
    /// What was set aside, as a sentence. Empty if nothing was.
    std::string note() const;

    /// Whether the slot was set aside because of an edge before cycle 0. That holds only while a reset may be
    /// spreading.
    bool follows_early_edge(std::uint32_t slot) const { return after_early_edge_.contains(slot); }

    Difference difference(std::uint32_t slot, bool earlier = false) const;
    Cause explain(std::uint32_t slot);

private:
    using Point = Tracer::Point;

    Tracer& tracer();
    void step(Image image) const;
    bool fits_race(std::uint32_t slot) const;
    Bits differing_bits(Point point) const;
    std::optional<Tracer::Lead> follow_unknowns(Point point);
    void explain_first_link(Point point, Cause& cause);

    const Job& job_;
    Pairing& pairing_;
    Edge edge_;
    bool has_early_edge_;
    std::unique_ptr<Tracer> tracer_;
    OwnedImage image_; ///< At the cycle that the tracer stands in.

    std::uint64_t reviews_ = 0;
    std::set<std::uint32_t> set_aside_;
    std::set<std::uint32_t> after_early_edge_;
    std::string first_aside_;
};

} // namespace replay::dump
