#include "support/parallel.hpp"

#include "support/background.hpp"
#include "support/control_groups.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <sched.h>
#include <thread>
#include <vector>

namespace replay {

unsigned usable_cores() {
    static const unsigned quota = ControlGroups().cores();
    cpu_set_t cores;
    const unsigned allowed = sched_getaffinity(0, sizeof cores, &cores) == 0 ? static_cast<unsigned>(CPU_COUNT(&cores))
                                                                             : std::thread::hardware_concurrency();
    return std::clamp(allowed, 1U, quota);
}

void parallel_for(std::size_t count, unsigned workers, const std::function<void(std::size_t, unsigned)>& work) {
    std::atomic<std::size_t> next = 0;
    const auto drain = [&, background = Background::current()](unsigned worker) {
        Background::current() = background;
        try {
            for (std::size_t item = next++; item < count; item = next++) work(item, worker);
        } catch (...) {
            next = count;
            throw;
        }
    };
    std::vector<std::future<void>> others;
    for (unsigned worker = 1; worker < std::min<std::size_t>(workers, count); ++worker)
        others.push_back(std::async(std::launch::async, drain, worker));
    drain(0);
    for (std::future<void>& other : others) other.get();
}

} // namespace replay
