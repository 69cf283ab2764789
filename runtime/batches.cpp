#include "runtime/batches.hpp"

#include <chrono>

namespace replay {
namespace {

constexpr std::uint32_t first_batch = 16;
constexpr std::uint32_t largest_batch = 1U << 26;
constexpr std::chrono::milliseconds batch_time{100};

} // namespace

Batches::Batches(Engine& engine, std::uint32_t cycles)
    : engine_(engine), adaptive_(cycles == 0), cycles_(adaptive_ ? first_batch : cycles) {}

Batches::Step Batches::step() {
    const auto start = std::chrono::steady_clock::now();
    const BatchResult result = engine_.advance(cycles_, held_);
    const auto taken = std::chrono::steady_clock::now() - start;
    if (adaptive_) {
        // A batch that was cut short says nothing of how long a larger one would take.
        const Cycle slowest = result.slowest_at_work.value_or(result.slowest);
        const bool whole = slowest != never && slowest > slowest_ && slowest - slowest_ >= cycles_;
        slowest_ = slowest;
        if (taken > 2 * batch_time && cycles_ > 1) cycles_ /= 2;
        if (taken < batch_time / 2 && whole && cycles_ < largest_batch) cycles_ *= 2;
    }
    return {.result = result, .entries = held_.take_before(result.slowest)};
}

RingEntries Batches::finish() {
    RingEntries all;
    while (true) {
        const Step next = step();
        for (std::size_t i = 0; i < next.entries.size(); ++i) all.append(next.entries[i]);
        if (next.done()) return all;
    }
}

} // namespace replay
