#pragma once

#include "replay/bisect/report.hpp"
#include "replay/observer.hpp"
#include "replay/run.hpp"

namespace replay {

/// A run, and the backend that re-executes it.
struct Side {
    const Run* run = nullptr;
    std::string backend;
};

/// What a lockstep search looks for.
enum class Sought : std::uint8_t {
    /// The first difference in state, even one that heals: the engines digest all state in every cycle.
    every_cycle,
    /// A cycle at which state differs and one before which it does not, with the engines that record runs.
    plain_state,
    /// The first difference in history, which never heals.
    history,
};

/// Where two sides part: the images of one instance at the first cycle that differs, and at the cycle before.
struct Parting {
    Cycle cycle;
    std::uint64_t instance = 0;
    std::vector<Word> a;
    std::vector<Word> b;
    std::vector<Word> a_before;
    std::vector<Word> b_before;
};

/// How many instances to hold on the host at once, of `wanted`, while comparing runs.
std::uint32_t comparison_width(const Layout& layout, std::uint32_t wanted);

/// Re-executes both sides, in steps that double until they differ and then halve. It costs up to three times the
/// distance to the parting. Of the instances that part at the earliest cycle, it returns the first.
std::optional<Parting> find_parting(const Side& a, const Side& b, Window window, Sought sought, Observer& observer);

} // namespace replay
