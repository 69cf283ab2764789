#pragma once

#include "replay/bisect/dump/bisect.hpp"
#include "replay/bisect/dump/causes.hpp"

namespace replay::dump {

/// One pass over a dump, under one alignment.
class Comparison {
public:
    Comparison(const Job& job, Alignment alignment)
        : job_(job), alignment_(alignment), pairing_(job, alignment), causes_(job, pairing_, alignment) {}

    /// Goes up to the first difference, or to the end.
    void find_first();
    bool has_difference() const { return has_difference_; }
    /// Whether that difference may be left from an edge before cycle 0.
    bool differs_by_early_edge() const;
    const Pairing& pairing() const { return pairing_; }
    const Alignment& alignment() const { return alignment_; }

    /// Goes on from there to the first difference in state and the first in an output, and fills in what it finds.
    void finish(DumpReport& result);

private:
    bool has_new(Pairing::Among among);
    Divergence describe();
    Observable describe_outputs();
    Excerpt begin_excerpt() const;
    void extend(Excerpt& excerpt, std::size_t age = 0) const;
    void follow_on(DumpReport& result);
    void require_substance() const;
    void note_unknowns(BisectReport& report) const;
    void note_limits(BisectReport& report) const;
    void compare_endings(DumpReport& result);

    const Job& job_;
    Alignment alignment_;
    Pairing pairing_;
    Causes causes_;
    bool has_difference_ = false;
};

} // namespace replay::dump
