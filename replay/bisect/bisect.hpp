#pragma once

#include "replay/bisect/report.hpp"
#include "replay/observer.hpp"
#include "replay/run/run.hpp"

namespace replay {

struct BisectOptions {
    std::string backend{automatic_backend};
    /// Whether to compare state in every cycle, and to search for uninitialised state however long that takes.
    bool exhaustive = false;
    bool follows_error = false; ///< Whether to sample how the error of a model with its own kernels grows.
    // These need two runs.
    std::optional<Tolerance> tolerance; ///< Rings are then not compared.
    NameFilter filter;
    Cycle from;                ///< Earlier cycles are not compared.
    bool ring_content = false; ///< Whether to compare nothing but the rings' entries, without their cycles.
};

/// Compares a recording (a) with its re-execution (b) on a backend, which for "auto" is not the one that recorded it.
BisectReport bisect(const Run& run, const BisectOptions& options, Observer& observer);

/// Compares two runs on the cycles, instances and names that both hold. Throws Error rather than report that they
/// agree if those amount to nothing, or if the shorter run was cut short by accident.
BisectReport bisect(const Run& a, const Run& b, const BisectOptions& options, Observer& observer);

/// A model that has no run yet.
struct Candidate {
    std::shared_ptr<const Model> model;
    std::filesystem::path file; ///< Where to record it.
    std::string name;           ///< What to call it.
};

/// Records the candidate as side b, with a's seed, instances, interval, and logged inputs, and compares the two.
/// It goes no further than is needed to see an observable difference.
BisectReport bisect(const Run& a, const Candidate& candidate, const BisectOptions& options, Observer& observer,
                    std::unique_ptr<Run>& b);

/// What the machine that recorded an interval has found out about it, for another machine to go on with.
struct Trail {
    Cycle from;
    std::string recorded;  ///< The digest of the checkpoint that ends the interval, in hex.
    std::string reference; ///< The same for the backend that was side b there.
    BisectReport report;
};

/// For the interval that starts at `from`. Throws Error if this machine does not have what recorded it either.
Trail make_trail(const Run& run, Cycle from, const BisectOptions& options, Observer& observer);

/// Completes the comparison of a recording with its re-execution. Throws Error if the trail is of another run.
BisectReport bisect(const Run& run, const Trail& trail, const BisectOptions& options, Observer& observer);

/// "run.ckpt, recorded on cpu".
std::string describe_recording(const Run& run);

} // namespace replay
