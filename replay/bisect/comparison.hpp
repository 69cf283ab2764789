// The steps that all ways of bisecting share. Nothing outside this folder needs them.
#pragma once

#include "replay/bisect/bisect.hpp"
#include "replay/bisect/lockstep.hpp"

#include <variant>

namespace replay {

/// The cycles and instances that both hold. Throws Error if there are none.
Window overlap(const Run& a, const Run& b);

/// Whether a run has another's injection, by the bit's name.
bool also_flips(const Run& run, const Injection& injection, const Run& owner);

/// Searches windows, and keeps what it finds for the report. Each search returns whether it found anything.
class Comparison {
public:
    Comparison(const Run& a, const Run& b, const BisectOptions& options, const Sides& sides, Observer& observer);

    BisectReport report;
    const Pairing& pairing() const { return pairing_; }
    const Sides& sides() const { return sides_; }
    /// From here on it is the backends that are thought to disagree.
    void suspect(const Sides& sides);

    /// `is_expected` says that the files differ there. See Lockstep::find().
    bool find_state(const Window& window, bool is_expected = false);
    bool find_observable(const Window& window, bool is_expected = false);
    /// The same over the windows between `points`, as lanes. All but the first and last are checkpoints of both runs.
    bool find_first(Sought sought, std::span<const Cycle> points);

    /// For a difference that no search led up to: at the first cycle compared, or at the end of an interval.
    void take_state(const Window& window, ConstImage a, ConstImage b);
    /// For outputs that differ at the last cycle, which no history covers yet.
    bool take_outputs(Cycle cycle, ConstImage a, ConstImage b);

    /// Notes that a side with its own kernels does not repeat itself, unless there is an obstacle already.
    void take_nondeterministic(int side, const std::string& engine, Cycle from);

    /// Adds causes and times, and looks up to `limit` for the sides to agree again.
    BisectReport finish(Cycle limit);

private:
    Lockstep& lockstep(Sought sought, const Window& window);
    std::optional<Parting> search(Sought sought, const Window& window, bool is_expected);
    void take(Parting parting, Cycle from, Guarantee guarantee);
    std::optional<Cause> explain(const Parting& parting, const Pairing::Effects& effects) const;
    bool step_up_to(Parting& parting, Window window);
    std::optional<Cause> explain_observable() const;
    std::optional<Cause> explain_flip() const;
    void rest_all_but(const std::optional<Lockstep>* kept);
    void find_launch();
    void follow_error(Cycle limit);
    std::string time_of(Cycle cycle) const;

    Pairing pairing_;
    Sides sides_;
    Observer& observer_;
    bool exhaustive_;
    bool follows_error_;
    bool suspects_backends_ = false;
    std::array<std::optional<Lockstep>, 4> locksteps_; ///< By what they seek.
    std::array<EngineOptions, 2> engines_;             ///< Of the last one used.
    std::optional<Parting> state_;
    std::optional<Parting> observed_;
    Cycle observed_from_;
    Pairing::Effects state_effects_;
    Pairing::Effects observed_effects_;
};

/// A side that gives what was recorded over one of a run's intervals, twice: the backend that recorded it, or if that
/// is missing or built otherwise here, another than `other` that stands in for it.
std::variant<Side, Obstacle> find_recording_side(const Run& run, const Window& interval, const std::string& other,
                                                 BisectReport& report);

/// Whether re-executing one of a run's intervals gives what was recorded.
bool repeats(const Run& run, const Window& interval, const Side& side);

/// Fills in `report.uninitialised`, if the two runs are of one design and start from different values of such state.
void find_uninitialised(const Pairing& pairing, const BisectOptions& options, BisectReport& report, Observer& observer);

/// Explains the first images of a testbench, which its threads have made at time zero. Nothing for a later cycle.
std::optional<Cause> explain_time_zero(const Pairing& pairing, const std::array<ConstImage, 2>& images,
                                       const Pairing::Effects& effects);

/// Continues a cause whose threads differed in `images`, back to the cycle in which they came to.
void follow_threads_back(const Pairing& pairing, const Sides& sides, std::array<OwnedImage, 2> images, Cause& cause,
                         Observer& observer);

/// How two runs were set up differently, as sentences.
std::vector<std::string> setup_differences(const Run& a, const Run& b);

/// For a report with no divergence: adds what was not compared to its `extent`, and to its `doubt` if that leaves it
/// inconclusive. `has_entries` says whether a side has put anything into a ring.
void note_gaps(const Pairing& pairing, const std::function<bool(const RingPair&)>& has_entries, BisectReport& report);

/// Fills in the report from the entries that the two files hold. Returns how many entries were compared.
std::uint64_t compare_ring_content(const Pairing& pairing, BisectReport& report);

} // namespace replay
