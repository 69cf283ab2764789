// A framework's helper thread hands a copy's result to the main thread, and only then releases the buffer. That races
// with the main thread's next allocation from the framework's pool, whose addresses then differ from run to run. No
// call of the driver shows it. So after such a copy, the next launch waits until the other threads have gone to sleep.
#pragma once

#include <atomic>

namespace replay::program {

class Handover {
public:
    void note_copy() {
        if (!has_launched) is_pending_ = true;
    }
    /// Call it without the agent's lock.
    void before_launch() {
        has_launched = true;
        if (is_pending_ && is_pending_.exchange(false)) await_other_threads();
    }

private:
    static void await_other_threads();

    static inline thread_local bool has_launched = false;
    std::atomic<bool> is_pending_ = false;
};

} // namespace replay::program
