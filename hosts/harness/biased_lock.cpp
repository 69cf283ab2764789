#include "hosts/harness/biased_lock.hpp"

#include "support/error.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>

namespace replay {

BiasedLock::BiasedLock()
    : needs_fence_(syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) != 0) {}

void BiasedLock::pause() { std::this_thread::sleep_for(std::chrono::microseconds(50)); }

void BiasedLock::wait_to_lock() {
    if (is_locked()) throw Error("a model is evaluated from within its own evaluation");
    while (!try_lock()) pause();
}

bool BiasedLock::try_borrow() {
    if (is_locked() || is_borrowed_.exchange(true)) return false;
    const bool is_fenced = needs_fence_ || syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
    if (is_fenced && !is_locked_.load()) return true;
    give_back();
    return false;
}

} // namespace replay
