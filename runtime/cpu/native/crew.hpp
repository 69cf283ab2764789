#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <immintrin.h>
#include <memory>
#include <thread>

namespace replay {

template <typename Done>
void spin_until(const Done& done) {
    // After so many looks, the awaited thread probably has no core.
    constexpr std::uint32_t patient_looks = 2000;
    for (std::uint32_t looks = 0; !done(); ++looks) looks < patient_looks ? _mm_pause() : std::this_thread::yield();
}

/// Threads that last from batch to batch, and spin through a short pause between two. So each keeps its core, and with
/// that the code and the state in the core's cache.
class Crew {
public:
    explicit Crew(std::uint32_t size);
    ~Crew();
    Crew(const Crew&) = delete;
    Crew& operator=(const Crew&) = delete;

    /// Calls `work` at once with each number below the size, and with 0 on this thread. Returns false, having called
    /// none, if there are no threads to be had.
    bool run(const std::function<void(std::uint32_t)>& work);

private:
    class Threads;
    void forget_if_forked();

    std::uint32_t size_;
    std::unique_ptr<Threads> threads_;
};

} // namespace replay
