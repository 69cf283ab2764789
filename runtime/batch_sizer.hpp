#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace replay {

/// Finds the number of cycles that takes about a given time, by timing batches as they run.
class BatchSizer {
public:
    using Duration = std::chrono::steady_clock::duration;

    /// Long enough to hide a launch and a drain of the rings, and short enough to notice an interrupt.
    static constexpr std::chrono::milliseconds usual_time{100};

    BatchSizer(Duration aim, std::uint32_t first, std::uint32_t least = 1) : aim_(aim), least_(least), cycles_(first) {}

    std::uint32_t cycles() const { return cycles_; }

    /// A batch that was cut short, and so is not `whole`, says nothing of how long a larger one would take.
    void took(Duration time, bool whole = true) {
        constexpr std::uint32_t most = 1U << 26;
        if (time > 2 * aim_) cycles_ = std::max(cycles_ / 2, least_);
        if (time < aim_ / 2 && whole) cycles_ = std::min(cycles_ * (time < aim_ / 16 ? 4 : 2), most);
    }

private:
    Duration aim_;
    std::uint32_t least_;
    std::uint32_t cycles_;
};

/// The time that one lane may take in a batch. A testbench that has idled can make its next cycles millions of times
/// slower, and then the batch that was sized for the earlier ones must end early.
class LaneTimer {
public:
    LaneTimer() = default;
    explicit LaneTimer(std::size_t lanes_in_turn)
        : end_(std::chrono::steady_clock::now() +
               BatchSizer::Duration(4 * BatchSizer::usual_time) / static_cast<std::int64_t>(lanes_in_turn)) {}

    /// Reads the clock only now and then.
    bool is_up() { return ++calls_ % 64 == 0 && std::chrono::steady_clock::now() > end_; }

private:
    std::chrono::steady_clock::time_point end_;
    std::uint32_t calls_ = 0;
};

} // namespace replay
