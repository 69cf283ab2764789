#include "runtime/batches.hpp"

#include <chrono>

namespace replay {

Batches::Step Batches::step() {
    const auto start = std::chrono::steady_clock::now();
    const BatchResult result = engine_.advance(cycles(), held_);
    const Cycle slowest = result.slowest_at_work.value_or(result.slowest);
    const bool whole = slowest != never && slowest > slowest_ && slowest - slowest_ >= cycles();
    slowest_ = slowest;
    sizer_.took(std::chrono::steady_clock::now() - start, whole);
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
