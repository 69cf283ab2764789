#pragma once

#include "replay/bisect/ring_text.hpp"
#include "replay/rerun/lanes.hpp"

namespace replay {

/// How one of a Pairing's runs is re-executed.
struct Side {
    std::string backend;
    /// Engines have at least this many lanes, since code for one lane and for many may have different faults.
    std::uint32_t lanes = 1;
    /// Whether the run's checkpoints are this side's. They are not if it is the run's re-execution.
    bool is_recorded = true;
};
using Sides = std::array<Side, 2>;

/// What a lockstep search looks for.
enum class Sought : std::uint8_t {
    /// The first difference in state, even one that heals: the engines digest all state in every cycle.
    every_cycle,
    /// A cycle at which state differs and one before which it does not, with the engines that record runs.
    plain_state,
    /// The first difference in outputs, in what rings print, or in how an instance ends.
    history,
    /// The first cycle at which state differs, by looking at each. No digest tells whether a tolerance is passed.
    each_state,
};

/// Where two sides part: the images of one instance at the first cycle that differs, and at the cycle before.
struct Parting {
    Cycle cycle;
    std::uint64_t instance = 0;
    std::array<OwnedImage, 2> images;
    std::array<OwnedImage, 2> before;  ///< Empty if they differ from the start.
    std::vector<RingDifference> rings; ///< In the cycle before, if history was sought.
};

/// How many instances to hold on the host at once, of `wanted`, while comparing runs.
std::uint32_t comparison_width(const Pairing& pairing, std::uint32_t wanted);

/// Makes the digests and counts start from nothing.
void clear_history(Images& images);

/// An engine for each side, whose images are compared step by step.
class Lockstep {
public:
    /// `typical` is a window like those that it will search.
    Lockstep(const Pairing& pairing, const Sides& sides, Sought sought, const Window& typical, Observer& observer);

    /// Re-executes both sides, in steps that double until they differ and then halve. It costs up to three times the
    /// distance to the parting. Of the instances that part at the earliest cycle, it returns the first. State must be
    /// equal as the window starts if it is sought.
    ///
    /// Where sound backends may differ, a race may show in only some executions. A parting is then one that a single
    /// step made. If a difference is lost on the way to that, or none shows and one `is_expected`, it searches again
    /// and tries each step many times.
    std::optional<Parting> find(const Window& window, bool is_expected = false);
    /// A side that a search has seen give two results. It is a, if only one of the two is known to have.
    std::optional<int> nondeterministic_side() const { return nondeterministic_side_; }

    /// Looks for equal state after a parting, at distances that double. It uses checkpoints where it can.
    Healing find_healing(const Parting& parting, Cycle limit);

    /// Visits both images of one instance at `start`, and at later cycles up to `limit` that are ever further apart.
    /// `wanted` is among them. It uses checkpoints where it can.
    using VisitPoint = std::function<void(Cycle cycle, ConstImage a, ConstImage b)>;
    void follow(const Parting& start, Cycle wanted, Cycle limit, const VisitPoint& visit);

    /// Frees the engines until they are needed again.
    void rest() { lanes_ = {}; }

    const EngineOptions& options(int side) const { return options_.at(side); }

private:
    /// The same instances on both sides.
    struct Point {
        Cycle cycle;
        std::array<Images, 2> images;
    };
    Images run_leg(int side, const Images& images, Lanes::Leg leg, const Lanes::OnBatch& on_batch = {});
    Point start_of(const Window& window) const;
    std::optional<Parting> search(const Window& window, bool is_expected);
    std::optional<Parting> halve(const Window& window, std::uint64_t tries, bool& is_lost);
    std::optional<Parting> search_all(Window window, bool is_expected);
    static Parting parting_of(const Point& before, const Point& point, std::size_t index);
    Point advance(const Point& from, Cycle to);
    Point try_to_differ(const Point& from, Cycle to, std::uint64_t tries);
    std::uint64_t tries_for(std::uint64_t instance_cycles) const;
    Point jump(const Point& from, Cycle to, std::uint64_t instance);
    std::optional<Point> gallop(Point& equal, const Window& window, std::uint64_t tries);
    bool has_differed(const Point& point) const;
    std::optional<Parting> confirm(const Point& before, const Point& point);
    std::vector<RingDifference> differing_rings(const Point& before, std::size_t index);

    const Pairing& pairing_;
    Sides sides_;
    Sought sought_;
    Observer& observer_;
    std::uint32_t width_;
    std::array<EngineOptions, 2> options_;
    std::array<std::unique_ptr<Lanes>, 2> lanes_;
    std::optional<int> nondeterministic_side_;
};

/// Re-executes all the intervals of both sides as lanes, and calls `visit` with each window between two of `points`
/// in which what is sought may differ, until that returns true. For `history` it sees only the outputs. All but the
/// last of the points are checkpoints of both runs.
void sweep(const Pairing& pairing, const Sides& sides, Sought sought, const Window& instances,
           std::span<const Cycle> points, Observer& observer, const std::function<bool(const Window&)>& visit);

} // namespace replay
