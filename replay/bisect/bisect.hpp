// Finds the first cycle in which two sides differ, and why, in a time that does not grow with how long they agreed.
//
// Theory of operation. State can differ and heal, so "differs at cycle N" is not monotonic, and a binary search on it
// would be unsound. A running digest is monotonic: once two have taken different values in, they stay apart. So:
//
//   1. Pair (matcher.cpp). State, outputs and rings are matched by name. What has no counterpart is set aside.
//   2. Scan (two_runs.cpp). The files' own digests give the first shared checkpoint whose state differs, and the first
//      interval in which the digests of outputs and rings gain different amounts. Nothing is re-executed for that,
//      unless the sides' layouts or outputs differ, so that those digests cover different things.
//   3. Search (lockstep.cpp). Both sides are re-executed from the checkpoint before, with code that adds the paired
//      state of every cycle to a digest. Steps double until the digests part, and then halve.
//   4. Explain (Comparison::finish). The last equal cycle is interpreted once more on both sides, and a differing bit
//      is followed back to the first net that differs although its inputs do not.
//   5. Conclude (scope.cpp). If nothing differs, what step 1 set aside decides whether that is agreement.
//
// Example. Both runs have a checkpoint every 100 cycles, and b's adder is wrong in cycle 236 alone. `sum` then differs
// from cycle 237 on, and reaches the output `total` in cycle 450. The scan finds equal state at 200 and other state at
// 300, and the first different gain of the outputs' digest from 400 to 500. The search doubles its steps from 200 until
// the digests differ, and halves them down to 237. A second search, on the outputs' digest from 400, gives 450.
// Cycle 236 is explained: `sum` took `step`, which differs on equal inputs, so the line of `step` is the cause. Had
// `sum` healed by 300 without reaching `total`, only `exhaustive` would have seen it, by searching every interval.
//
// The other sides reduce to this. Sources are recorded first (candidate.cpp). A run against its own re-execution takes
// the interval from verify() (one_run.cpp). A dump has no checkpoints, and is walked cycle by cycle (dump/).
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
