#pragma once

#include <array>
#include <cstdint>

namespace replay {

/// Chooses between one thread and a team by timing both. What a team gains depends on what the design is doing, and on
/// who else wants the cores, so the loser is tried again whenever that costs a hundredth of the time since.
class Pace {
public:
    virtual ~Pace() = default;

    virtual bool wants_team() const { return wants_team_; }
    /// For one thread: how many of these cycles to run before the next choice.
    virtual std::uint32_t limit(std::uint32_t cycles) const;
    /// Whether a team that has got so far should give up its batch.
    virtual bool is_losing(std::uint64_t cycles, double seconds) const;
    /// Of the way that was wanted.
    void count(std::uint64_t cycles, double seconds);
    /// What a cycle takes on one thread, or 0 if that is not known yet.
    double seconds_alone() const { return cycle_seconds_[0]; }

private:
    bool wants_team_ = false;
    std::array<double, 2> cycle_seconds_{}; ///< Of each way when it was last timed, or 0.
    double cycles_ = 0;                     ///< Since then.
    double seconds_ = 0;
    double until_retry_ = 0;
    double credit_ = 0; ///< The seconds that the team has lately saved, which it may lose again.
};

} // namespace replay
