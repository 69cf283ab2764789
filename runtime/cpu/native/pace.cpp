#include "runtime/cpu/native/pace.hpp"

#include <algorithm>
#include <utility>

namespace replay {
namespace {

/// In seconds. Long enough to hide the start of threads, and caches that are cold.
constexpr double timing = 0.025;
/// A smaller gain is not worth more cores.
constexpr double least_gain = 1.15;
constexpr double retry_share = 0.01;
constexpr double least_retry_seconds = 0.5;
/// A thread now and then loses its core for some milliseconds, which says nothing of the next second.
constexpr double most_credit = 0.1;
constexpr std::uint32_t first_cycles = 64;

bool is_team_better(double alone, double together) { return least_gain * together < alone; }

} // namespace

std::uint32_t Pace::limit(std::uint32_t cycles) const {
    const auto [alone, together] = cycle_seconds_;
    if (!is_team_better(alone, together) && alone != 0) return cycles;
    const double most = alone == 0 ? first_cycles + cycles_ : first_cycles + (timing - seconds_) / alone;
    return static_cast<std::uint32_t>(std::min<double>(cycles, most));
}

bool Pace::is_losing(std::uint64_t cycles, double seconds) const {
    return seconds > timing && !is_team_better(cycle_seconds_[0] * static_cast<double>(cycles), seconds - credit_);
}

void Pace::count(std::uint64_t cycles, double seconds) {
    cycles_ += static_cast<double>(cycles);
    seconds_ += seconds;
    until_retry_ -= seconds;
    if (seconds_ < timing) return;
    const double timed = std::exchange(seconds_, 0);
    const double counted = std::exchange(cycles_, 0);
    if (wants_team_) {
        const double saved = counted * cycle_seconds_[0] / least_gain - timed;
        credit_ = std::clamp(credit_ + saved, 0.0, most_credit);
        if (saved < 0 && credit_ > 0) return;
    }
    cycle_seconds_[wants_team_ ? 1 : 0] = timed / std::max(counted, 1.0);
    const bool best = is_team_better(cycle_seconds_[0], cycle_seconds_[1]);
    if (best == wants_team_) {
        wants_team_ = best != (until_retry_ <= 0);
        return;
    }
    const double lost = timed - counted * cycle_seconds_[best ? 1 : 0];
    until_retry_ = cycle_seconds_[1] == 0 ? least_retry_seconds : std::max(least_retry_seconds, lost / retry_share);
    wants_team_ = best;
}

} // namespace replay
