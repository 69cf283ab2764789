#pragma once

#include "kernels/device/launch.hpp"
#include "kernels/emit/kernel.hpp"

#include <algorithm>
#include <chrono>

namespace replay {

/// Sizes the launches of a batch so that each is over long before a desktop's watchdog would reset the GPU.
class Pacer {
public:
    static constexpr std::chrono::duration<double> launch_time{0.04};

    /// `loop_turns` is of GpuLimits.
    Pacer(const kernels::Slicing& slicing, std::uint32_t lanes, std::uint32_t loop_turns)
        : lanes_(lanes), waiting_(lanes), timed_lanes_(lanes),
          most_(std::clamp((loop_turns - std::min(loop_turns, slicing.loops_per_launch)) / slicing.loops_per_turn, 1U,
                           most_turns)) {}

    /// For the next launch. If more lanes may run than were timed, it takes them to need more time in proportion.
    std::uint32_t turns() const {
        const double share = std::min(1.0, static_cast<double>(timed_lanes_) / std::max(waiting_, 1U));
        return static_cast<std::uint32_t>(std::clamp<double>(turns_ * share, 1, most_));
    }

    /// After a change of stops or images.
    void expect_all_lanes() { waiting_ = lanes_; }

    /// Starts again from at most so many turns.
    void slow_down(std::uint32_t turns) { turns_ = std::min<double>(turns_, turns); }

    /// Of a launch of turns().
    void note(std::chrono::duration<double> taken, const kernels::Summary& summary) {
        // A shared GPU may take longer to answer than a launch should last. Most of one turn's time is that wait.
        if (turns() == 1 && summary.paused != 0) least_ = taken;
        least_ = std::min(least_, taken);
        const std::chrono::duration<double> aim = std::clamp(2.5 * least_, launch_time, 6 * launch_time);
        // One in which no lane used up its turns says nothing of how long more would take.
        if (summary.paused != 0 || taken > aim) {
            turns_ = turns() * std::min(aim / taken, fastest_growth);
            if (summary.paused != 0) timed_lanes_ = summary.paused;
        }
        waiting_ = summary.waiting;
    }

private:
    static constexpr double fastest_growth = 8;
    /// The cycles of a block's lanes must add up in a word.
    static constexpr std::uint32_t most_turns = 1 << 22;

    std::uint32_t lanes_;
    std::uint32_t waiting_;
    std::uint32_t timed_lanes_;
    std::uint32_t most_;
    double turns_ = 4;
    std::chrono::duration<double> least_{};
};

} // namespace replay
