#pragma once

#include <atomic>
#include <cstdint>

namespace replay {

/// Marks a call that runs a design's own loops. It cannot look for interrupts, and may take any time, so a program that
/// must answer those watches it from outside. A signal handler may do that.
class UnboundedWork {
public:
    UnboundedWork() { ++begun_; }
    ~UnboundedWork() { ++ended_; }
    UnboundedWork(const UnboundedWork&) = delete;
    UnboundedWork& operator=(const UnboundedWork&) = delete;

    /// 0 if there is no such call. Otherwise it stays the same until one begins or ends.
    static std::uint64_t state() {
        const std::uint64_t ended = ended_;
        const std::uint64_t begun = begun_;
        return begun == ended ? 0 : begun + ended;
    }

private:
    static inline std::atomic<std::uint64_t> begun_;
    static inline std::atomic<std::uint64_t> ended_;
};

} // namespace replay
