#pragma once

#include "replay/differences.hpp"
#include "replay/lockstep.hpp"

namespace replay {

/// How much the cycle of a divergence can be trusted.
enum class Guarantee : std::uint8_t {
    /// No state differs in any cycle from `interval_from` up to it. Before that, only checkpoints were compared.
    first_in_interval,
    /// State is equal in the cycle before it, but a difference earlier in the interval may have healed.
    edge,
    /// It is only the end of the first interval that differs: no re-execution here shows the difference.
    interval,
};

struct Divergence {
    Guarantee guarantee{};
    Cycle interval_from;
    Cycle cycle; ///< The first whose state differs; if none does, the first whose outputs or rings differ.
    std::uint64_t instance = 0;
    StateDifferences state;
};

/// The first cycle whose outputs or rings differ.
struct Observable {
    Cycle cycle;
    std::uint64_t instance = 0;
    std::vector<Difference> outputs;
    std::vector<std::string> rings;
};

struct BisectReport {
    std::string a; ///< What each side is, in words.
    std::string b;
    std::vector<std::string> setup; ///< How the two were set up differently.
    Window compared;
    std::uint64_t points = 0; ///< Cycles at which all state and history were compared, up to the first that differs.
    std::optional<Divergence> divergence;
    std::optional<Observable> observable;
    Cycle observed_to; ///< With no `observable`: how far outputs and rings are known to agree.
};

/// Compares a recording (a) with its re-execution (b) on `backend`, which for "auto" is not the one that recorded it.
BisectReport bisect(const Run& run, const std::string& backend, Observer& observer);

/// Compares two runs of one layout, on the cycles and instances that both hold. Throws Error if there are none.
BisectReport bisect(const Run& a, const Run& b, const std::string& backend, Observer& observer);

} // namespace replay
