#pragma once

#include <atomic>

namespace replay {

/// A lock that one thread, its owner, takes without an atomic instruction. Any other pays with a call of the system.
class BiasedLock {
public:
    BiasedLock();

    /// Throws Error if the owner has it already.
    void lock() {
        if (is_locked() || !try_lock()) [[unlikely]]
            wait_to_lock();
    }
    void unlock() { is_locked_.store(false, std::memory_order_release); }
    bool is_locked() const { return is_locked_.load(std::memory_order_relaxed); }

    // For the other threads.
    bool try_borrow();
    void give_back() { is_borrowed_.store(false, std::memory_order_release); }

    /// A short wait between two tries.
    static void pause();

private:
    bool try_lock() {
        is_locked_.store(true, std::memory_order_relaxed);
        if (needs_fence_) std::atomic_thread_fence(std::memory_order_seq_cst);
        std::atomic_signal_fence(std::memory_order_seq_cst);
        if (!is_borrowed_.load(std::memory_order_acquire)) return true;
        unlock();
        return false;
    }
    void wait_to_lock();

    std::atomic<bool> is_locked_ = false;
    std::atomic<bool> is_borrowed_ = false;
    bool needs_fence_; ///< If the system cannot make the owner pass one on another's behalf.
};

} // namespace replay
